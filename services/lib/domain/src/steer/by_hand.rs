//! A person takes a task, and submits a commit. That takes the same way as an implementer's.

use subcrew_proto::{self as pb, ImplementerStatus, RunState, event::Kind};

use super::more_work::check_can_grow;
use crate::{
    board::{Activity, ByHand, Task},
    draft::{Decided, Draft, invalid, wrong_state},
    gate,
    ids::{NodeId, Sha},
    job::{admission::file_owner, assignment, report::unusable},
    task::{fix, implement::work_of},
    wording::name,
};

pub fn take(draft: &mut Draft, take: &pb::TakeNode) -> Decided {
    let node = draft.find_in_run(&take.node)?;
    let (id, name, run) = (node.id, name(&node), draft.run_of(node.id));
    if !node.is_code() {
        return invalid(format!(
            "{name} cannot be taken: only a task that changes code can"
        ));
    }
    if node.is_closed() && !node.has_failed() {
        let revise = format!("`subcrew revise {} TEXT` adds a task", run.id);
        return wrong_state(format!("{name} is closed; {revise}, which can be taken"));
    }
    if let Some(ByHand::HandingOut(by) | ByHand::Taken { by, .. }) =
        node.task().and_then(|task| task.by_hand.as_ref())
    {
        return match *by == draft.actor {
            true => Ok(()),
            false => wrong_state(format!(
                "{by} has taken {name}; `subcrew approve {id}` gives it back to its implementer"
            )),
        };
    }
    check_can_grow(&run)?;
    draft.reopen(run.id, &[RunState::Failed])?;
    if node.has_failed() {
        draft.emit(id, Kind::NodeReopened(pb::NodeReopened {}))?;
    }
    if draft.node(id).is_unstarted() {
        draft.start_by_hand(id)?;
    }
    draft.cancel_activity(id, "a person took its task")?;
    if let Activity::BackingOff(_) = draft.node(id).activity {
        draft.emit(id, Kind::RetryDue(pb::RetryDue {}))?;
    }
    let by = draft.actor.clone();
    draft.emit(id, Kind::TaskTaken(pb::TaskTaken { by: by.clone() }))?;
    let now = draft.node(id);
    match now.task() {
        // No agent has a worktree for it, so there is nothing to save.
        Some(task) if task.reply.is_none() && task.interrupted.is_empty() => {
            let earlier = node.last_work.clone().filter(|_| node.has_failed());
            let commit = earlier.unwrap_or(assignment::start(&now, task));
            draft.hand_out(id, by, commit, None)
        }
        _ => Ok(()),
    }
}

pub fn submit(draft: &mut Draft, submit: &pb::SubmitWork) -> Decided {
    let node = draft.find_in_run(&submit.node)?;
    let (id, name) = (node.id, name(&node));
    Sha::parse(&submit.commit).or_else(|_| invalid("the work must be a commit's whole SHA"))?;
    match node.task().and_then(|task| task.by_hand.as_ref()) {
        Some(ByHand::Taken { commit, .. }) if *commit == submit.commit => wrong_state(format!(
            "nothing has changed since {name} was taken; `subcrew approve {id}` gives it back to its implementer"
        )),
        Some(ByHand::Taken { .. }) => {
            draft.cancel_activity(id, "the work was submitted")?;
            draft.hand_in(id, &submit.commit, draft.actor.clone())
        }
        Some(ByHand::HandedIn { by: Some(by), .. }) => wrong_state(format!(
            "{by} has just submitted {name}; `subcrew take {id}` takes it again"
        )),
        _ => wrong_state(format!(
            "{name} is not taken at present; `subcrew take {id}` takes it"
        )),
    }
}

impl Draft {
    /// Starts a task out of its turn, if nothing but its turn keeps it from starting.
    pub fn start_by_hand(&mut self, id: NodeId) -> Decided {
        let (node, run) = (self.node(id), self.run_of(id));
        let mut before = node
            .edges
            .waits_for
            .iter()
            .chain(&node.edges.undone_children);
        let before = before.next().map(|&id| &**self.board.node(id));
        let why = match before.or(file_owner(&self.board, &run, &node)) {
            Some(other) => format!("it waits for {}", name(other)),
            None if !gate::open_classes(&self.board, &node).is_empty() => {
                format!("its gate is not lifted; `subcrew retry {id}` has you asked again")
            }
            None => {
                self.emit(id, Kind::NodeReady(pb::NodeReady {}))?;
                return self.start(id);
            }
        };
        wrong_state(format!("{} cannot be taken yet: {why}", name(&node)))
    }

    fn hand_out(&mut self, id: NodeId, by: String, commit: String, fault: Option<&str>) -> Decided {
        let base = self.node(id).task().map(|task| task.base.to_string());
        let out = pb::WorkHandedOut {
            by: by.clone(),
            commit,
            base: base.unwrap_or_default(),
        };
        self.emit(id, Kind::WorkHandedOut(out))?;
        self.ask_for_work(id, &by, fault)
    }

    /// With no person, it is the task's own work, to be looked at under a new configuration.
    pub fn hand_in(&mut self, id: NodeId, commit: &str, by: String) -> Decided {
        let commit = commit.into();
        self.emit(id, Kind::WorkHandedIn(pb::WorkHandedIn { commit, by }))
    }

    pub fn on_hand_out_report(&mut self, id: NodeId, report: pb::HandOutReport) -> Decided {
        match self.node(id).task().and_then(|task| task.by_hand.clone()) {
            _ if Sha::parse(&report.commit).is_err() => Err(unusable("it names no commit")),
            Some(ByHand::HandingOut(by)) => self.hand_out(id, by, report.commit, None),
            _ => Err(unusable("the task is not taken")),
        }
    }

    pub fn on_hand_in_report(&mut self, id: NodeId, report: pb::ImplementReport) -> Decided {
        let (node, work) = (self.node(id), work_of(&report)?);
        let by = match node.task().and_then(|task| task.by_hand.clone()) {
            Some(ByHand::HandedIn { by, commit }) if commit == work.commit => by,
            _ => return Err(unusable("it is about another commit")),
        };
        let Some(by) = by else {
            return match work.descends_from_base && work.markers.is_empty() {
                true => self.submit(id, work, &report.edits),
                // Its implementer hears of that after its next turn.
                false => self.send_back(id, fix::new(pb::FixCause::Told), None),
            };
        };
        let fault = match work.markers.join(", ") {
            _ if !work.descends_from_base => Some("it does not descend from its base".into()),
            _ if node.changes_nothing(&work) => Some("it changes nothing".into()),
            files if files.is_empty() => None,
            files => Some(format!("it has conflict markers in {files}")),
        };
        match fault.as_deref() {
            None => {}
            fault if self.run_of(id).only_reviews() => return self.end_branch_review(id, fault),
            fault => return self.hand_out(id, by, work.commit, fault),
        }
        let replied = pb::ImplementerReplied {
            status: ImplementerStatus::Done.into(),
            reply: "A person did this work by hand.".into(),
            work: Some(work.clone()),
            by_person: by,
        };
        self.emit(id, Kind::ImplementerReplied(replied))?;
        match self.node(id).task().is_some_and(Task::has_news) {
            true => Ok(()),
            false => self.submit(id, work, &report.edits),
        }
    }
}
