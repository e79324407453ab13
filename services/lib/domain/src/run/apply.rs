//! Events of a whole run.

use std::sync::Arc;

use subcrew_proto::{self as pb, Status, event::Kind};

use crate::{
    Board,
    board::{Activity, BaseCheck, Flow, Run, Step, given},
    ids::{NodeId, Sha},
};

pub fn start(board: &mut Board, id: NodeId, started: &pb::RunStarted) -> Option<()> {
    let config = started.config.as_ref()?;
    let base = Sha::parse(&started.base).ok()?;
    let limits = config.limits?;
    let run = Run {
        id,
        started: Arc::new(started.clone()),
        has_check: !config.check.is_empty(),
        limits,
        head: base.clone(),
        base,
        step: match started.base_branch.is_empty() && started.inherited_head.is_empty() {
            true => first_step(started),
            false => Step::Locate,
        },
        may_research: !started.goal.is_empty(),
        budget_usd: limits.spend_usd,
        granted_usd: 0.0,
        ..Run::default()
    };
    board.runs.insert(id, Arc::new(run));
    board.active.insert(id);
    board.edit(id, |root| {
        (root.flow, root.activity) = (Flow::Root, Activity::Free);
        (root.status, root.outcome) = (Status::InProgress, None);
    })?;
    crate::graph::apply::edges::join_run(board, id, id)
}

fn first_step(started: &pb::RunStarted) -> Step {
    match started.parallelize || started.plan_only || !started.goal.is_empty() {
        true => Step::Planning,
        false => Step::ReadPlan,
    }
}

pub fn progress(board: &mut Board, id: NodeId, event: &Kind) -> Option<()> {
    let (id, step) = board.change(id, |node, run| {
        match event {
            Kind::PlanRead(plan) => {
                run.plan = Arc::new(plan.clone());
                run.step = Step::ShowPlan;
            }
            Kind::PlanReturned(_) => (run.step, run.final_review) = (Step::Planning, None),
            Kind::ReportDelivered(_) | Kind::ErrandEnded(_) => {}
            Kind::CheckRepeated(repeated) => run.first_failure.clone_from(&repeated.result),
            Kind::CheckFinished(finished) => {
                run.first_failure = None;
                // Before the run is located, it is the check of a head that was handed over.
                if run.step != Step::Locate {
                    run.base_check = match finished.result.clone().filter(|check| !check.passed) {
                        Some(red) => BaseCheck::Red(Arc::new(red)),
                        None => BaseCheck::Green,
                    };
                }
            }
            Kind::BaseCheckAbandoned(_) => {
                run.base_check = BaseCheck::Abandoned;
                node.setbacks = Default::default();
            }
            Kind::RunLocated(located) => {
                run.first_failure = None;
                run.base = Sha::parse(&located.base).ok()?;
                run.head = Sha::parse(&located.head).ok()?;
                run.head_tree = Sha::parse(&located.tree).ok();
                run.passed
                    .extend(run.head_tree.clone().zip(located.check.clone()));
                run.step = first_step(&run.started);
            }
            Kind::PhaseEnded(ended) => run.summary.clone_from(&ended.summary),
            Kind::RunWarned(warned) => drop(run.warnings.insert(warned.warning.clone())),
            Kind::SandboxBlocked(blocked) => drop(run.blocked.insert(id, blocked.clone())),
            Kind::RunPaused(paused) => run.paused = Some(paused.reason.clone()),
            Kind::RunResumed(_) => run.paused = None,
            Kind::HostsAllowed(allowed) => match allowed.by_person {
                true => run.allowed_hosts.extend(allowed.hosts.iter().cloned()),
                false => run.project_hosts.extend(allowed.hosts.iter().cloned()),
            },
            Kind::RunFinished(finished) => {
                run.disposal = finished.disposal();
                if !finished.commit.is_empty() {
                    run.delivered = Some((finished.commit.clone(), run.head.to_string()));
                }
                if run.disposal == pb::Disposal::Discard {
                    run.published = None;
                }
            }
            Kind::PlanAccepted(_) => {
                run.accepted = true;
                run.step = Step::Work;
            }
            Kind::RunEnding(ending) => {
                run.step = Step::Ending(ending.state());
                run.paused = None;
                node.activity = Activity::Free;
            }
            Kind::BranchPublished(published) => {
                run.published = Some(Sha::parse(&published.head).ok()?)
            }
            Kind::RunStateChanged(changed) => {
                run.state = changed.state();
                run.waits_on = given(&changed.reason);
                if run.state.has_ended() {
                    run.step = Step::Ended;
                }
            }
            Kind::BaseSynced(synced) => {
                (run.head == synced.previous_head).then_some(())?;
                let head = Sha::parse(&synced.commit).ok()?;
                // No agent has written anything, so an approval holds on.
                if let Some((approved, _)) = run.approved.as_mut().filter(|it| it.0 == run.head) {
                    approved.clone_from(&head);
                }
                (run.head, run.head_tree) = (head, Sha::parse(&synced.tree).ok());
                run.passed
                    .extend(run.head_tree.clone().zip(synced.check.clone()));
                node.merge = (run.head != synced.previous_head).then(|| run.head.clone());
                move_base(run, &synced.base)?;
            }
            Kind::RunReopened(_) => (run.step, run.disposal) = (Step::Work, Default::default()),
            _ => return None,
        }
        Some((run.id, run.step))
    })?;
    match step {
        Step::Ended => board.active.remove(&id),
        _ => board.active.insert(id),
    };
    Some(())
}

pub fn move_base(run: &mut Run, base: &str) -> Option<()> {
    if run.base.as_str() != base {
        run.base = Sha::parse(base).ok()?;
        (run.base_check, run.first_failure) = (BaseCheck::Due, None);
    }
    Some(())
}
