//! What follows from a job's result: a module for each kind of job.

mod check;
mod fix;
mod implement;
mod merge;
mod plan;
mod review;
mod setback;

use subcrew_proto::{self as pb, RefusalCode};

pub use setback::MOST_INTERRUPTIONS;

/// A report that no sound worker sends.
pub fn senseless(why: &str) -> pb::Refusal {
    crate::draft::refusal(RefusalCode::Invalid, why)
}
