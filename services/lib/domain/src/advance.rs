//! What follows every command: work is admitted, and runs end or come to wait.

mod admission;
mod ending;

use subcrew_proto::{self as pb, Outcome, event::Kind};

use crate::{
    board::{Activity, Flow, Step},
    draft::{Decided, Draft},
    ids::NodeId,
};

impl Draft {
    pub fn advance(&mut self) -> Decided {
        let runs = self.board.active.clone();
        for &run in &runs {
            self.end_if_spent(run)?;
        }
        self.admit()?;
        for &run in &runs {
            self.announce_state(run)?;
        }
        Ok(())
    }

    /// Closes a node, and readies what it was the last to block.
    pub fn close_and_release(&mut self, id: NodeId, outcome: Outcome, reason: &str) -> Decided {
        self.close(id, outcome, reason)?;
        for &dependent in &self.node(id).dependents {
            self.ready_if_released(dependent)?;
        }
        Ok(())
    }

    pub fn ready_if_released(&mut self, id: NodeId) -> Decided {
        let (node, run) = (self.node(id), self.run_of(id));
        let held = node.outcome.is_some() || !node.waits_for.is_empty();
        if held || node.activity != Activity::Idle || run.step != Step::Work {
            return Ok(());
        }
        if matches!(node.flow, Flow::Review(_)) && run.head == run.base {
            return self.close(id, Outcome::Skipped, "nothing was merged");
        }
        self.emit(id, Kind::NodeReady(pb::NodeReady {}))?;
        let lifted = node.lifted || run.accepted.is_some_and(|accepted| accepted.seen);
        match node.created.risks.is_empty() || lifted {
            true => Ok(()),
            false => self.ask_at_gate(id),
        }
    }
}
