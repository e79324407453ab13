//! A schedule, and when it is due.

use std::sync::Arc;

use subcrew_proto as pb;

use crate::ids::{NodeId, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub spec: Arc<pb::Schedule>,
    pub next: Option<Time>,
    pub last_run: Option<NodeId>,
}
