//! Bringing a branch's new commits into a run. A clean merge that passes the check needs no agent.
//! Any other becomes a task, whose reviewers see only what it does to that merge.

use subcrew_proto::{self as pb, FixCause, Origin, Outcome, RunState, StuckCause, event::Kind};

use super::more_work::{check_can_grow, waits_for};
use crate::{
    board::{Activity, Flow, Node, Stage, Step},
    draft::{Decided, Draft, invalid, wrong_state},
    graph::protocol::Kind::Spawn,
    ids::{NodeId, Sha},
    job::{admission::running, report::unusable},
    wording,
};

pub fn sync(draft: &mut Draft, sync: &pb::SyncRun) -> Decided {
    let run = draft.find_run(&sync.run)?;
    draft.sync(run.id, &sync.branch, &sync.onto).map(drop)
}

impl Draft {
    /// An empty `branch` is the run's base branch, and an empty `onto` that branch's tip.
    pub fn sync(&mut self, id: NodeId, branch: &str, onto: &str) -> Decided<NodeId> {
        let run = self.run_of(id);
        check_can_grow(&run)?;
        let branch = match branch {
            "" => run.started.branch(),
            named => named,
        };
        if branch.is_empty() {
            return invalid(format!(
                "run {id} has no base branch; name one with --branch"
            ));
        }
        if branch == run.branch() {
            return invalid(format!("{branch} is the run's own branch; name another"));
        }
        if !onto.is_empty() && Sha::parse(onto).is_err() {
            return invalid("a sync needs a commit's whole SHA");
        }
        self.reopen(id, &[RunState::Succeeded, RunState::Failed])?;
        match self.board.open_sync(&run).map(|it| self.node(it)) {
            Some(old) if old.has_failed() && !self.by_agent => {
                self.withdraw(old.id, "another sync takes its place")
            }
            Some(old) => wrong_state(format!(
                "{} of run {id} is not finished; `subcrew status {id}` shows it",
                wording::name(&old)
            )),
            None => Ok(()),
        }?;
        let sync = self.create_sync(id, branch, onto)?;
        for node in self.board.clone().open_nodes(id).filter(|it| it.is_task()) {
            self.wait_for_sync(node.id)?;
        }
        self.review_later(sync).and(Ok(sync))
    }

    pub fn create_sync(&mut self, run: NodeId, branch: &str, onto: &str) -> Decided<NodeId> {
        let node = pb::NodeCreated {
            sync: Some(pb::Sync {
                branch: branch.into(),
                onto: onto.into(),
                ..Default::default()
            }),
            ..wording::sync(branch)
        };
        self.create(run, Spawn(pb::Flow::Sync), node)
    }

    /// A task that has not started will start from the new base.
    pub fn wait_for_sync(&mut self, id: NodeId) -> Decided {
        match self.board.open_sync(&self.run_of(id)) {
            // By hand, a person may have had the sync wait for this task.
            Some(sync) if self.node(id).is_unstarted() && !waits_for(&self.board, sync, id) => {
                self.block(id, sync)
            }
            _ => Ok(()),
        }
    }

    /// No review is paid for on a head that has yet to pass the check as it is now.
    pub fn check_head_before_reviews(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        if run.step != Step::Work || !run.has_unchecked_head() {
            return Ok(());
        }
        for rank in &run.lists.free {
            if self.node(rank.id).is_review() {
                let sync = match self.board.open_sync(&self.run_of(id)) {
                    Some(sync) => sync,
                    None => self.create_sync(id, "", "")?,
                };
                self.block(rank.id, sync)?;
            }
        }
        Ok(())
    }

    pub fn on_sync_report(&mut self, id: NodeId, report: pb::SyncReport) -> Decided {
        let (node, run) = (self.node(id), self.run_of(id));
        let (Flow::Sync(earlier), Some(sync)) = (&node.flow, &node.spec.sync) else {
            return Err(unusable("no sync is due"));
        };
        let commits = [&report.onto, &report.commit, &report.tree];
        if run.head != report.head || commits.iter().any(|it| Sha::parse(it).is_err()) {
            return Err(unusable("its merge is not built on the run's head"));
        }
        let earlier = earlier.as_ref().filter(|it| it.tree == report.tree);
        let is_red = report.check.as_ref().is_some_and(|check| !check.passed);
        if is_red || !report.conflicts.is_empty() {
            let failed = pb::MergeFailed {
                head: report.head.clone(),
                conflicts: report.conflicts.clone(),
                tree: report.tree.clone(),
                check: report.check.clone(),
                others: 0,
            };
            self.emit(id, Kind::MergeFailed(failed))?;
            // One red check may be a flake, and a task under way may yet change the head.
            let may_pass = is_red && earlier.is_none();
            return match may_pass || running(&self.board, &run).next().is_some() {
                true => Ok(()),
                false => self.make_task_of_sync(&node, &report),
            };
        }
        // A base may be red, and is checked as any base is.
        let is_base = run.head == run.base && report.commit == report.onto;
        let is_checked = report.check.is_some() || run.result_of(&report.tree).is_some();
        let stays = run.head == run.base && run.head == report.commit;
        if run.has_check && !is_checked && !is_base && !stays {
            return Err(unusable("its merge was never checked"));
        }
        let flake = earlier.and_then(|it| it.check.clone());
        self.record_flake(id, &report.commit, Vec::from_iter(flake))?;
        let is_new = report.commit != report.head;
        if is_new {
            self.cancel_base_check(run.id)?;
        }
        let synced = pb::BaseSynced {
            base: if is_new {
                report.onto
            } else {
                run.base.to_string()
            },
            commit: report.commit,
            tree: report.tree,
            previous_head: report.head,
            branch: sync.branch.clone(),
            check: report.check,
        };
        self.emit(id, Kind::BaseSynced(synced))?;
        self.close(id, Outcome::Success, "")?;
        self.see_to_final_review(run.id)?;
        match is_new {
            true => self.pass_on_new_base(run.id),
            false => Ok(()),
        }
    }

    fn make_task_of_sync(&mut self, node: &Node, report: &pb::SyncReport) -> Decided {
        let (run, mut sync) = (
            self.run_of(node.id).id,
            node.spec.sync.clone().unwrap_or_default(),
        );
        let task = wording::sync_task(&sync.branch, report);
        if report.commit != report.head {
            (sync.onto, sync.merge) = (report.onto.clone(), report.commit.clone());
            (sync.head, sync.conflicts) = (report.head.clone(), report.conflicts.clone());
        }
        let task = pb::NodeCreated {
            key: self.free_key(run, "s"),
            origin: Origin::Sync.into(),
            sync: Some(sync),
            ..task
        };
        let task = self.create(run, Spawn(pb::Flow::Code), task)?;
        for &dependent in &node.edges.dependents {
            if !self.node(dependent).is_closed() {
                self.block(dependent, task)?;
            }
        }
        self.withdraw(
            node.id,
            &format!("it goes on as {}", wording::name(&self.node(task))),
        )?;
        self.review_later(task)
    }

    /// The tasks that wait for their implementers' next turn go on from the new head. Those that
    /// were stuck on a red check are given that turn, since the new commits may have mended it.
    pub fn pass_on_new_base(&mut self, run: NodeId) -> Decided {
        let run = self.run_of(run);
        for &id in &run.lists.started {
            let node = self.node(id);
            let Some(task) = node.task().filter(|task| task.by_hand.is_none()) else {
                continue;
            };
            let cause = self.ask_about(id).map(|ask| ask.cause);
            let earlier = task.fix.clone().unwrap_or_default();
            let is_red = match task.stage {
                Stage::Implement => earlier.cause() == FixCause::RedCheck,
                _ => {
                    task.stage.is_check()
                        && (!task.check_results.is_empty() || task.tried_to_fix_base)
                }
            };
            let is_busy = match node.activity {
                Activity::Job(job) => self.board.jobs[&job].claim.is_some(),
                _ => false,
            };
            let waits =
                task.stage == Stage::Implement && task.question.is_none() && !task.expanding;
            if is_busy || !is_red && !waits {
                continue;
            }
            let on_the_check = [
                StuckCause::RedBase,
                StuckCause::RoundLimit,
                StuckCause::NoChange,
            ];
            if cause.is_none_or(|cause| is_red && on_the_check.contains(&cause)) {
                self.cancel_activity(id, "the run has a new base")?;
            }
            let fix = pb::Fix {
                cause: FixCause::Synced.into(),
                fails_on_base: false,
                ..earlier
            };
            self.send_back(id, fix, Some(run.head.to_string()))?;
        }
        Ok(())
    }
}
