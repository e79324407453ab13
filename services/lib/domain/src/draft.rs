//! A command being decided: a copy of the board that takes in each event as it is emitted, so that
//! every rule sees what the rules before it did.

use std::{collections::BTreeSet, sync::Arc};

use subcrew_proto::{self as pb, RefusalCode, event::Kind};
use subcrew_view::{milestone::note, packet};

use crate::{
    Board, apply,
    board::{Activity, Ask, Flow, Job, Node, Run},
    graph::protocol,
    ids::{IdSource, JobId, NodeId, Time},
    run::milestone,
};

pub const USUAL_PRIORITY: u32 = pb::priority_or_usual(0);
pub const AUTHOR: &str = "subcrew";

pub type Decided<T = ()> = Result<T, pb::Refusal>;

pub fn refusal(code: RefusalCode, message: impl Into<String>) -> pb::Refusal {
    pb::Refusal {
        code: code.into(),
        message: message.into(),
        run: String::new(),
    }
}

pub fn invalid<T>(message: impl Into<String>) -> Decided<T> {
    Err(refusal(RefusalCode::Invalid, message))
}

pub fn wrong_state<T>(message: impl Into<String>) -> Decided<T> {
    Err(refusal(RefusalCode::WrongState, message))
}

#[derive(Clone)]
pub struct Draft {
    pub board: Board,
    pub now: Time,
    /// Who sent the command, and whether that is an outside agent.
    pub actor: String,
    pub by_agent: bool,
    /// What a dry amendment would change.
    pub preview: Option<pb::Amendment>,
    /// How long a fix waits for the host that holds its conversation, even if that host seems dead.
    pub host_wait_ms: u32,
    pub ids: IdSource,
    pub events: Vec<pb::Event>,
    /// The nodes whose readiness may have changed, in the order of creation.
    pub touched: BTreeSet<(usize, NodeId)>,
}

impl Draft {
    pub fn node(&self, id: NodeId) -> Arc<Node> {
        self.board.node(id).clone()
    }

    pub fn run_of(&self, id: NodeId) -> Arc<Run> {
        self.board.run_of(id).clone()
    }

    /// The ask that the node waits for.
    pub fn ask_about(&self, id: NodeId) -> Option<&Ask> {
        match self.board.node(id).activity {
            Activity::Asking(ask) => self.board.node(ask).ask(),
            _ => None,
        }
    }

    /// The node that a command names.
    pub fn find(&self, id: &str) -> Decided<Arc<Node>> {
        let node = NodeId::parse(id).and_then(|id| self.board.nodes.get(&id));
        let missing = || refusal(RefusalCode::NotFound, format!("not found: {id}"));
        node.cloned().ok_or_else(missing)
    }

    /// The run that a command names.
    pub fn find_run(&self, id: &str) -> Decided<Arc<Run>> {
        let run = self.board.runs.get(&self.find(id)?.id).cloned();
        run.map_or_else(|| invalid(format!("{id} is not a run")), Ok)
    }

    /// Emits an event of a node, and then what restates it: a new stage, a packet, a progress note.
    pub fn emit(&mut self, id: NodeId, mut kind: Kind) -> Decided {
        self.set_times(&mut kind);
        let watched = match &kind {
            Kind::AskOpened(opened) => NodeId::parse(&opened.about),
            _ => self.board.node(id).asks_about(),
        };
        let watched = watched.unwrap_or(id);
        let place = |node: &Node| node.is_executable().then(|| (node.stage(), node.round));
        let before = place(self.board.node(watched));
        let run = self.board.node(id).run;
        self.record(run, Some(id), kind.clone())?;

        if let Some((stage, round)) = place(self.board.node(watched))
            && before.is_some_and(|before| before != (stage, round))
        {
            let stage = stage.into();
            let entered = Kind::StageEntered(pb::StageEntered { stage, round });
            self.record(run, Some(watched), entered)?;
        }
        let Some(run) = run else { return Ok(()) };
        let node = self.node(id);
        let subject = packet::Subject {
            id: &id,
            is_root: node.flow == Flow::Root,
            is_executable: node.is_executable(),
            stage: node.stage(),
            round: node.round,
            result: &node.result,
        };
        let packet = packet::of(&subject, &kind).map(|packet| (id, packet, None));
        let note = milestone::of(&self.board, &node, &kind).map(|milestone| {
            let note = note(&milestone);
            let body = format!("{}\n\n{}", note.title, note.text);
            (run, body, Some(milestone))
        });
        for (topic, body, milestone) in packet.into_iter().chain(note) {
            let message = pb::MessagePosted {
                topic: format!("issue:{topic}"),
                body,
                author: AUTHOR.into(),
                scoped: false,
                milestone,
            };
            self.record(Some(run), Some(topic), Kind::MessagePosted(message))?;
        }
        Ok(())
    }

    /// `apply` sees no entry's time, so a job's events carry their own.
    fn set_times(&self, kind: &mut Kind) {
        match kind {
            Kind::JobRequested(requested) => requested.time_ms = self.now.0,
            Kind::JobClaimed(claimed) => claimed.time_ms = self.now.0,
            Kind::JobEnded(ended) => {
                let job = self.board.jobs.get(&JobId(ended.job));
                let times = job.and_then(|job| job.durations(self.now));
                (ended.queued_ms, ended.ran_ms) = times.unwrap_or_default();
            }
            _ => {}
        }
    }

    /// Emits an event as it is.
    pub fn record(&mut self, run: Option<NodeId>, node: Option<NodeId>, kind: Kind) -> Decided {
        let spreads = matches!(
            kind,
            Kind::NodeCreated(_)
                | Kind::NodeEdited(_)
                | Kind::NodeClosed(_)
                | Kind::NodeReopened(_)
                | Kind::ParentChanged(_)
        );
        let text = |id: Option<NodeId>| id.map(|id| id.to_string()).unwrap_or_default();
        let event = pb::Event {
            run: text(run),
            node: text(node),
            kind: Some(kind),
        };
        // An event that does not fit would stop every scheduler, so it never reaches the log.
        apply(&mut self.board, &event).or_else(|error| invalid(error.to_string()))?;
        self.events.push(event);
        match node {
            Some(id) if spreads => self.touch_around(id),
            Some(id) => self.touch(id),
            None => {}
        }
        Ok(())
    }

    pub fn touch(&mut self, id: NodeId) {
        self.touched.insert((self.board.node(id).number, id));
    }

    /// Touches a node and all that may wait on it: its ancestors, and their dependents and its own.
    pub fn touch_around(&mut self, id: NodeId) {
        for node in self.board.clone().lineage(id) {
            self.touch(node.id);
            if node.id == id || node.is_closed() {
                node.edges.dependents.iter().for_each(|&id| self.touch(id));
            }
        }
    }

    pub fn new_node_id(&mut self) -> NodeId {
        loop {
            let id = self.ids.node();
            if !self.board.nodes.contains_key(&id) {
                return id;
            }
        }
    }

    /// Creates a node of `parent`'s run under it.
    pub fn create(
        &mut self,
        parent: NodeId,
        kind: protocol::Kind,
        node: pb::NodeCreated,
    ) -> Decided<NodeId> {
        let (id, above) = (self.new_node_id(), self.node(parent));
        let created = pb::NodeCreated {
            parent: parent.to_string(),
            tags: kind.tags(),
            flow: kind.flow().into(),
            priority: match node.priority {
                0 => above.spec.priority,
                own => own,
            },
            ..node
        };
        self.record(above.run, Some(id), Kind::NodeCreated(created))?;
        Ok(id)
    }

    pub fn block(&mut self, id: NodeId, blocker: NodeId) -> Decided {
        if self.board.node(id).edges.blockers.contains(&blocker) {
            return Ok(());
        }
        let blocker = blocker.to_string();
        self.emit(id, Kind::EdgeAdded(pb::EdgeAdded { blocker }))
    }

    pub fn block_on_all(
        &mut self,
        id: NodeId,
        blockers: impl IntoIterator<Item = NodeId>,
    ) -> Decided {
        blockers.into_iter().try_for_each(|it| self.block(id, it))
    }

    /// Closes a node, with its job or ask if it has one.
    pub fn close(&mut self, id: NodeId, outcome: pb::Outcome, reason: &str) -> Decided {
        match outcome {
            pb::Outcome::Expanded => self.end_activity(id, reason)?,
            _ => self.cancel_activity(id, reason)?,
        }
        let closed = pb::NodeClosed {
            outcome: outcome.into(),
            reason: reason.into(),
            withdrawn: false,
        };
        self.emit(id, Kind::NodeClosed(closed))
    }

    /// Takes a node out of its run, as if it had never been there.
    pub fn withdraw(&mut self, id: NodeId, reason: &str) -> Decided {
        self.cancel_activity(id, reason)?;
        let closed = pb::NodeClosed {
            outcome: pb::Outcome::Skipped.into(),
            reason: reason.into(),
            withdrawn: true,
        };
        self.emit(id, Kind::NodeClosed(closed))
    }

    /// Ends the job that a node has, or withdraws its ask.
    pub fn cancel_activity(&mut self, id: NodeId, reason: &str) -> Decided {
        self.raise_risks_of_unread_plan(id)?;
        self.end_activity(id, reason)
    }

    fn end_activity(&mut self, id: NodeId, reason: &str) -> Decided {
        match self.board.node(id).activity {
            Activity::Job(_) => {
                let ended = pb::JobEnded {
                    cancelled: true,
                    ..Default::default()
                };
                self.end_job(id, ended)
            }
            Activity::Asking(ask) => self.close(ask, pb::Outcome::Skipped, reason),
            _ => Ok(()),
        }
    }

    /// Calls off those of a run's own jobs that `is_unwanted` picks. Their nodes will ask for them again.
    pub fn cancel_jobs(&mut self, run: NodeId, is_unwanted: impl Fn(&Job) -> bool) -> Decided {
        for job in self.board.jobs.clone().values() {
            if self.node(job.node).run == Some(run) && !job.is_branch_action() && is_unwanted(job) {
                self.cancel_activity(job.node, "")?;
            }
        }
        Ok(())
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
        let escalated = false;
        self.emit(
            id,
            Kind::RoundStarted(pb::RoundStarted { round, escalated }),
        )
    }
}
