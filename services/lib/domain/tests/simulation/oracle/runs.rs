//! A run's state is true, only a person undoes a cancel, and a run at rest has ended or waits for a person.

use subcrew_proto::{Disposal, RunState, event::Kind};

use super::{Deed, Oracle};
use crate::tally::Seen::*;

impl Oracle {
    pub(super) fn watch_runs(&mut self, deed: &Deed) {
        let id = deed.id;
        match deed.kind {
            Kind::RunStarted(started) => {
                let (run, config) = (self.run(id), started.config.as_ref().unwrap());
                (run.limits, run.has_check) = (config.limits.unwrap(), !config.check.is_empty());
                run.cap_usd = run.limits.spend_usd;
                (run.head, run.published) = (started.base.clone(), started.base.clone());
                (run.base, run.started) = (started.base.clone(), started.clone());
            }
            Kind::RunPaused(_) => {
                self.tally.count(Paused);
                self.run(id).paused = true;
            }
            Kind::RunResumed(_) => self.run(id).paused = false,
            Kind::RunEnding(ending) => {
                let run = self.run(id);
                let before = run.ending.replace(ending.clone()).unwrap_or_default();
                assert!(
                    before.state() != RunState::Cancelled || ending.state == before.state,
                    "runs: the cancel of {id} was undone"
                );
                run.paused = false;
            }
            Kind::RunReopened(_) => {
                self.tally.count(RunReopened);
                let run = self.run(id);
                assert!(
                    run.state.has_ended()
                        && (run.state != RunState::Cancelled || deed.is_a_persons()),
                    "runs: {id} was reopened from {:?}",
                    run.state
                );
                run.ending = None;
            }
            Kind::JobRequested(request) => assert!(
                self.run(deed.run).ending.is_none() || id == deed.run,
                "runs: job {} came after its run's end",
                request.job
            ),
            Kind::BranchPublished(branch) => self.run(id).published.clone_from(&branch.head),
            Kind::RunFinished(finished) if finished.disposal() == Disposal::Discard => {
                self.run(id).published = self.run(id).base.clone();
            }
            Kind::RunStateChanged(changed) => {
                self.run(id).state = changed.state();
                if changed.state().has_ended() {
                    self.check_end(id);
                }
            }
            _ => {}
        }
    }

    fn check_end(&mut self, id: &str) {
        let run = &self.runs[id];
        let ending = run.ending.clone().unwrap_or_default();
        assert!(
            ending.state() == run.state,
            "runs: {id} ended as it had not said"
        );
        assert!(
            run.published == run.head || ending.reason == "its branch could not be published",
            "runs: {id} ended, and its merges are not published"
        );
        self.tally.count(match run.state {
            RunState::Succeeded => RunSucceeded,
            RunState::Failed => RunFailed,
            _ => RunCancelled,
        });
        if run.state != RunState::Succeeded {
            return;
        }
        let approves = |lens| run.final_approvals.contains(&(lens, run.head.clone()));
        assert!(
            run.head == run.base || approves(0) || (1..=3).all(approves),
            "approvals: {id} succeeded, and no final review approved its head"
        );
        for node in &run.nodes {
            assert!(self.is_done(node), "runs: {id} succeeded without {node}");
        }
    }

    fn asks_a_person(&self, run: &str) -> bool {
        self.asks.keys().any(|ask| self.nodes[ask].run == run)
    }

    pub(super) fn check_states(&self) {
        for (id, run) in &self.runs {
            let (state, asks) = (run.state, self.asks_a_person(id));
            let works = self
                .jobs
                .values()
                .any(|job| job.run == *id && !job.is_errand);
            let is_true = match state {
                RunState::Running => !run.paused,
                RunState::Paused => run.paused,
                RunState::Waiting => asks && !works,
                _ => !asks && !works,
            };
            assert!(
                is_true,
                "runs: {id} is {state:?} (a job: {works}, an ask: {asks})"
            );
        }
    }

    /// No message is on its way, and no scheduler has a timer.
    pub fn check_rest(&self) {
        assert!(!self.runs.is_empty(), "liveness: no run has started");
        if let Some(job) = self.jobs.keys().next() {
            panic!("liveness: job {job} never gets an outcome");
        }
        for (id, run) in &self.runs {
            assert!(
                run.state != RunState::Running,
                "liveness: {id} has not ended, and waits for nobody"
            );
        }
    }
}
