//! Tells Codex's failures apart, which it reports only in prose.

use std::time::{Duration, SystemTime};

use jiff::ZonedDateTime;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

use crate::Ending;
use crate::adapter::BILLING_REMEDY;
use subcrew_sandbox::{Environment, variable};

const LOGIN_REMEDY: &str = "Run `codex login`, or start the run with CODEX_API_KEY set.";

const LIMITS: [&str; 5] = [
    "usage limit",
    "rate limit",
    "too many requests",
    "at capacity",
    "high demand",
];
const LOGINS: [&str; 5] = [
    "401 unauthorized",
    "403 forbidden",
    "missing environment variable",
    "sign in again",
    "not logged in",
];
const BILLS: [&str; 2] = ["quota exceeded", "out of credits"];

/// The zone in which Codex, with this environment, tells the time.
pub(super) fn zone(env: &Environment) -> TimeZone {
    let named = variable(env, "TZ").and_then(|name| {
        let name = name.to_str()?.trim_start_matches(':');
        TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok()
    });
    named.unwrap_or_else(TimeZone::system)
}

pub(super) fn ending(words: &str, now: &ZonedDateTime) -> Ending {
    let lower = words.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    if mentions(&LIMITS) {
        Ending::RateLimited {
            resets_at: reset(words, now),
            words: words.into(),
        }
    } else if mentions(&LOGINS) {
        Ending::LoginFailed(format!("{words}\n{LOGIN_REMEDY}"))
    } else if mentions(&BILLS) {
        Ending::LoginFailed(format!("{words}\n{BILLING_REMEDY}"))
    } else {
        Ending::Crashed(format!("Codex failed: {words}"))
    }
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
