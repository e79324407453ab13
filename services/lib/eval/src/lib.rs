//! Measures reviewers. Each change takes the way of `subcrew review`: the check, its evidence and both reviews.
//!
//! The changes are those of the bundled set, whose defects are known, or those of a past run. The crate
//! prints nothing, and holds no rule of the process.

mod judging;
pub mod past;
mod score;
pub mod set;

use subcrew_client::project::Repository;
use subcrew_config::Settings;
use subcrew_proto as pb;

pub use judging::{Judging, Stop};
pub use score::{Judged, Outcome, Score, Tally};

/// The changes of one repository.
pub struct Batch {
    pub repository: Repository,
    pub settings: Settings,
    pub changes: Vec<Change>,
}

#[derive(Clone)]
pub struct Change {
    /// For people. No reviewer sees it.
    pub name: String,
    pub title: String,
    pub base: String,
    pub commit: String,
    pub briefing: pb::Briefing,
    pub known: Known,
}

/// What the verdict on a change is held against.
#[derive(Clone)]
pub enum Known {
    Clean,
    Defect { kind: String, what: String },
    Reviewed(Box<Judged>),
}
