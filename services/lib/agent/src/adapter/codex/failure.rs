//! Tells Codex's failures apart, which it reports only in prose.

use std::time::{Duration, SystemTime};

use jiff::ZonedDateTime;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

use crate::Ending;
use crate::adapter::{BILLING_REMEDY, failure};
use subcrew_sandbox::{Environment, variable};

const LOGIN_REMEDY: &str = "Run `codex login`, or start the run with CODEX_API_KEY set.";

/// The zone in which Codex, with this environment, tells the time.
pub(super) fn zone(env: &Environment) -> TimeZone {
    let named = variable(env, "TZ").and_then(|name| {
        let name = name.to_str()?.trim_start_matches(':');
        TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok()
    });
    named.unwrap_or_else(TimeZone::system)
}

pub(super) fn ending(words: &str, now: &ZonedDateTime) -> Ending {
    match failure::from_words("Codex", words) {
        Ending::RateLimited { words, .. } => Ending::RateLimited {
            resets_at: reset(&words, now),
            words,
        },
        Ending::LoginFailed(words) if !words.ends_with(BILLING_REMEDY) => {
            Ending::LoginFailed(format!("{words}\n{LOGIN_REMEDY}"))
        }
        ending => ending,
    }
}

/// Codex would try again for ever, and hold its slot meanwhile.
pub(super) fn waits_for_network(words: &str) -> bool {
    words.contains("waiting for network")
}

/// Reads "try again at 6:17 PM." for today, or "try again at Dec 29th, 2026 9:18 PM."
fn reset(words: &str, now: &ZonedDateTime) -> Option<SystemTime> {
    let (_, when) = words.split_once("ry again at ")?;
    let (when, _) = when.split_once('.')?;
    let when = match when.split_once(',') {
        Some((day, rest)) => {
            let day = day.trim_end_matches(char::is_alphabetic);
            DateTime::strptime("%b %d %Y %I:%M %p", format!("{day}{rest}")).ok()?
        }
        None => now
            .date()
            .to_datetime(Time::strptime("%I:%M %p", when).ok()?),
    };
    let minute = now.time_zone().to_timestamp(when).ok()?;
    // The seconds are cut off, so only the end of that minute is certain.
    let minute = SystemTime::try_from(minute).ok()?;
    minute.checked_add(Duration::from_secs(60))
}
