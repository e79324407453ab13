//! What a run spends, and its cap. At the cap no turn starts, those under way are told to stop, and
//! once they have, a person is asked.

use subcrew_proto::{self as pb, JobKind, Outcome, Word, event::Kind};

use crate::{
    board::Step,
    draft::{Decided, Draft, invalid},
    ids::NodeId,
    job::admission::wanted,
};

/// Refuses a cap or a price that could not work. Which models need a price is for the client to say.
pub fn check_cap(config: &pb::Config) -> Decided {
    let is_amount = |usd: f64| (0.0..f64::INFINITY).contains(&usd);
    let mut prices = config.prices.values();
    if !prices.all(|price| {
        [price.input, price.cached, price.output]
            .into_iter()
            .all(is_amount)
    }) {
        return invalid("a price must be an amount of 0 or more");
    }
    let is_capped = config.limits.is_some_and(|limits| limits.spend_usd > 0.0);
    let mut agents = config.agents.iter();
    match agents.find(|agent| is_capped && agent.program() == pb::Program::Command) {
        Some(agent) => invalid(format!(
            "the spend cap cannot be enforced: the {}'s command agent reports no usage",
            agent.role().word()
        )),
        None => Ok(()),
    }
}

/// The money is spent whatever has become of the job, so its lease need not be the newest.
pub fn record_usage(draft: &mut Draft, record: &pb::RecordUsage) -> Decided {
    let node = draft.find(&record.node)?;
    let used = record.used.clone().unwrap_or_default();
    if node.run.is_none() || !(1..=draft.board.last_lease.0).contains(&used.lease) {
        return invalid(format!("{} has had no turn under this lease", node.id));
    }
    match used.usage {
        None => Ok(()),
        Some(usage)
            if usage
                .cost_usd
                .is_some_and(|usd| !(0.0..f64::INFINITY).contains(&usd)) =>
        {
            invalid("a cost must be an amount of 0 or more")
        }
        Some(_) => draft.emit(node.id, Kind::UsageRecorded(used)),
    }
}

impl Draft {
    /// Nobody is asked while the run has no use for another agent.
    pub fn enforce_budget(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        if !run.is_over_budget() || !matches!(run.step, Step::Planning | Step::Work) {
            return Ok(());
        }
        self.cancel_jobs(id, |job| job.claim.is_none() && job.kind.needs_agent())?;
        let (board, run) = (&self.board, self.run_of(id));
        let mut free = run.lists.free.iter().chain(&run.lists.ready);
        let wants =
            free.any(|rank| wanted(board.node(rank.id), &run).is_some_and(JobKind::needs_agent));
        // The ask says what is spent, and so waits for the turns that are still stopping.
        let mut jobs = board.jobs.values();
        let is_spending =
            jobs.any(|job| job.kind.needs_agent() && board.node(job.node).run == Some(id));
        match run.budget_ask {
            None if wants && !is_spending => self.ask_for_budget(id),
            Some(ask) if !wants => self.close(ask, Outcome::Skipped, "no agent is needed now"),
            _ => Ok(()),
        }
    }
}
