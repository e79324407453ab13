//! The project's check of a task's commit. One failure decides nothing, since it may be a flake.

use subcrew_proto::{self as pb, FixCause, StuckCause, event::Kind};

use crate::{
    draft::{Decided, Draft},
    ids::NodeId,
    job::{assignment, report::unusable},
    task::evidence,
    wording,
};

/// Whether `latest` decides about a tree on which the check has had the `earlier` results.
///
/// A tree is red once it has failed twice, and green once it has passed as often as it has failed. So
/// a check that mostly fails gains little from being run again.
fn decides(earlier: &[pb::CheckResult], latest: &pb::CheckResult) -> bool {
    let failures = earlier.iter().filter(|result| !result.passed).count();
    match latest.passed {
        true => earlier.len() - failures + 1 >= failures,
        false => failures > 0,
    }
}

impl Draft {
    pub fn on_check_report(&mut self, id: NodeId, mut result: pb::CheckResult) -> Decided {
        let (node, run) = (self.node(id), self.run_of(id));
        evidence::complete(&node, &run, &mut result);
        if id == run.id {
            return self.on_base_check_report(id, result);
        }
        let task = node.task().ok_or(unusable("the task has not started"))?;
        let commit = assignment::commit(&node, &run).to_string();
        if self.check_again(id, &commit, &task.check_results, &result)? {
            return Ok(());
        }
        self.finish_check(id, &commit, &result)?;
        if result.passed {
            return Ok(());
        }
        if run.only_reviews() {
            return self.end_branch_review(id, Some("the check fails"));
        }
        if self.fails_as_the_base_does(id, &result) {
            return self.on_failure_shared_with_base(id, result);
        }
        if task.is_unchanged() && task.refused_by_check && !task.fix_granted {
            let why = "the check keeps failing, and its implementer changed nothing";
            let words = wording::red_check(&node, &run, &result);
            return self.ask_stuck(id, StuckCause::NoChange, why, &words);
        }
        self.fix(id, self.fix_for_check(id, result), None)
    }

    /// Has the check run again unless `latest` decides, and says whether it did. Names a flake.
    pub fn check_again(
        &mut self,
        id: NodeId,
        commit: &str,
        earlier: &[pb::CheckResult],
        latest: &pb::CheckResult,
    ) -> Decided<bool> {
        if decides(earlier, latest) {
            let flakes = earlier
                .iter()
                .filter(|result| latest.passed && !result.passed);
            self.record_flake(id, commit, flakes.cloned().collect())?;
            return Ok(false);
        }
        let repeated = pb::CheckRepeated {
            commit: commit.into(),
            result: Some(latest.clone()),
        };
        self.emit(id, Kind::CheckRepeated(repeated))?;
        // `setup` usually downloads something, and a network needs a moment to come back.
        if latest.in_setup {
            let due_ms = self.now.plus(self.run_of(id).limits.backoff_ms.into()).0;
            self.emit(id, Kind::RetryScheduled(pb::RetryScheduled { due_ms }))?;
        }
        Ok(true)
    }

    pub fn finish_check(&mut self, id: NodeId, commit: &str, result: &pb::CheckResult) -> Decided {
        let finished = pb::CheckFinished {
            commit: commit.into(),
            result: Some(result.clone()),
            reused: false,
        };
        self.emit(id, Kind::CheckFinished(finished))
    }

    /// Records the failures, if there are any, of a tree that has now passed.
    pub fn record_flake(
        &mut self,
        id: NodeId,
        commit: &str,
        failures: Vec<pb::CheckResult>,
    ) -> Decided {
        if failures.is_empty() {
            return Ok(());
        }
        let commit = commit.into();
        self.emit(id, Kind::CheckFlaked(pb::CheckFlaked { commit, failures }))
    }

    pub fn fix_for_check(&self, id: NodeId, result: pb::CheckResult) -> pb::Fix {
        pb::Fix {
            cause: FixCause::RedCheck.into(),
            fails_on_base: self.fails_as_the_base_does(id, &result),
            checks: vec![result],
            ..Default::default()
        }
    }
}
