//! A job has one outcome, from the worker that holds its newest lease, and waits for its node's blockers.

use subcrew_proto::{self as pb, Errand, JobKind, Role, event::Kind};

use super::{Deed, Oracle};
use crate::{network::SCHEDULER, tally::Seen};

pub struct Job {
    pub(super) node: String,
    pub(super) run: String,
    pub(super) kind: JobKind,
    pub(super) is_errand: bool,
    /// Oldest first.
    pub(super) claims: Vec<pb::JobClaimed>,
}

impl Oracle {
    pub(super) fn watch_jobs(&mut self, deed: &Deed) {
        match deed.kind {
            Kind::JobRequested(request) => self.request(deed, request),
            Kind::JobClaimed(claim) => self.claim(claim),
            Kind::JobEnded(ended) => self.end(deed, ended),
            _ => {}
        }
    }

    fn request(&mut self, deed: &Deed, request: &pb::JobRequested) {
        let (id, number) = (deed.id, request.job);
        let is_errand = request.errand() != Errand::Unspecified;
        self.tally.count(Seen::Job);
        self.tally.count_if(Seen::Errand, is_errand);
        assert!(number > self.last_job, "outcome: job {number} came before");
        self.last_job = number;
        let mut jobs = self.jobs.values();
        assert!(
            !jobs.any(|job| job.node == id && job.is_errand == is_errand),
            "outcome: {id} has two jobs at once"
        );
        let job = Job {
            node: id.into(),
            run: deed.run.into(),
            kind: request.kind(),
            is_errand,
            claims: Vec::new(),
        };
        self.jobs.insert(number, job);
    }

    fn claim(&mut self, claim: &pb::JobClaimed) {
        let (number, lease) = (claim.job, claim.lease);
        let Some(job) = self.jobs.get_mut(&number) else {
            panic!("outcome: job {number} was claimed when it was over");
        };
        assert!(
            lease > self.last_lease,
            "outcome: lease {lease} came before"
        );
        self.last_lease = lease;
        if let Some(held) = job.claims.last() {
            self.tally.count(Seen::LeaseSuperseded);
            assert!(
                held.message == claim.message && held.delivery <= claim.delivery,
                "outcome: job {number} went to a copy of its ticket, or to an older delivery"
            );
        }
        job.claims.push(claim.clone());
        let attempt = &mut self.nodes.get_mut(&job.node).unwrap().attempt;
        let is_last_fix =
            claim.role() == Role::Implementer && std::mem::take(&mut attempt.needs_fresh_agent);
        let is_fresh = self.conversations.insert(claim.conversation.clone());
        assert!(
            is_fresh
                || !is_last_fix && matches!(claim.role(), Role::Implementer | Role::Unspecified),
            "approvals: job {number} has no fresh agent"
        );
    }

    fn end(&mut self, deed: &Deed, ended: &pb::JobEnded) {
        let number = ended.job;
        self.tally.count_if(Seen::JobCalledOff, ended.cancelled);
        let by_a_timer = deed.actor == SCHEDULER && ended.setback.is_some();
        self.tally.count_if(Seen::TakenFromDeadHost, by_a_timer);
        let Some(job) = self.jobs.remove(&number) else {
            panic!("outcome: job {number} ended twice");
        };
        // An errand is tried once, so it uses none of its run's retries.
        if !job.is_errand {
            self.count_crashes(deed.id, ended);
        }
        if let Ok(reporter) = ended.transcript_blob.parse::<u32>() {
            let newest = job.claims.last().map_or(0, |claim| claim.lease);
            assert!(
                reporter == newest,
                "outcome: lease {reporter} reported on job {number}, which lease {newest} holds"
            );
        }
    }

    pub(super) fn check_open_jobs(&self) {
        for job in self.jobs.values().filter(|job| !job.is_errand) {
            let (id, node) = (&job.node, &self.nodes[&job.node]);
            assert!(
                node.outcome.is_none(),
                "outcome: {id} is closed, with a job"
            );
            assert!(
                node.blockers.iter().all(|blocker| self.is_done(blocker)),
                "order: {id} has a job while it is blocked"
            );
        }
    }
}
