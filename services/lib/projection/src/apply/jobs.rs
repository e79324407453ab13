//! What events do to jobs and turns, and to what a node is doing.

use subcrew_proto::{self as pb, Activity, Errand, Role, event::Kind};

use super::{
    Batch, Node, Place,
    rows::{Job, Turn},
};

impl Place<'_> {
    pub(super) fn change_jobs(&self, kind: &Kind, batch: &mut Batch) {
        match kind {
            Kind::JobRequested(requested) => self.job_requested(requested, batch),
            Kind::JobClaimed(claimed) => self.job_claimed(claimed, batch),
            Kind::JobWaited(waited) => self.job_waited(waited, batch),
            Kind::JobEnded(ended) => self.job_ended(ended, batch),
            Kind::UsageRecorded(used) => {
                self.edit(batch, |node| node.uses(used.usage.unwrap_or_default()))
            }
            Kind::NodeHeldUp(held) => self.edit(batch, |node| {
                node.does(Activity::HeldUp, &held.reason);
                node.wait_cause = held.wait.as_ref().map_or(0, |wait| wait.cause);
            }),
            // It keeps the words of its setback.
            Kind::RetryScheduled(retry) => self.edit(batch, |node| {
                if node.outcome == 0 {
                    (node.activity, node.retry_at_ms) = (Activity::BackingOff.into(), retry.due_ms);
                }
            }),
            Kind::RetryDue(_) => self.edit(batch, |node| node.does(Activity::Unspecified, "")),
            Kind::AskOpened(ask) => batch.edit(&ask.about, |node| {
                if node.activity == i32::from(Activity::HeldUp) {
                    node.does(Activity::Unspecified, "");
                }
            }),
            _ => {}
        }
    }

    fn job_requested(&self, requested: &pb::JobRequested, batch: &mut Batch) {
        batch.jobs.of(&self.event.node).push(Job {
            job: requested.job,
            kind: requested.kind,
            run: self.event.run.clone(),
            host: String::new(),
            since_ms: self.entry.time_ms,
        });
        if requested.errand() == Errand::Unspecified {
            self.edit(batch, |node| node.does(Activity::Queued, ""));
        }
    }

    fn job_claimed(&self, claimed: &pb::JobClaimed, batch: &mut Batch) {
        let jobs = batch.jobs.of(&self.event.node).iter_mut();
        for job in jobs.filter(|job| job.job == claimed.job) {
            (job.host, job.since_ms) = (claimed.host.clone(), self.entry.time_ms);
        }
        let mut round = 0;
        self.edit(batch, |node| {
            node.does(Activity::Working, "");
            round = node.rounds;
        });
        if claimed.role != i32::from(Role::Unspecified) {
            let turns = batch.turns.of(&self.event.node);
            for turn in turns.iter_mut() {
                turn.ended |= turn.job == claimed.job;
            }
            turns.push(Turn {
                lease: claimed.lease,
                job: claimed.job,
                role: claimed.role,
                round,
                ..Turn::default()
            });
        }
    }

    fn job_waited(&self, waited: &pb::JobWaited, batch: &mut Batch) {
        let jobs = batch.jobs.of(&self.event.node).iter_mut();
        for job in jobs.filter(|job| job.job == waited.job) {
            job.since_ms = self.entry.time_ms;
        }
        let cause = pb::WaitCause::OtherChecks;
        self.edit(batch, |node| match waited.waits {
            true => {
                node.does(Activity::HeldUp, &subcrew_view::wait::of_cause(cause).1);
                node.wait_cause = cause.into();
            }
            false => node.does(Activity::Working, ""),
        });
    }

    fn job_ended(&self, ended: &pb::JobEnded, batch: &mut Batch) {
        let jobs = batch.jobs.of(&self.event.node);
        jobs.retain(|job| job.job != ended.job);
        let turns = batch.turns.of(&self.event.node).iter_mut();
        for turn in turns.filter(|turn| turn.job == ended.job) {
            turn.ended = true;
            if turn.lease == ended.lease {
                turn.transcript_blob.clone_from(&ended.transcript_blob);
            }
        }
        self.edit(batch, |node| {
            let words = ended.setback.as_ref().map_or("", |setback| &setback.words);
            node.does(Activity::Unspecified, words);
            node.uses(ended.unrecorded_usage());
            node.queued_ms += ended.queued_ms;
            node.ran_ms += ended.ran_ms;
        });
    }
}

impl Node {
    /// A closed node keeps its reason.
    fn does(&mut self, activity: Activity, detail: &str) {
        if self.outcome == 0 {
            (self.activity, self.detail, self.retry_at_ms) = (activity.into(), detail.into(), 0);
        }
    }

    fn uses(&mut self, usage: pb::Usage) {
        // The numbers are an agent's claim, and an absurd one must not overflow a sum.
        let capped = |number: u64| number.min(1 << 40);
        self.input_tokens += capped(usage.input_tokens);
        self.cached_tokens += capped(usage.cached_tokens);
        self.output_tokens += capped(usage.output_tokens);
        self.duration_ms += capped(usage.duration_ms);
        if let Some(cost) = usage.cost_usd.filter(|cost| cost.is_finite()) {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
    }
}
