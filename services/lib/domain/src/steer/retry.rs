//! Retrying and skipping a node of a run.

use subcrew_proto::{self as pb, Effect, Outcome, RunState, Settlement, Word, event::Kind};

use crate::{
    ask::settle,
    board::{Activity, Flow, Node},
    draft::{Decided, Draft, invalid, wrong_state},
    wording::name,
};

/// A node that is held up by setbacks tries its job again now. One that has failed, or waits for a
/// person for another cause, starts afresh from the run's head.
pub fn retry(draft: &mut Draft, retry: &pb::RetryNode) -> Decided {
    let node = draft.find_in_run(&retry.node)?;
    let name = name(&node);
    let asking = match node.activity {
        Activity::BackingOff(_) => return draft.emit(node.id, Kind::RetryDue(pb::RetryDue {})),
        Activity::Asking(id) => draft.node(id).ask().cloned().map(|ask| (id, ask)),
        _ => None,
    };
    match asking.map(|(id, ask)| (id, ask.offers().effect(Settlement::Approve))) {
        Some((id, Some(Effect::RepeatJob | Effect::AllowResearch))) => {
            return settle::record(draft, id, Settlement::Approve, "");
        }
        Some((id, effect)) if effect == Some(Effect::LiftGate) || node.flow == Flow::Root => {
            return wrong_state(format!("{name} waits for a decision: settle its ask {id}"));
        }
        None if !node.has_failed() => {
            return wrong_state(format!("{name} has neither failed nor is it held up"));
        }
        _ => {}
    }
    let run = draft.run_of(node.id);
    if node.flow == Flow::Root && !run.lists.failed.is_empty() {
        let failed: Vec<_> = run.lists.failed.iter().map(ToString::to_string).collect();
        return wrong_state(format!(
            "retry or skip the nodes that failed: {}",
            failed.join(", ")
        ));
    }
    reopen_run(draft, &node)?;
    if node.flow == Flow::Root {
        return Ok(());
    }
    draft.cancel_activity(node.id, "its node was retried")?;
    draft.emit(node.id, Kind::NodeReopened(pb::NodeReopened {}))
}

pub fn skip(draft: &mut Draft, id: &str) -> Decided {
    let node = draft.find_in_run(id)?;
    let name = name(&node);
    let is_the_runs_ask = node.asks_about().is_some();
    let only_reviews = draft.run_of(node.id).only_reviews();
    if is_the_runs_ask || only_reviews || matches!(node.flow, Flow::Root | Flow::Review(_)) {
        return invalid(format!("{name} cannot be skipped: only a task can"));
    }
    if let Some(outcome) = node.outcome.filter(|_| !node.has_failed()) {
        return wrong_state(format!("{name} is already closed: {}", outcome.word()));
    }
    reopen_run(draft, &node)?;
    // What came after this task still comes after the tasks before it.
    let before = node
        .edges
        .waits_for
        .iter()
        .filter(|&&id| node.activity != Activity::Asking(id));
    for &blocker in before {
        for &dependent in &node.edges.dependents {
            if !draft.node(dependent).is_closed() {
                draft.block(dependent, blocker)?;
            }
        }
    }
    draft.close(node.id, Outcome::Skipped, "a person skipped it")
}

/// Lets a run that has failed go on.
fn reopen_run(draft: &mut Draft, node: &Node) -> Decided {
    draft.reopen(draft.run_of(node.id).id, &[RunState::Failed])
}
