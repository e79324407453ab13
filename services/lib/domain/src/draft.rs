//! A command being decided: a copy of the board that takes in each event as it is emitted, so that
//! every rule sees what the rules before it did.

use std::sync::Arc;

use subcrew_proto::{self as pb, RefusalCode, event::Kind};

use crate::{
    Board, apply,
    board::{Activity, Node, Run},
    ids::{Fresh, NodeId, Time},
};

const PROTOCOL: &str = "proto:hierarchical-work-v1";
const USUAL_PRIORITY: u32 = 3;

pub type Decided<T = ()> = Result<T, pb::Refusal>;

pub fn refusal(code: RefusalCode, message: impl Into<String>) -> pb::Refusal {
    pb::Refusal {
        code: code.into(),
        message: message.into(),
        run: String::new(),
    }
}

pub struct Draft {
    pub board: Board,
    pub now: Time,
    pub fresh: Fresh,
    pub events: Vec<pb::Event>,
}

/// The kinds of node, with the tags that the work protocol wants of each.
#[derive(Clone, Copy)]
pub enum NodeKind {
    Root,
    /// A task that stands alone.
    Spawn,
    /// A task that builds on what its blockers reported.
    Fork,
    /// The synth that joins all of a run's tasks.
    FinalReview,
    Ask,
}

impl NodeKind {
    fn tags(self) -> &'static [&'static str] {
        match self {
            Self::Root => &["kind:root", "node:root"],
            Self::Spawn => &["kind:spawn", "node:agent", "ctx:clean", "flow:code"],
            Self::Fork => &["kind:fork", "node:agent", "ctx:inherit", "flow:code"],
            Self::FinalReview => &["kind:synth", "node:agent", "ctx:inherit", "flow:review"],
            Self::Ask => &["kind:ask", "ctx:human", "actor:user"],
        }
    }
}

impl Draft {
    pub fn node(&self, id: NodeId) -> Arc<Node> {
        self.board.node(id).clone()
    }

    pub fn run_of(&self, id: NodeId) -> Arc<Run> {
        self.board.run_of(id).clone()
    }

    /// The node that a command names.
    pub fn find(&self, id: &str) -> Decided<Arc<Node>> {
        let node = NodeId::parse(id).and_then(|id| self.board.nodes.get(&id));
        let missing = || refusal(RefusalCode::NotFound, format!("there is no node {id:?}"));
        node.cloned().ok_or_else(missing)
    }

    /// Emits an event of a node, and after it the node's new stage if that has changed.
    pub fn emit(&mut self, id: NodeId, kind: Kind) -> Decided {
        let run = self.board.node(id).run;
        let watched = match &kind {
            Kind::AskOpened(opened) => NodeId::parse(&opened.about),
            _ => self.board.node(id).ask().map(|ask| ask.about),
        };
        let watched = watched.unwrap_or(id);
        let place = |node: &Node| node.is_executable().then(|| (node.stage(), node.round));
        let before = place(self.board.node(watched));
        self.record(run, id, kind)?;
        match place(self.board.node(watched)) {
            Some((stage, round)) if before != Some((stage, round)) => {
                let stage = stage.into();
                let entered = pb::StageEntered { stage, round };
                self.record(run, watched, Kind::StageEntered(entered))
            }
            _ => Ok(()),
        }
    }

    fn record(&mut self, run: NodeId, node: NodeId, kind: Kind) -> Decided {
        let event = pb::Event {
            run: run.to_string(),
            node: node.to_string(),
            kind: Some(kind),
        };
        // An event that does not fit would stop every scheduler, so it never reaches the log.
        apply(&mut self.board, &event).map_err(|e| refusal(RefusalCode::Invalid, e.to_string()))?;
        self.events.push(event);
        Ok(())
    }

    /// Creates a child of the root `run`, or that root itself.
    pub fn create(
        &mut self,
        run: NodeId,
        kind: NodeKind,
        node: pb::NodeCreated,
    ) -> Decided<NodeId> {
        let (mut id, mut parent) = (run, String::new());
        while self.board.nodes.contains_key(&id) {
            (id, parent) = (self.fresh.node(), run.to_string());
        }
        let tags = [PROTOCOL].iter().chain(kind.tags());
        let created = pb::NodeCreated {
            parent,
            tags: tags.map(|&tag| tag.to_owned()).collect(),
            priority: USUAL_PRIORITY,
            ..node
        };
        self.record(run, id, Kind::NodeCreated(created))?;
        Ok(id)
    }

    pub fn block(&mut self, id: NodeId, blocker: NodeId) -> Decided {
        let blocker = blocker.to_string();
        self.emit(id, Kind::EdgeAdded(pb::EdgeAdded { blocker }))
    }

    /// Closes a node, with its job or ask if it has one.
    pub fn close(&mut self, id: NodeId, outcome: pb::Outcome, reason: &str) -> Decided {
        self.call_off(id, reason)?;
        let closed = pb::NodeClosed {
            outcome: outcome.into(),
            reason: reason.into(),
        };
        self.emit(id, Kind::NodeClosed(closed))
    }

    /// Ends the job that a node has, or withdraws its ask.
    pub fn call_off(&mut self, id: NodeId, reason: &str) -> Decided {
        match self.board.node(id).activity {
            Activity::Job(_) => {
                let cancelled = true;
                let ended = pb::JobEnded {
                    cancelled,
                    ..Default::default()
                };
                self.end_job(id, ended)
            }
            Activity::Asking(ask) => self.close(ask, pb::Outcome::Skipped, reason),
            _ => Ok(()),
        }
    }

    /// Gives the node's job its outcome. The job's and the lease's numbers are filled in.
    pub fn end_job(&mut self, id: NodeId, ended: pb::JobEnded) -> Decided {
        let Activity::Job(job) = self.board.node(id).activity else {
            return Ok(());
        };
        let claim = self.board.jobs[&job].claim.as_ref();
        let ended = pb::JobEnded {
            job: job.0,
            lease: claim.map_or(0, |claim| claim.lease.0),
            ..ended
        };
        self.emit(id, Kind::JobEnded(ended))
    }

    pub fn next_round(&mut self, id: NodeId) -> Decided {
        let round = self.board.node(id).round + 1;
        self.emit(id, Kind::RoundStarted(pb::RoundStarted { round }))
    }
}
