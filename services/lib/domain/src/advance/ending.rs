//! When a run waits, fails, succeeds or is cancelled. Whatever was merged is published first.

use subcrew_proto::{self as pb, Outcome, RunState, event::Kind};

use super::admission::wanted;
use crate::{
    board::Step,
    draft::{Decided, Draft},
    ids::NodeId,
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
        for &(_, id) in &self.run_of(run).lists.open {
            self.close(id, Outcome::Skipped, "its run ended")?;
        }
        self.call_off(run, "its run ended")?;
        self.begin_ending(run, state, reason)
    }

    fn begin_ending(&mut self, run: NodeId, state: RunState, reason: &str) -> Decided {
        let ending = pb::RunEnding {
            state: state.into(),
            reason: reason.into(),
        };
        self.emit(run, Kind::RunEnding(ending))
    }

    pub(super) fn end_if_spent(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        if run.step == Step::Work && !self.can_move(id) && run.lists.asks.is_empty() {
            let failed = run.lists.failed.iter();
            let failed: Vec<_> = failed.map(|&id| wording::name(&self.node(id))).collect();
            if !failed.is_empty() {
                let reason = format!("{} failed", failed.join(", "));
                self.begin_ending(id, RunState::Failed, &reason)?;
            } else if run.lists.open.is_empty() {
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
        self.change_state(run, state)
    }

    pub(super) fn announce_state(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        let state = match run.step {
            Step::Ended => return Ok(()),
            _ if run.lists.asks.is_empty() || self.can_move(id) => RunState::Running,
            _ => RunState::Waiting,
        };
        match state == run.state {
            true => Ok(()),
            false => self.change_state(id, state),
        }
    }

    fn change_state(&mut self, run: NodeId, state: RunState) -> Decided {
        let state = state.into();
        self.emit(run, Kind::RunStateChanged(pb::RunStateChanged { state }))
    }

    /// Something in the run has a job, or will get one without a person.
    fn can_move(&self, id: NodeId) -> bool {
        let (board, run) = (&self.board, self.board.run_of(id));
        let mut free = run.lists.free.iter().map(|rank| board.node(rank.3));
        let mut ready = run.lists.ready.iter().map(|rank| board.node(rank.3));
        !run.lists.busy.is_empty()
            || free.any(|node| wanted(node, run).is_some())
            || ready.any(|node| !super::admission::files_are_held(board, run, node))
    }
}
