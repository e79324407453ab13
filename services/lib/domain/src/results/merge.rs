//! Merging and publishing. The log, not a ref, says where a run's head is.

use subcrew_proto::{self as pb, FixCause, Outcome, event::Kind};

use super::senseless;
use crate::{
    assignment,
    draft::{Decided, Draft},
    ids::NodeId,
};

/// One red merge may be a flaky test.
const RED_MERGES: usize = 2;

impl Draft {
    pub fn take_merge(&mut self, id: NodeId, report: pb::MergeReport) -> Decided {
        let run = self.run_of(id);
        if run.head != report.head {
            return Err(senseless("its merge is not built on the run's head"));
        }
        let red = report.check.as_ref().is_some_and(|check| !check.passed);
        if red || !report.conflicts.is_empty() {
            return self.take_failed_merge(id, report);
        }
        if run.check && report.check.is_none() && run.result_of(&report.tree).is_none() {
            return Err(senseless("its merge was never checked"));
        }
        let accepted = pb::MergeAccepted {
            commit: report.commit,
            tree: report.tree,
            previous_head: report.head,
            reviewed: assignment::commit(&self.node(id), &run).to_string(),
            check: report.check,
        };
        self.emit(id, Kind::MergeAccepted(accepted))?;
        self.close(id, Outcome::Success, "")
    }

    fn take_failed_merge(&mut self, id: NodeId, report: pb::MergeReport) -> Decided {
        let failed = pb::MergeFailed {
            head: report.head.clone(),
            conflicts: report.conflicts.clone(),
            tree: report.tree,
            check: report.check,
        };
        self.emit(id, Kind::MergeFailed(failed))?;
        let node = self.node(id);
        let red = node.task().map_or(&[][..], |task| &task.red_merges);
        let cause = match report.conflicts.is_empty() {
            true if red.len() < RED_MERGES => return Ok(()),
            true => FixCause::RedMerge,
            false => FixCause::Conflict,
        };
        let fix = pb::Fix {
            cause: cause.into(),
            checks: red.iter().filter_map(|merge| merge.check.clone()).collect(),
            files: report.conflicts,
            ..Default::default()
        };
        self.fix(id, fix, Some(report.head))
    }

    pub fn take_publication(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        let published = pb::BranchPublished {
            branch: run.branch(),
            head: run.head.to_string(),
        };
        self.emit(id, Kind::BranchPublished(published))
    }
}
