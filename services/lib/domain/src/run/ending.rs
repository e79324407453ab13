//! When a run waits, fails, succeeds or is cancelled. Whatever was merged is published first.

use subcrew_proto::{self as pb, Outcome, RunState, WaitCause, event::Kind};

use crate::{
    board::{Run, Step, given},
    draft::{Decided, Draft},
    ids::NodeId,
    job::admission::{file_owner, wanted},
    wording,
};

impl Draft {
    /// Fails a node. What depends on it stays pending, for a retry or a skip.
    pub fn fail(&mut self, id: NodeId, reason: &str) -> Decided {
        let run = self.run_of(id);
        if id != run.id {
            return self.close(id, Outcome::Failure, reason);
        }
        match run.step {
            Step::Ending(state) => {
                let state = match state {
                    RunState::Cancelled => state,
                    _ => RunState::Failed,
                };
                self.begin_ending(id, state, "its branch could not be published")?;
                self.end(id, state)
            }
            _ => self.abandon(id, RunState::Failed, reason),
        }
    }

    pub fn cancel_run(&mut self, run: NodeId, reason: &str) -> Decided {
        self.abandon(run, RunState::Cancelled, reason)
    }

    fn abandon(&mut self, run: NodeId, state: RunState, reason: &str) -> Decided {
        self.cancel_activity(run, "its run ended")?;
        let lists = self.run_of(run).lists.clone();
        let open = lists.open.iter().map(|(_, id)| id);
        for &id in open.chain(&lists.unadopted).chain(&lists.asks) {
            if !self.node(id).is_closed() {
                self.close(id, Outcome::Skipped, "its run ended")?;
            }
        }
        self.begin_ending(run, state, reason)
    }

    pub fn begin_ending(&mut self, run: NodeId, state: RunState, reason: &str) -> Decided {
        let ending = pb::RunEnding {
            state: state.into(),
            reason: reason.into(),
        };
        self.emit(run, Kind::RunEnding(ending))
    }

    pub fn end_if_no_work_is_left(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        if matches!(run.step, Step::Planning | Step::Work)
            // The check of the base is only there for the tasks, so it keeps no run from ending.
            && !self.can_move_without(id, Some(id).filter(|_| run.step == Step::Work))
            && run.lists.asks.is_empty()
        {
            let failed = run.lists.failed.iter();
            let failed: Vec<_> = failed.map(|&id| wording::name(&self.node(id))).collect();
            if !failed.is_empty() {
                let reason = format!("{} failed", failed.join(", "));
                self.cancel_base_check(id)?;
                self.begin_ending(id, RunState::Failed, &reason)?;
            } else if run.step == Step::Work && self.node(id).edges.undone_children.is_empty() {
                if run.head == run.base && !run.report.is_empty() {
                    let report = run.report.to_string();
                    self.emit(id, Kind::ReportDelivered(pb::ReportDelivered { report }))?;
                }
                self.cancel_base_check(id)?;
                self.begin_ending(id, RunState::Succeeded, "")?;
            }
        }
        let run = self.run_of(id);
        match run.step {
            Step::Ending(state) if !run.is_unpublished() => self.end(id, state),
            _ => Ok(()),
        }
    }

    fn end(&mut self, run: NodeId, state: RunState) -> Decided {
        let outcome = match state {
            RunState::Succeeded => Outcome::Success,
            _ => Outcome::Failure,
        };
        self.close(run, outcome, "")?;
        let ended = pb::RunStateChanged {
            state: state.into(),
            ..Default::default()
        };
        self.emit(run, Kind::RunStateChanged(ended))
    }

    pub fn announce_state(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        let (state, wait) = match run.step {
            Step::Ended => return Ok(()),
            _ if run.paused.is_some() => (RunState::Paused, None),
            _ if run.budget_ask.is_some() && run.lists.busy.is_empty() => (RunState::Waiting, None),
            _ if self.can_move(id) => (RunState::Running, None),
            _ if run.lists.asks.is_empty() => (RunState::Waiting, Some(self.obstacle(&run))),
            _ => (RunState::Waiting, None),
        };
        let reason = wait.as_ref().map(subcrew_view::wait::reason);
        let reason = reason.or(run.paused.clone()).unwrap_or_default();
        if state == run.state && given(&reason) == run.waits_on {
            return Ok(());
        }
        let changed = pb::RunStateChanged {
            state: state.into(),
            reason,
            wait,
        };
        self.emit(id, Kind::RunStateChanged(changed))
    }

    /// Why a run waits although it has no ask open.
    fn obstacle(&self, run: &Run) -> pb::Wait {
        let board = &self.board;
        let at = |cause: WaitCause, id| pb::Wait {
            cause: cause.into(),
            node: Some(board.node(id).label()),
            ..Default::default()
        };
        if let Some(&id) = run.lists.unadopted.get_min() {
            let faults = crate::graph::protocol::faults_of(board.node(id), false);
            return pb::Wait {
                faults,
                ..at(WaitCause::InvalidNode, id)
            };
        }
        let open = board.open_nodes(run.id);
        let mut waits = open.flat_map(|node| node.edges.waits_for.iter().map(|&id| (node.id, id)));
        match waits.find(|&(_, blocker)| board.node(blocker).run != Some(run.id)) {
            Some((id, blocker)) => pb::Wait {
                blocker: blocker.to_string(),
                ..at(WaitCause::OutsideBlocker, id)
            },
            None => at(WaitCause::IncompleteGraph, run.id),
        }
    }

    /// Something in the run has a job, or will get one without a person.
    pub fn can_move(&self, id: NodeId) -> bool {
        self.can_move_without(id, None)
    }

    fn can_move_without(&self, id: NodeId, ignored: Option<NodeId>) -> bool {
        let (board, run) = (&self.board, self.board.run_of(id));
        let mut free = run.lists.free.iter().map(|rank| board.node(rank.id));
        let mut ready = run.lists.ready.iter().map(|rank| board.node(rank.id));
        run.lists.busy.iter().any(|&id| Some(id) != ignored)
            || free.any(|node| Some(node.id) != ignored && wanted(node, run).is_some())
            || run.step != Step::ShowPlan
                && ready.any(|node| file_owner(board, run, node).is_none())
    }
}
