//! The time as messages carry it: milliseconds since 1970.

use std::time::{Duration, SystemTime};

pub fn now_ms() -> i64 {
    ms_after(Duration::ZERO)
}

pub fn ms_after(wait: Duration) -> i64 {
    subcrew_bus::unix_ms(SystemTime::now() + wait)
}
