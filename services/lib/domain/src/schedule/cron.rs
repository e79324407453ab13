//! When a cron expression is next due. The time zones are those built into the program.

use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::{Timestamp, tz::TimeZoneDatabase};
use subcrew_analysis::text::one_line;

use crate::ids::Time;

/// The first due time after `after`, if there is one.
///
/// A time of day that a change of clocks leaves out is due right after the change, and one that
/// comes twice is due the first time. Intervals such as `*/30` follow real time.
pub fn next(expression: &str, time_zone: &str, after: Time) -> Result<Option<Time>, String> {
    let parser = CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed)
        .fixed_time_rule(FixedTimeRule::NoWildcard);
    let cron = parser.build().parse(expression).map_err(|error| {
        format!(
            "{:?} is no cron expression ({error}); give minute, hour, day, month and weekday, \
             as in \"30 2 * * 1-5\"",
            one_line(expression)
        )
    })?;
    let zone = TimeZoneDatabase::bundled().get(time_zone);
    let zone = zone.ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        format!(
            "{:?} is no time zone; give a name such as Europe/Berlin or UTC",
            one_line(time_zone)
        )
    })?;
    let after = Timestamp::from_second(after.0.div_euclid(1000)).map_err(|e| e.to_string())?;
    let next = cron
        .find_next_occurrence(&after.to_zoned_datetime(zone), false)
        .ok();
    Ok(next.map(|next| Time(next.timestamp().as_millisecond())))
}
