//! The spend cap. Turns under way are finished, no other starts, and a person is asked.

use subcrew_proto::{JobKind, Outcome};

use crate::{
    board::Step,
    draft::{Decided, Draft},
    ids::NodeId,
    job::admission::wanted,
};

impl Draft {
    /// Nobody is asked while the run has no use for another agent.
    pub fn enforce_budget(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        if !run.is_over_budget() || !matches!(run.step, Step::Planning | Step::Work) {
            return Ok(());
        }
        self.cancel_jobs(id, |job| job.claim.is_none() && job.kind.needs_agent())?;
        let run = self.run_of(id);
        let mut free = run.lists.free.iter().chain(&run.lists.ready);
        let wants = free
            .any(|rank| wanted(self.board.node(rank.id), &run).is_some_and(JobKind::needs_agent));
        match run.budget_ask {
            None if wants => self.ask_for_budget(id),
            Some(ask) if !wants => self.close(ask, Outcome::Skipped, "no agent is needed now"),
            _ => Ok(()),
        }
    }
}
