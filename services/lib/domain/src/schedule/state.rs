//! A schedule, and when it is due.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use subcrew_proto as pb;

use crate::ids::{NodeId, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub spec: Arc<pb::Schedule>,
    pub next: Option<Time>,
    pub last_run: Option<NodeId>,
    /// It has a search, which is due and has not been made; and why the last try failed.
    pub looks_for_issues: bool,
    pub fault: Option<pb::ForgeFault>,
}
