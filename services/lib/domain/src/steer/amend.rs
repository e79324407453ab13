//! Taking in a run's plan and configuration as they are now. Only a person does that, so no task can
//! loosen its own check. An amendment lifts no gate.

mod matching;
mod settings;
mod tasks;

use subcrew_proto::{
    self as pb, Disposal, FixCause, Outcome, RunState, TaskChangeKind, event::Kind,
};

use super::more_work::check_steerable;
use crate::{
    board::{Activity, ByHand, Stage, Step},
    draft::{Decided, Draft, wrong_state},
    ids::NodeId,
    run::{finish, start::check_config},
};

pub fn amend(draft: &mut Draft, amend: &pb::AmendRun) -> Decided {
    let run = draft.find_run(&amend.run)?;
    let id = run.id;
    check_steerable(&run)?;
    let is_given_up = run.state == RunState::Cancelled || run.disposal == Disposal::Discard;
    if is_given_up || run.step == Step::Ended && !run.accepted {
        return wrong_state(format!(
            "run {id} has ended for good; start a new one with `subcrew run`"
        ));
    }
    if draft.board.branch_action(id).is_some() {
        return wrong_state(finish::busy(&run));
    }
    let before = draft.clone();
    let mut amended = pb::RunAmended {
        source: amend.source.clone().or(run.started.source.clone()),
        ..Default::default()
    };
    let mut amendment = pb::Amendment::default();
    if let Some(config) = &amend.config {
        amendment.settings = draft.change_config(id, config)?;
    }
    if let Some(plan) = &amend.plan {
        let is_new = amend.plan_blob != run.started.plan_blob;
        let kept;
        (amendment.tasks, kept) = tasks::take_in(draft, id, plan, is_new, amend.revise)?;
        let is_done = |it: &pb::TaskChange| it.kind() == TaskChangeKind::Done;
        if is_new || amend.revise && amendment.tasks.iter().any(is_done) {
            (amended.plan_blob, amended.title) = (amend.plan_blob.clone(), plan.title.clone());
            amended.overview_blob.clone_from(&plan.overview_blob);
            amended.kept = kept.iter().map(NodeId::to_string).collect();
        }
    }
    if amend.dry {
        *draft = before;
        draft.preview = Some(amendment);
        return Ok(());
    }
    if amend.seen.as_ref().is_some_and(|seen| *seen != amendment) {
        return wrong_state(format!(
            "run {id} has changed since you were shown what differs; `subcrew amend {id}` shows it again"
        ));
    }
    if draft.events.is_empty() && amended.plan_blob.is_empty() {
        return Ok(());
    }
    amended.amendment = Some(amendment);
    draft.emit(id, Kind::RunAmended(amended))?;
    draft.show_plan_again(id)
}

impl Draft {
    fn change_config(
        &mut self,
        id: NodeId,
        config: &pb::Config,
    ) -> Decided<Vec<pb::SettingChange>> {
        check_config(config)?;
        let run = self.run_of(id);
        let old = run.started.config.clone().unwrap_or_default();
        let changes = settings::changes(&old, config);
        if changes.is_empty() {
            return Ok(changes);
        }
        let commands = |it: &pb::Config| {
            let workspace = it.workspace.clone().unwrap_or_default();
            (it.check.clone(), workspace.setup, workspace.directory)
        };
        let new_check = commands(&old) != commands(config);
        let may_mend = new_check || settings::of_worktrees(&old) != settings::of_worktrees(config);
        let changed = pb::ConfigChanged {
            config: Some(config.clone()),
            new_check,
        };
        self.cancel_base_check(id)?;
        if run.step == Step::Locate {
            self.cancel_activity(id, "the configuration has changed")?;
        }
        self.emit(id, Kind::ConfigChanged(changed))?;
        if let Some(ask) = run.budget_ask.filter(|_| old.limits != config.limits) {
            self.close(ask, Outcome::Skipped, "the limits have changed")?;
        }
        if new_check && run.step == Step::Work {
            self.restart_final_review(id)?;
            let board = self.board.clone();
            self.cancel_jobs(id, |job| !board.node(job.node).is_task() && job.node != id)?;
        }
        let is_on_offer = run.state == RunState::Succeeded && run.disposal != Disposal::Merge;
        if new_check && is_on_offer && self.run_of(id).has_unchecked_head() {
            self.reopen(id, &[RunState::Succeeded])?;
            let sync = self.create_sync(id, "", "")?;
            self.review_later(sync)?;
        }
        let voids_all = new_check || old.gates != config.gates;
        for &task in &run.lists.started {
            self.look_again(task, voids_all, may_mend)?;
        }
        Ok(changes)
    }

    /// Has a task's work go through the check and the reviews again, with no implementer's turn: any
    /// that is on its way if `all`, and any that has failed its check if `red`.
    fn look_again(&mut self, id: NodeId, all: bool, red: bool) -> Decided {
        let node = self.node(id);
        let Some(task) = node.task() else {
            return Ok(());
        };
        if let (Some(ByHand::HandedIn { .. }), Activity::Job(_)) = (&task.by_hand, node.activity) {
            return self.cancel_activity(id, "");
        }
        let is_red = task.fix.as_ref().map(pb::Fix::cause) == Some(FixCause::RedCheck)
            && task.is_unchanged()
            && task.interrupted.is_empty();
        let is_due = match task.stage {
            _ if task.by_hand.is_some() || task.has_news() => false,
            Stage::Implement => red && is_red && task.question.is_none() && !task.expanding,
            _ => all || red && task.stage.is_check(),
        };
        match task.work().filter(|_| is_due) {
            Some(work) => {
                self.cancel_activity(id, "the configuration has changed")?;
                self.hand_in(id, &work.commit, String::new())
            }
            None => Ok(()),
        }
    }

    /// A person who has yet to approve the plan must see it as it now is.
    fn show_plan_again(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        if run.step != Step::ShowPlan {
            return Ok(());
        }
        self.cancel_activity(id, "its plan was amended")?;
        match run.has_check && self.board.writes_code(id) {
            // The ask follows the check of the base.
            true => Ok(()),
            false => self.ask_about_plan(id, None),
        }
    }
}
