//! Events of a whole run.

use std::sync::Arc;

use subcrew_proto::{self as pb, RunState, event::Kind};

use crate::{
    Board,
    board::{Activity, Run, Step},
    ids::{NodeId, Sha},
};

pub fn start(board: &mut Board, id: NodeId, started: &pb::RunStarted) -> Option<()> {
    let config = started.config.as_ref()?;
    let base = Sha::parse(&started.base)?;
    let run = Run {
        id,
        started: Arc::new(started.clone()),
        check: !config.check.is_empty(),
        limits: config.limits?,
        head: base.clone(),
        base,
        head_tree: None,
        published: None,
        step: Step::ReadPlan,
        state: RunState::Unspecified,
        plan: Arc::default(),
        accepted: None,
        passed: Default::default(),
        notes: Default::default(),
        rulings: Default::default(),
        lists: Default::default(),
    };
    board.runs.insert(id, Arc::new(run));
    board.active.insert(id);
    super::node::free(board, id)
}

pub fn progress(board: &mut Board, id: NodeId, event: &Kind) -> Option<()> {
    let step = board.change(id, |root, run| {
        match event {
            Kind::PlanRead(plan) => {
                run.plan = Arc::new(plan.clone());
                run.step = Step::ShowPlan;
            }
            Kind::PlanAccepted(accepted) => {
                run.accepted = Some(*accepted);
                run.step = Step::Work;
            }
            Kind::RunEnding(ending) => {
                run.step = Step::Ending(ending.state());
                root.activity = Activity::Free;
            }
            Kind::BranchPublished(published) => run.published = Some(Sha::parse(&published.head)?),
            Kind::RunStateChanged(changed) => {
                run.state = changed.state();
                if let RunState::Succeeded | RunState::Failed | RunState::Cancelled = run.state {
                    run.step = Step::Ended;
                }
            }
            Kind::RunReopened(_) => run.step = Step::Work,
            _ => return None,
        }
        Some(run.step)
    })?;
    match step {
        Step::Ended => board.active.remove(&id),
        _ => board.active.insert(id),
    };
    Some(())
}
