//! The limits on agents, tasks, merges, rounds, retries and money, and pauses, back-offs and schedules.

use subcrew_proto::{
    self as pb, AskKind, FixCause, JobKind, SetbackKind, Settlement, StuckCause, event::Kind,
};

use super::{Deed, Oracle, jobs::Job};
use crate::tally::Seen::*;

fn takes_an_agent(job: &Job) -> bool {
    use JobKind::*;
    matches!(
        job.kind,
        Implement | Review | Plan | Answer | Research | Synthesize | Summarize
    )
}

impl Oracle {
    pub(super) fn watch_limits(&mut self, deed: &Deed) {
        let id = deed.id;
        match deed.kind {
            Kind::JobRequested(request) => {
                self.check_may_start(request.job);
                self.check_room(request.job);
            }
            Kind::JobClaimed(claim) if self.jobs[&claim.job].claims.len() == 1 => {
                self.check_may_start(claim.job);
            }
            Kind::NodeStarted(_) if self.nodes[id].is_task() && !deed.is_a_persons() => {
                self.check_tasks(deed.run)
            }
            Kind::JobEnded(ended) => {
                let usage = ended.usage.filter(|_| !ended.usage_recorded);
                let cost = usage.and_then(|usage| usage.cost_usd);
                self.run(deed.run).spent_usd += cost.unwrap_or(0.0);
                let met = ended.setback.clone().unwrap_or_default();
                self.tally
                    .count_if(Outage, met.kind() == SetbackKind::Outage);
                self.tally.count_if(FellBack, met.has_fallback);
                self.tally
                    .count_if(StoppedAtCap, met.kind() == SetbackKind::SpendCap);
                self.node(id).attempt.need_not_wait =
                    met.has_fallback || met.kind() == SetbackKind::SpendCap;
                self.node(id).attempt.is_waiting_out = met.kind() == SetbackKind::Outage;
            }
            Kind::UsageRecorded(used) => {
                self.tally.count(UsageRecorded);
                let mut claims = self.jobs.values().filter_map(|job| job.claims.last());
                let is_late = claims.all(|claim| claim.lease != used.lease);
                self.tally.count_if(UsageAfterItsJob, is_late);
                self.run(deed.run).spent_usd += used.usage.unwrap().cost_usd.unwrap();
            }
            Kind::AskOpened(ask) => {
                self.check_may_ask(deed, ask);
                let reached = ask.cause() == StuckCause::RoundLimit;
                self.tally.count_if(RoundLimitReached, reached);
                self.node(&ask.about).attempt.crashes = 0;
            }
            Kind::BaseCheckAbandoned(_) => self.node(id).attempt.crashes = 0,
            Kind::AskSettled(settled) => {
                let approved = settled.settlement() == Settlement::Approve;
                if approved && self.asks[id].kind() == AskKind::Budget {
                    let run = self.run(deed.run);
                    run.cap_usd = run.spent_usd + run.limits.spend_usd;
                }
            }
            Kind::RetryScheduled(retry) => {
                let most = self.run(deed.run).limits.crash_retries;
                let attempt = &mut self.node(id).attempt;
                attempt.due_ms = retry.due_ms;
                assert!(
                    !attempt.need_not_wait,
                    "limits: {id} backs off for no reason"
                );
                assert!(attempt.crashes <= most, "limits: {id} crashes on and on");
            }
            Kind::RetryDue(_) if !deed.is_a_persons() => {
                self.tally.count(BackOffEnded);
                let is_due = self.node(id).attempt.due_ms <= deed.time_ms;
                assert!(is_due, "limits: the back-off of {id} ended early");
            }
            Kind::FixNeeded(needed) => {
                let cause = needed.fix.as_ref().unwrap().cause();
                let attempt = &mut self.node(id).attempt;
                attempt.fixes_a_merge = matches!(
                    cause,
                    FixCause::Conflict | FixCause::RedMerge | FixCause::MendedBase
                );
            }
            Kind::RoundStarted(round) if self.nodes[id].is_task() => self.start_round(deed, round),
            Kind::ScheduleAdded(_) => self.fired = Default::default(),
            Kind::ScheduleFired(fired) => self.fire(deed, fired),
            _ => {}
        }
    }

    pub(super) fn count_crashes(&mut self, id: &str, ended: &pb::JobEnded) {
        let crashes = &mut self.node(id).attempt.crashes;
        match ended.setback.as_ref().map(pb::Setback::kind) {
            Some(SetbackKind::Crash) => *crashes += 1,
            Some(_) => {}
            None => *crashes = 0,
        }
    }

    fn check_may_ask(&self, deed: &Deed, ask: &pb::AskOpened) {
        let (run, about) = (&self.runs[deed.run], &ask.about);
        let mut jobs = self.jobs.values();
        let is_spending = jobs.any(|job| job.run == deed.run && takes_an_agent(job));
        assert!(
            ask.kind() != AskKind::Budget || run.spent_usd >= run.cap_usd && !is_spending,
            "limits: {about} asks for money below its cap, or before its turns have stopped"
        );
        // No seed has an outage that lasts.
        assert!(
            ask.cause() != StuckCause::Setbacks || !self.nodes[about].attempt.is_waiting_out,
            "limits: {about} asks a person about an outage"
        );
    }

    fn check_may_start(&self, number: u32) {
        let job = &self.jobs[&number];
        let run = &self.runs[&job.run];
        assert!(
            !run.paused || job.is_errand || job.kind == JobKind::HandOut,
            "limits: job {number} started in a pause"
        );
        assert!(
            !takes_an_agent(job) || run.cap_usd == 0.0 || run.spent_usd < run.cap_usd,
            "limits: job {number} started over the spend cap"
        );
    }

    fn check_room(&mut self, number: u32) {
        let (new, jobs) = (&self.jobs[&number], self.jobs.values());
        if takes_an_agent(new) {
            let agents = jobs.clone().filter(|job| takes_an_agent(job));
            let shared = agents.clone().any(|job| job.run != new.run);
            let (agents, most) = (agents.count(), self.runs[&new.run].limits.agents as usize);
            assert!(
                agents <= most,
                "limits: job {number} makes {agents} agents, and the limit is {most}"
            );
            self.tally.count_if(AgentsAtLimit, agents == most);
            self.tally.count_if(RunsSideBySide, shared);
        }
        let merges = jobs
            .filter(|job| matches!(job.kind, JobKind::Merge | JobKind::Sync) && job.run == new.run);
        assert!(
            merges.count() <= 1,
            "limits: job {number} is a second merge"
        );
    }

    fn check_tasks(&self, id: &str) {
        let run = &self.runs[id];
        let nodes = run.nodes.iter().map(|id| &self.nodes[id]);
        let tasks = nodes.filter(|node| node.is_under_way() && !node.attempt.parked);
        assert!(
            tasks.count() <= 2 * run.limits.agents as usize,
            "limits: {id} has more than two tasks under way for each agent"
        );
    }

    fn start_round(&mut self, deed: &Deed, round: &pb::RoundStarted) {
        self.tally.count_if(LastFix, round.escalated);
        self.tally.count(FixRound);
        let (id, limits) = (deed.id, self.run(deed.run).limits);
        let attempt = &mut self.node(id).attempt;
        let which = usize::from(attempt.fixes_a_merge);
        attempt.rounds[which] += 1;
        let most = [limits.fix_rounds, limits.merge_rounds][which];
        assert!(
            attempt.rounds[which] <= most || deed.is_a_persons(),
            "limits: {id} got a round past the limit of {most}, and nobody was asked"
        );
        assert!(
            round.escalated == (attempt.rounds[which] == most) || deed.is_a_persons(),
            "limits: the last fix of {id} is not the one that is escalated"
        );
        attempt.needs_fresh_agent |= round.escalated;
    }

    fn fire(&mut self, deed: &Deed, fired: &pb::ScheduleFired) {
        self.tally.count(ScheduleFired);
        let (last_due_ms, last_run) = &mut self.fired;
        assert!(
            *last_due_ms < fired.due_ms && fired.due_ms <= deed.time_ms,
            "limits: a schedule fired early, or twice for one time"
        );
        *last_due_ms = fired.due_ms;
        if !fired.run.is_empty() {
            let last = self.runs.get(last_run);
            assert!(
                last.is_none_or(|last| last.state.has_ended()),
                "limits: a schedule started a run beside its last"
            );
            last_run.clone_from(&fired.run);
        }
    }
}
