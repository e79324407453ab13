//! Merging a task, and publishing the run's branch. The log, not a ref, says where a run's head is.

use subcrew_proto::{self as pb, FixCause, Outcome, event::Kind, merge_report::Follower};

use crate::{
    draft::{Decided, Draft},
    ids::NodeId,
    job::{assignment, report::unusable},
    task::merge_queue,
};

/// One red merge may be a flaky test.
const RED_MERGES: usize = 2;

impl Draft {
    pub fn on_merge_report(&mut self, id: NodeId, report: pb::MergeReport) -> Decided {
        let run = self.run_of(id);
        if run.head != report.head {
            return Err(unusable("its merge is not built on the run's head"));
        }
        let own = Follower {
            node: id.to_string(),
            reviewed: assignment::commit(&self.node(id), &run).to_string(),
            commit: report.commit.clone(),
            tree: report.tree.clone(),
        };
        let mut merges = vec![(id, &own)];
        for merge in &report.followers {
            let node = self.find(&merge.node)?;
            let waits = node.run == Some(run.id) && merge_queue::can_follow(&node);
            if !waits || *assignment::commit(&node, &run) != merge.reviewed {
                // It was skipped or started afresh meanwhile, so the others are built again without it.
                return Ok(());
            }
            merges.push((node.id, merge));
        }
        let last = report.followers.last().unwrap_or(&own);
        let red = report.check.as_ref().is_some_and(|check| !check.passed);
        if red || !report.conflicts.is_empty() {
            let failed = pb::MergeFailed {
                head: report.head.clone(),
                conflicts: report.conflicts.clone(),
                tree: last.tree.clone(),
                check: report.check.clone(),
                others: report.followers.len() as u32,
            };
            if failed.others == 0 {
                return self.on_failed_merge(id, failed);
            }
            let mut nodes = merges.into_iter().map(|(id, _)| id);
            return nodes.try_for_each(|id| self.emit(id, Kind::MergeFailed(failed.clone())));
        }
        if run.has_check && report.check.is_none() && run.result_of(&last.tree).is_none() {
            return Err(unusable("its merge was never checked"));
        }
        let failed_before = merges.iter().find_map(|&(id, _)| {
            let red = self.board.node(id).task()?.last_red_merge.as_ref()?;
            red.check.clone().filter(|_| red.tree == last.tree)
        });
        self.record_flake(id, &last.commit, Vec::from_iter(failed_before))?;
        for (id, merge) in merges {
            let base = self.node(id).pending_merge().map(|sync| sync.onto.clone());
            let mut accepted = pb::MergeAccepted {
                base: base.unwrap_or_default(),
                commit: merge.commit.clone(),
                tree: merge.tree.clone(),
                previous_head: self.run_of(id).head.to_string(),
                reviewed: merge.reviewed.clone(),
                ..Default::default()
            };
            match merge.node == last.node {
                true => accepted.check.clone_from(&report.check),
                false => accepted.checked_with.clone_from(&last.commit),
            }
            self.emit(id, Kind::MergeAccepted(accepted))?;
            self.close(id, Outcome::Success, "")?;
        }
        self.stop_waiting_for_base(run.id)?;
        match self.run_of(id).base == run.base {
            true => Ok(()),
            false => self.pass_on_new_base(run.id),
        }
    }

    fn on_failed_merge(&mut self, id: NodeId, failed: pb::MergeFailed) -> Decided {
        self.emit(id, Kind::MergeFailed(failed.clone()))?;
        let node = self.node(id);
        let red = node.task().map_or(&[][..], |task| &task.red_merges);
        let cause = match failed.conflicts.is_empty() {
            true if red.len() < RED_MERGES => return Ok(()),
            true => FixCause::RedMerge,
            false => FixCause::Conflict,
        };
        let fix = pb::Fix {
            cause: cause.into(),
            checks: red.iter().filter_map(|merge| merge.check.clone()).collect(),
            files: failed.conflicts,
            ..Default::default()
        };
        self.fix(id, fix, Some(failed.head))
    }

    pub fn on_publish_report(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        let published = pb::BranchPublished {
            branch: run.branch(),
            head: run.head.to_string(),
        };
        self.emit(id, Kind::BranchPublished(published))
    }
}
