//! The time as messages carry it: milliseconds since 1970.

use std::time::{Duration, SystemTime};

pub fn now_ms() -> i64 {
    ms_after(Duration::ZERO)
}

pub fn ms_after(wait: Duration) -> i64 {
    subcrew_bus::unix_ms(SystemTime::now() + wait)
}

/// The time that lies this far back, and no further than 1970.
pub fn ms_before(age: humantime::Duration) -> i64 {
    let age = i64::try_from(age.as_millis()).unwrap_or(i64::MAX);
    now_ms().saturating_sub(age).max(0)
}
