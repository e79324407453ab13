//! The time by which the rules wait. A test can move it ahead, and so need not sit out an outage.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime},
};

use crate::{Bus, unix_ms};

#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// A file that holds how many milliseconds the clock is ahead of the system's.
    pub ahead: Option<PathBuf>,
}

impl Clock {
    pub fn now_ms(&self) -> i64 {
        self.ms(SystemTime::now())
    }

    /// What this clock will show at a time of the system's.
    pub fn ms(&self, time: SystemTime) -> i64 {
        let read = |file| std::fs::read_to_string(file).ok()?.trim().parse().ok();
        unix_ms(time).saturating_add(self.ahead.as_ref().and_then(read).unwrap_or(0))
    }

    /// How long one may sleep before the next look at the clock. The clock that sleeping counts by
    /// stands still while a laptop is suspended.
    pub fn longest_sleep(&self) -> Duration {
        Duration::from_millis(if self.ahead.is_some() { 100 } else { 60_000 })
    }
}

impl Bus {
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }
}
