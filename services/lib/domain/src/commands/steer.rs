//! Retrying and skipping a node.

use subcrew_proto::{
    self as pb, AskKind, Outcome, RefusalCode, RunState, Settlement, StuckCause, Word, event::Kind,
};

use super::settle;
use crate::{
    board::{Activity, Flow, Node, Step},
    draft::{Decided, Draft, refusal},
    wording::name,
};

fn wrong_state(message: String) -> Decided {
    Err(refusal(RefusalCode::WrongState, message))
}

/// A node that is held up by setbacks tries its job again now. One that has failed, or waits for a
/// person for another cause, starts afresh from the run's head.
pub fn retry(draft: &mut Draft, retry: &pb::RetryNode) -> Decided {
    let node = draft.find(&retry.node)?;
    let asking = match node.activity {
        Activity::BackingOff(_) => return draft.emit(node.id, Kind::RetryDue(pb::RetryDue {})),
        Activity::Asking(id) => draft.node(id).ask().cloned().map(|ask| (id, ask)),
        _ => None,
    };
    match asking {
        Some((id, ask)) if matches!(ask.cause, StuckCause::Setbacks | StuckCause::NoVerdict) => {
            return settle::record(draft, id, Settlement::Approve, "");
        }
        Some((id, ask)) if matches!(ask.kind, AskKind::Plan | AskKind::Gate) => {
            let name = name(&node);
            return wrong_state(format!("{name} has not started: approve or deny {id}"));
        }
        Some(_) => {}
        None if node.outcome == Some(Outcome::Failure) => {}
        None => {
            let name = name(&node);
            return wrong_state(format!("{name} has neither failed nor is it held up"));
        }
    }
    let run = draft.run_of(node.id);
    if node.flow == Flow::Root && !run.lists.failed.is_empty() {
        let failed: Vec<_> = run.lists.failed.iter().map(ToString::to_string).collect();
        let failed = failed.join(", ");
        return wrong_state(format!("retry or skip the nodes that failed: {failed}"));
    }
    reopen_run(draft, &node)?;
    if node.flow == Flow::Root {
        return Ok(());
    }
    draft.call_off(node.id, "its node was retried")?;
    draft.emit(node.id, Kind::NodeReopened(pb::NodeReopened {}))?;
    draft.ready_if_released(node.id)
}

pub fn skip(draft: &mut Draft, skip: &pb::SkipNode) -> Decided {
    let node = draft.find(&skip.node)?;
    if !matches!(node.flow, Flow::Code(_)) {
        let message = format!("{} cannot be skipped: only a task can", name(&node));
        return Err(refusal(RefusalCode::Invalid, message));
    }
    if let Some(outcome) = node.outcome.filter(|_| node.releases()) {
        let (name, outcome) = (name(&node), outcome.word());
        return wrong_state(format!("{name} is already closed: {outcome}"));
    }
    reopen_run(draft, &node)?;
    // What came after this task still comes after the tasks before it.
    for &dependent in &node.dependents {
        for &blocker in &node.waits_for {
            let waiting = draft.node(dependent);
            if waiting.outcome.is_none() && !waiting.waits_for.contains(&blocker) {
                draft.block(dependent, blocker)?;
            }
        }
    }
    draft.close_and_release(node.id, Outcome::Skipped, "a person skipped it")
}

/// Lets a run that has failed go on. Any other end is final.
fn reopen_run(draft: &mut Draft, node: &Node) -> Decided {
    let run = draft.run_of(node.id);
    let next = "start a new one with `subcrew run`";
    match (run.step, run.state) {
        (Step::Ending(_), _) => wrong_state(format!(
            "run {} is ending; `subcrew wait` returns when it has",
            run.id
        )),
        (Step::Ended, RunState::Failed) if run.accepted.is_some() => {
            draft.emit(run.id, Kind::RunReopened(pb::RunReopened {}))?;
            draft.emit(run.id, Kind::NodeReopened(pb::NodeReopened {}))
        }
        (Step::Ended, state) => {
            let state = state.word();
            wrong_state(format!("run {} has ended ({state}); {next}", run.id))
        }
        _ => Ok(()),
    }
}
