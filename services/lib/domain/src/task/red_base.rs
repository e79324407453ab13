//! The check of a run's base, and the tasks that fail as the base does. That failure is not theirs, so
//! it costs a task one fix at most.

use regex::regex;
use subcrew_analysis::check_output::{self, Cause};
use subcrew_proto::{self as pb, FixCause, StuckCause};

use crate::{
    board::{Activity, Node, Step},
    draft::{Decided, Draft},
    ids::NodeId,
    task::fix,
    wording,
};

/// The failure names one of the task's files, or its title speaks of mending the check.
fn may_be_meant_to_fix(node: &Node, failure: &pb::CheckResult) -> bool {
    let mends = regex!(
        r"(?i)\b(fix|mend|repair|restore|make|get)\b.*\b(tests?|suite|check|build|ci|base)\b"
    );
    check_output::names_any(failure, &node.spec.files) || mends.is_match(&node.spec.title)
}

impl Draft {
    pub fn on_base_check_report(&mut self, id: NodeId, result: pb::CheckResult) -> Decided {
        let run = self.run_of(id);
        let base = run.base.to_string();
        if self.check_again(id, &base, run.first_failure.as_slice(), &result)? {
            return Ok(());
        }
        self.finish_check(id, &base, &result)?;
        match run.step {
            Step::ShowPlan => self.ask_about_plan(id, Some(&result)),
            _ => Ok(()),
        }
    }

    /// Never so where the base is red only because the project does not exist yet: making it is the
    /// tasks' ordinary work.
    pub fn fails_as_the_base_does(&self, id: NodeId, result: &pb::CheckResult) -> bool {
        let (node, run) = (self.node(id), self.run_of(id));
        let starts_there = node.task().is_some_and(|task| task.base == run.base);
        run.red_base().is_some_and(|base| {
            starts_there
                && check_output::fails_alike(base, result)
                && Cause::of(base, run.check_command(), &node.spec.files) != Cause::NothingYet
        })
    }

    pub fn on_failure_shared_with_base(&mut self, id: NodeId, result: pb::CheckResult) -> Decided {
        let (node, run) = (self.node(id), self.run_of(id));
        // Every head has passed the check.
        if run.head != run.base {
            let fix = fix::new(FixCause::MendedBase);
            return self.fix(id, fix, Some(run.head.to_string()));
        }
        let has_tried = |node: &Node| node.task().is_some_and(|task| task.tried_to_fix_base);
        let anyone_has_tried = self.board.each(&run.lists.started).any(has_tried);
        let is_concerned = may_be_meant_to_fix(&node, &result);
        let is_granted = node.task().is_some_and(|task| task.fix_granted);
        if is_granted || !anyone_has_tried || is_concerned && !has_tried(&node) {
            return self.fix(id, self.fix_for_check(id, result), None);
        }
        let why = "the check fails in the same way on the base commit, without its change";
        let words = wording::red_check(&node, &run, &result);
        self.ask_stuck(id, StuckCause::RedBase, why, &words)
    }

    pub fn cancel_base_check(&mut self, run: NodeId) -> Decided {
        match (self.run_of(run).step, self.node(run).activity) {
            (Step::Work, Activity::Job(_)) => self.cancel_activity(run, ""),
            _ => Ok(()),
        }
    }

    /// A task has come through the check, so the base keeps nobody waiting any more. The tasks that
    /// were stuck on it are checked again.
    pub fn stop_waiting_for_base(&mut self, run: NodeId) -> Decided {
        let run = self.run_of(run);
        if run.head != run.base {
            self.cancel_base_check(run.id)?;
        }
        for &id in run.lists.asks.iter().filter(|_| run.red_base().is_some()) {
            let ask = self.node(id).ask().cloned();
            let on_the_base = ask.filter(|ask| ask.cause == StuckCause::RedBase);
            if let Some(about) = on_the_base.and_then(|ask| ask.about) {
                self.cancel_activity(about, "the check has passed for another task")?;
            }
        }
        Ok(())
    }
}
