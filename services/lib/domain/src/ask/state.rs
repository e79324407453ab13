//! An ask that has been put to a person.

use serde::{Deserialize, Serialize};
use subcrew_proto as pb;

use crate::ids::NodeId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub kind: pb::AskKind,
    pub cause: pb::StuckCause,
    /// The node that a run's own ask is about. One made by hand holds nodes back by its edges alone.
    pub about: Option<NodeId>,
    /// The hosts that an approval allows.
    pub hosts: Vec<String>,
}

impl Ask {
    /// No agent has judged the work, so one more round is simply the same job again.
    pub fn repeats_the_job(&self) -> bool {
        use pb::StuckCause::{NoVerdict, ResearchBudget, Setbacks, Unusable};
        matches!(self.cause, Setbacks | NoVerdict | Unusable | ResearchBudget)
    }
}
