//! What follows from a job's result: a module for each kind of job.

mod base;
mod check;
mod consult;
mod errand;
mod expansion;
mod fix;
mod implement;
mod lenses;
mod locate;
mod merge;
mod no_change;
mod notices;
mod plan;
mod review;
mod sandbox;
mod setback;
mod unsaved;

use subcrew_proto::{self as pb, RefusalCode};

pub use consult::MOST_RESEARCH_TASKS;
pub use expansion::most_parts;
pub use lenses::LENSES;
pub use setback::MOST_INTERRUPTIONS;

/// A report that no sound worker sends.
pub fn senseless(why: &str) -> pb::Refusal {
    crate::draft::refusal(RefusalCode::Invalid, why)
}
