//! All runs and nodes of one project.
//!
//! The collections are persistent, so a copy of the board to try a command on costs nothing.

use std::{collections::BTreeSet, sync::Arc};

use imbl::{OrdMap, OrdSet, Vector};
use serde::{Deserialize, Serialize};
use subcrew_proto::ReviewKind;

use crate::ids::{JobId, Lease, NodeId, Sha};
pub use crate::{
    ask::state::Ask,
    forge::state::Forges,
    gate::state::{Gates, Lift, Risk},
    graph::state::{Activity, Flow, Node, UnusableReplies},
    job::state::{Claim, Job},
    moves::state::Moves,
    run::state::{BaseCheck, Rank, Run, RunRuling, Step},
    schedule::state::Schedule,
    task::state::{ByHand, Conversation, Objection, Stage, Task},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Board {
    pub(crate) nodes: OrdMap<NodeId, Arc<Node>>,
    pub(crate) runs: OrdMap<NodeId, Arc<Run>>,
    /// The runs that have not ended.
    pub(crate) active: OrdSet<NodeId>,
    /// The jobs that have no outcome yet.
    pub(crate) jobs: OrdMap<JobId, Job>,
    pub(crate) last_job: JobId,
    pub(crate) last_lease: Lease,
    /// By name.
    pub(crate) schedules: OrdMap<String, Schedule>,
    pub(crate) forges: Forges,
    pub(crate) recent: Recent,
    pub(crate) moves: Moves,
}

/// Far more than can come between a command and its sender's next try.
const REMEMBERED: usize = 8192;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recent {
    pub position: u64,
    /// By command id.
    pub receipts: OrdMap<String, Receipt>,
    oldest_first: Vector<String>,
    /// Each an encoded `Refusal`, by command id.
    pub refusals: OrdMap<String, Vec<u8>>,
    oldest_refusal_first: Vector<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub position: u64,
    /// The newest lease after the command, which for a claim is its own.
    pub lease: Lease,
    /// The first node that the command created.
    pub node: Option<NodeId>,
}

impl Recent {
    pub fn remember(&mut self, command: &str, receipt: Receipt) {
        self.receipts.insert(command.into(), receipt);
        self.oldest_first.push_back(command.into());
        if self.oldest_first.len() > REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.receipts.remove(&oldest);
        }
    }

    pub fn remember_refusal(&mut self, command: &str, refusal: &[u8]) {
        self.refusals.insert(command.into(), refusal.into());
        self.oldest_refusal_first.push_back(command.into());
        if self.oldest_refusal_first.len() > REMEMBERED
            && let Some(oldest) = self.oldest_refusal_first.pop_front()
        {
            self.refusals.remove(&oldest);
        }
    }
}

/// An event's text, which is empty where there is none.
pub fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}

pub fn set_member<T: Ord + Clone>(set: &mut OrdSet<T>, item: T, is_member: bool) {
    match is_member {
        true => drop(set.insert(item)),
        false => drop(set.remove(&item)),
    }
}

impl Board {
    /// The position of the last entry that the board holds.
    pub fn position(&self) -> u64 {
        self.recent.position
    }

    /// For an id that came from the board.
    pub(crate) fn node(&self, id: NodeId) -> &Arc<Node> {
        &self.nodes[&id]
    }

    pub(crate) fn each<'a, 'b>(
        &'a self,
        ids: &'b OrdSet<NodeId>,
    ) -> impl Iterator<Item = &'a Node> + use<'a, 'b> {
        ids.iter().map(|&id| &**self.node(id))
    }

    /// A run's open nodes, in the order of creation.
    pub(crate) fn open_nodes(&self, run: NodeId) -> impl Iterator<Item = &Node> {
        let open = self.runs[&run].lists.open.iter();
        open.map(|&(_, id)| &**self.node(id))
    }

    pub(crate) fn active_runs(&self) -> impl Iterator<Item = &Run> {
        self.active.iter().map(|id| &*self.runs[id])
    }

    /// For a node that is known to be under a run.
    pub(crate) fn run_of(&self, id: NodeId) -> &Arc<Run> {
        &self.runs[&self.node(id).run.unwrap_or(id)]
    }

    pub(crate) fn root_of(&self, id: NodeId) -> &Node {
        self.node(self.run_of(id).id)
    }

    /// Changes any node, and updates its run's `lists`.
    pub(crate) fn edit<T>(&mut self, id: NodeId, edit: impl FnOnce(&mut Node) -> T) -> Option<T> {
        let node = self.nodes.get_mut(&id)?;
        match node.run {
            Some(_) => self.change(id, |node, _| Some(edit(node))),
            None => Some(edit(Arc::make_mut(node))),
        }
    }

    /// Changes a node and its run together. None if it is under no run.
    pub(crate) fn change<T>(
        &mut self,
        id: NodeId,
        change: impl FnOnce(&mut Node, &mut Run) -> Option<T>,
    ) -> Option<T> {
        let node = Arc::make_mut(self.nodes.get_mut(&id)?);
        let run = Arc::make_mut(self.runs.get_mut(&node.run?)?);
        run.lists.update(node, false);
        let changed = change(node, run);
        run.lists.update(node, true);
        changed
    }

    /// A node, its parent, and so on up.
    pub(crate) fn lineage(&self, id: NodeId) -> impl Iterator<Item = &Node> {
        let parent = |node: &&Node| Some(&**self.node(node.edges.parent?));
        std::iter::successors(Some(&**self.node(id)), parent)
    }

    /// A node, and then its descendants in the order of creation.
    pub(crate) fn subtree(&self, id: NodeId) -> Vec<&Node> {
        let mut nodes = vec![&**self.node(id)];
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            nodes.extend(self.each(&node.edges.children));
            next += 1;
        }
        nodes[1..].sort_by_key(|node| node.number);
        nodes
    }

    /// Whether `later` waits for `earlier`, directly or not: as its dependent, or as its parent.
    pub(crate) fn comes_before(&self, earlier: NodeId, later: NodeId) -> bool {
        let (mut seen, mut waiting) = (BTreeSet::new(), vec![earlier]);
        while let Some(id) = waiting.pop() {
            if id == later {
                return true;
            }
            let edges = &self.node(id).edges;
            let next = edges.dependents.iter().chain(&edges.parent);
            waiting.extend(next.filter(|&&id| seen.insert(id)));
        }
        false
    }

    /// Whether the node's job is to combine the work of other nodes.
    pub(crate) fn joins(&self, node: &Node) -> bool {
        node.is_synth() || self.each(&node.edges.children).any(|it| !it.is_ask())
    }

    /// The merge, discard or hand-over of a run's branch that is under way.
    pub(crate) fn branch_action(&self, run: NodeId) -> Option<&Job> {
        self.jobs
            .values()
            .find(|job| job.node == run && job.is_branch_action())
    }

    /// A run's sync, or the task that it has become, until that is done or given up.
    pub(crate) fn open_sync(&self, run: &Run) -> Option<NodeId> {
        run.sync.filter(|&id| !self.node(id).is_done())
    }

    /// Whether a run has an open task that changes code.
    pub(crate) fn writes_code(&self, run: NodeId) -> bool {
        self.open_nodes(run).any(Node::is_code)
    }

    /// Where the change that a review node looks at begins: where the task that it joins began.
    pub(crate) fn review_base(&self, node: &Node) -> &Sha {
        let mut lineage = self.lineage(node.id).take(2);
        let started = lineage.find_map(|node| node.base.as_ref());
        // A sync may move the run's base after the final review has begun.
        let started = started.filter(|_| node.review_kind() == Some(ReviewKind::Join));
        started.unwrap_or(&self.run_of(node.id).base)
    }

    /// The first time after `now_ms` at which a tick may have something to do.
    pub fn next_due(&self, now_ms: i64) -> Option<i64> {
        let deadlines = self.jobs.values().filter_map(|job| job.bound.as_ref());
        let deadlines = deadlines.map(|(_, at)| at.0).filter(|&at| at > now_ms);
        let schedules = self.schedules.values().filter_map(|schedule| schedule.next);
        let retries = self.retries().map(|(_, due)| due);
        retries
            .chain(deadlines)
            .chain(schedules.map(|due| due.0))
            .min()
    }

    /// The nodes that are backing off, and until when.
    pub(crate) fn retries(&self) -> impl Iterator<Item = (NodeId, i64)> {
        let busy = self.active_runs().flat_map(|run| &run.lists.busy);
        busy.filter_map(|&id| match self.node(id).activity {
            Activity::BackingOff(due) => Some((id, due.0)),
            _ => None,
        })
    }

    /// The hosts that hold a job past its deadline. A tick should name those that take no jobs.
    pub fn awaited_hosts(&self, now_ms: i64) -> Vec<String> {
        let hosts = self.jobs.values().filter_map(|job| job.overdue_on(now_ms));
        Vec::from_iter(BTreeSet::from_iter(hosts.map(String::from)))
    }
}
