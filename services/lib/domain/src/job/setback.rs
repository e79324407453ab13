//! An outage, a crash or a rate limit is not the task's failure: it uses no fix round, and each kind
//! is retried up to a bound of its own.

use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, SetbackKind, StuckCause, Word, event::Kind};

use crate::{
    board::{Activity, Job},
    draft::{Decided, Draft},
    ids::{NodeId, Time},
    job::provider::LONGEST_BACKOFF_MS,
};

/// Jobs in a row, before a person is asked.
pub const MOST_INTERRUPTIONS: u32 = 50;
const MOST_RATE_LIMITS: u32 = 30;
/// With the usual back-off, that is some thirteen hours.
const MOST_OUTAGES: u32 = 60;

/// A worker's clock may be behind the scheduler's.
const SHORTEST_THROTTLE_MS: i64 = 250;

impl Draft {
    /// Ends a job with a setback that no worker has reported.
    pub fn abort_job(&mut self, job: &Job, setback: pb::Setback) -> Decided {
        match job.is_branch_action() {
            true => self.on_action_report(job, Some(pb::report::Result::Setback(setback))),
            false => self.end_with_setback(job.node, setback, Default::default()),
        }
    }

    /// Ends the node's job with a setback. `ended` brings what the job used.
    pub fn end_with_setback(
        &mut self,
        id: NodeId,
        mut setback: pb::Setback,
        ended: pb::JobEnded,
    ) -> Decided {
        let Activity::Job(job) = self.node(id).activity else {
            return Ok(());
        };
        let kind = self.board.jobs[&job].kind;
        setback.words = shorten(&setback.words, 4000);
        let ended = pb::JobEnded {
            setback: Some(setback.clone()),
            ..ended
        };
        self.end_job(id, ended)?;

        // A person can answer without the planner.
        if kind == pb::JobKind::Answer && setback.kind() == SetbackKind::NeedsPerson {
            return self.escalate_question(id);
        }
        // The node wants its next job, and the cap holds that back.
        if setback.kind() == SetbackKind::SpendCap {
            return Ok(());
        }
        if setback.kind() == SetbackKind::Throttled {
            let due_ms = setback
                .resets_at_ms
                .max(self.now.plus(SHORTEST_THROTTLE_MS).0);
            return self.emit(id, Kind::RetryScheduled(pb::RetryScheduled { due_ms }));
        }
        let job = kind.word();
        let run = self.run_of(id);
        let (so_far, limits) = (self.node(id).setbacks, run.limits);
        let (count, bound, what) = match setback.kind() {
            SetbackKind::Interrupted => {
                (so_far.interruptions, MOST_INTERRUPTIONS, "was interrupted")
            }
            SetbackKind::RateLimit => (so_far.rate_limits, MOST_RATE_LIMITS, "met a rate limit"),
            SetbackKind::Outage => (so_far.outages, MOST_OUTAGES, "met an outage"),
            SetbackKind::NeedsPerson => (1, 0, "cannot go on"),
            SetbackKind::Crash
            | SetbackKind::SpendCap
            | SetbackKind::Throttled
            | SetbackKind::Unspecified => (so_far.crashes, limits.crash_retries, "crashed"),
        };
        if count > bound {
            let why = match count {
                1 => format!("its {job} job {what}"),
                _ => format!("its {job} job {what} {count} times"),
            };
            return match kind {
                pb::JobKind::Answer => self.escalate_question(id),
                // The tasks' own checks will meet the same, and a person is asked about those.
                pb::JobKind::Check if id == run.id && run.accepted => {
                    self.emit(id, Kind::BaseCheckAbandoned(pb::BaseCheckAbandoned {}))
                }
                _ => self.ask_stuck(id, StuckCause::Setbacks, &why, &setback.words),
            };
        }
        // With a fallback, the next worker starts that, or waits for whichever provider is back first.
        if setback.kind() == SetbackKind::Interrupted || setback.has_fallback {
            return Ok(());
        }
        let first = i64::from(limits.backoff_ms);
        let wait = (first << (count - 1).min(30)).min(LONGEST_BACKOFF_MS.max(first));
        let due_ms = match Time(setback.resets_at_ms) {
            reset if reset > self.now => reset.0,
            _ => self.now.plus(wait).0,
        };
        self.emit(id, Kind::RetryScheduled(pb::RetryScheduled { due_ms }))
    }
}
