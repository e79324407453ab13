//! Starting and cancelling a run.

use subcrew_proto::{self as pb, RefusalCode, RunState, Word, event::Kind};

use crate::{
    board::{Flow, Step},
    draft::{Decided, Draft, NodeKind, refusal},
    ids::{NodeId, Sha},
};

pub fn start(draft: &mut Draft, start: &pb::StartRun) -> Decided {
    let invalid = |message| refusal(RefusalCode::Invalid, message);
    let id = NodeId::parse(&start.run).ok_or(invalid("a run's id is sc- and 8 hex digits"))?;
    Sha::parse(&start.base).ok_or(invalid("the base must be a commit's whole SHA"))?;
    let limits = start.config.as_ref().and_then(|config| config.limits);
    if limits.is_none_or(|limits| limits.agents == 0) {
        return Err(invalid("the configuration must allow at least one agent"));
    }
    if start.remote.is_empty() || start.plan_blob.is_empty() {
        return Err(invalid("a run needs a remote and a plan"));
    }
    let mut unfinished = draft.board.active.iter().map(|id| &draft.board.runs[id]);
    if let Some(run) = unfinished.find(|run| {
        run.started.plan_blob == start.plan_blob && run.step != Step::Ending(RunState::Cancelled)
    }) {
        let message = format!("this plan has the unfinished run {}", run.id);
        return Err(pb::Refusal {
            run: run.id.to_string(),
            ..refusal(RefusalCode::UnfinishedRun, message)
        });
    }
    if draft.board.nodes.contains_key(&id) {
        return Err(invalid("the run's id is taken; start it again"));
    }
    let root = pb::NodeCreated {
        title: start.title.clone(),
        ..Default::default()
    };
    draft.create(id, NodeKind::Root, root)?;
    let started = pb::RunStarted {
        remote: start.remote.clone(),
        base: start.base.clone(),
        config: start.config.clone(),
        plan_blob: start.plan_blob.clone(),
        accept_plan: start.accept_plan,
    };
    draft.emit(id, Kind::RunStarted(started))
}

pub fn cancel(draft: &mut Draft, cancel: &pb::CancelRun) -> Decided {
    let root = draft.find(&cancel.run)?;
    if root.flow != Flow::Root {
        let message = format!("{} is not a run; its run is {}", root.id, root.run);
        return Err(refusal(RefusalCode::Invalid, message));
    }
    let run = draft.run_of(root.id);
    match (run.step, run.state) {
        (Step::Ending(RunState::Cancelled), _) | (_, RunState::Cancelled) => Ok(()),
        (Step::Ended, state) => {
            let message = format!("run {} has already {}", run.id, state.word());
            Err(refusal(RefusalCode::WrongState, message))
        }
        _ => draft.cancel_run(run.id, "it was cancelled"),
    }
}
