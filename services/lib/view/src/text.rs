//! Numbers, times and commits, as people read them.

use std::time::{Duration, SystemTime};

/// In place of a transcript or a diff that was freed for its age.
pub const FREED: &str = "[This is no longer stored.]\n";

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn capital(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

/// A commit's abbreviation.
pub fn short(sha: &str) -> &str {
    sha.get(..10).unwrap_or(sha)
}

pub fn duration(ms: i64) -> String {
    match ms.max(0) / 1000 {
        0 => "<1s".into(),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// RFC 3339, in UTC.
pub fn time(ms: i64) -> String {
    const YEAR_10000_MS: i64 = 253_402_300_800_000;
    let since = Duration::from_millis(ms.clamp(0, YEAR_10000_MS - 1) as u64);
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + since).to_string()
}
