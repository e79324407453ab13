//! Schedules, which start runs at set times.

pub mod apply;
pub mod cron;
pub mod rules;
pub mod state;
