//! All runs and nodes of one project.
//!
//! The collections are persistent, so a copy of the board to try a command on costs nothing.

mod answers;
mod job;
mod node;
mod run;
mod stage;
mod task;

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use crate::ids::{JobId, Lease, NodeId};
pub use job::{Claim, Job};
pub use node::{Activity, Ask, Flow, Node, Void};
pub use run::{Run, Step};
pub use stage::Stage;
pub use task::{Conversation, Task};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Board {
    pub(crate) nodes: OrdMap<NodeId, Arc<Node>>,
    pub(crate) runs: OrdMap<NodeId, Arc<Run>>,
    /// The runs that have not ended.
    pub(crate) active: OrdSet<NodeId>,
    /// The jobs that have no outcome yet.
    pub(crate) jobs: OrdMap<JobId, Job>,
    pub(crate) last_job: JobId,
    pub(crate) last_lease: Lease,
    recent: answers::Recent,
}

impl Board {
    /// For an id that came from the board.
    pub(crate) fn node(&self, id: NodeId) -> &Arc<Node> {
        &self.nodes[&id]
    }

    /// The run of a node whose id came from the board.
    pub(crate) fn run_of(&self, id: NodeId) -> &Arc<Run> {
        &self.runs[&self.node(id).run]
    }

    /// Changes a node and its run, and keeps the run's lists of nodes true.
    pub(crate) fn change<T>(
        &mut self,
        id: NodeId,
        change: impl FnOnce(&mut Node, &mut Run) -> Option<T>,
    ) -> Option<T> {
        let node = Arc::make_mut(self.nodes.get_mut(&id)?);
        let run = Arc::make_mut(self.runs.get_mut(&node.run)?);
        run.lists.remove(node);
        let changed = change(node, run);
        run.lists.insert(node);
        changed
    }

    /// The first time after `now_ms` at which a tick may have something to do.
    pub fn next_due(&self, now_ms: i64) -> Option<i64> {
        let deadlines = self.jobs.values().filter_map(|job| job.bound.as_ref());
        let deadlines = deadlines.map(|(_, at)| at.0).filter(|&at| at > now_ms);
        self.retries().map(|(_, due)| due).chain(deadlines).min()
    }

    /// The nodes that are backing off, and until when.
    pub(crate) fn retries(&self) -> impl Iterator<Item = (NodeId, i64)> {
        let busy = self.active.iter().flat_map(|id| &self.runs[id].lists.busy);
        busy.filter_map(|&id| match self.node(id).activity {
            Activity::BackingOff(due) => Some((id, due.0)),
            _ => None,
        })
    }

    /// The hosts that hold a job past its deadline. A tick should name those that are not alive.
    pub fn awaited_hosts(&self, now_ms: i64) -> Vec<String> {
        let jobs = self.jobs.values();
        let hosts = jobs.filter_map(|job| job.overdue_on(now_ms).map(str::to_owned));
        hosts.collect::<OrdSet<String>>().into_iter().collect()
    }
}
