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
    /// Its run began with a goal.
    pub has_goal: bool,
    /// The hosts that an approval allows.
    pub hosts: Vec<String>,
}

impl Ask {
    pub fn offers(&self) -> pb::Offers {
        pb::Offers {
            kind: self.kind,
            cause: self.cause,
            hand_made: self.about.is_none(),
            has_goal: self.has_goal,
        }
    }
}
