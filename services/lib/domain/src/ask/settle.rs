//! Approving, answering and denying an ask. [`pb::Offers`] says which effect each has.

use subcrew_proto::{
    self as pb, AskKind, Effect, Outcome, Settlement, StuckCause, Word, event::Kind,
};

use crate::{
    board::{Flow, Node},
    draft::{Decided, Draft, invalid, wrong_state},
    ids::NodeId,
};

pub fn settle(draft: &mut Draft, settle: &pb::SettleAsk) -> Decided {
    let (node, text) = (draft.find(&settle.ask)?, &settle.text);
    settle_with(draft, &node, settle.settlement(), text, !settle.unseen)
}

/// `seen`: the person was shown what they settle.
pub fn settle_with(
    draft: &mut Draft,
    node: &Node,
    how: Settlement,
    text: &str,
    seen: bool,
) -> Decided {
    let id = node.id;
    let Some(ask) = node.ask() else {
        return invalid(format!(
            "{id} is not an ask of a run; `subcrew status` lists them"
        ));
    };
    if node.is_closed() {
        return wrong_state(format!("the ask {id} is no longer open"));
    }
    let text = text.trim();
    if how == Settlement::Answer && text.is_empty() {
        return invalid("the answer is empty");
    }
    let Some(effect) = ask.offers().effect(how) else {
        let ways = Vec::from_iter(ask.offers().settlements().map(Word::word)).join(" or ");
        return invalid(format!("{id} is a {} ask: {ways} it", ask.kind.word()));
    };
    // As it is before the ask closes. An ask made by hand is about no other node.
    let waiting = draft.node(ask.about.unwrap_or(id));
    let about = waiting.id;
    record(draft, id, how, text)?;
    if how == Settlement::Approve {
        draft.allow_hosts(about, ask.hosts.clone(), true)?;
    }
    match effect {
        Effect::AcceptPlan => draft.accept_plan(about, seen),
        Effect::ReturnPlan => draft.return_plan(about),
        Effect::CancelRun if ask.kind == AskKind::Budget => {
            draft.cancel_run(about, "it reached its spend cap")
        }
        Effect::CancelRun => {
            draft.cancel_run(about, &format!("its {} was denied", ask.kind.word()))
        }
        Effect::LiftGate => draft.lift_gate(about, &waiting.gates.open),
        Effect::RequestChanges | Effect::FailNode if text.is_empty() => {
            draft.fail(about, "its ask was denied")
        }
        Effect::RequestChanges => draft.request_changes(about, text),
        Effect::FailNode => draft.fail(about, &format!("its ask was denied: {text}")),
        Effect::AllowLargeFiles => draft.allow_large(about),
        Effect::AnotherRound => another_round(draft, &waiting, ask.cause, how),
        // `apply` has done all that these need.
        Effect::RaiseBudget
        | Effect::AnswerAgent
        | Effect::GiveBack
        | Effect::RepeatJob
        | Effect::AllowResearch
        | Effect::Release
        | Effect::FailAsk => Ok(()),
    }
}

/// Records how an ask was settled, and closes it.
pub fn record(draft: &mut Draft, id: NodeId, how: Settlement, text: &str) -> Decided {
    let settled = pb::AskSettled {
        settlement: how.into(),
        text: text.into(),
    };
    draft.emit(id, Kind::AskSettled(settled))?;
    let ask = draft.board.node(id).ask();
    match ask.and_then(|ask| ask.offers().effect(how)) {
        Some(Effect::FailAsk) => draft.close(id, Outcome::Failure, "it was denied"),
        _ => draft.close(id, Outcome::Success, ""),
    }
}

/// The node goes on from the stage at which it was stuck. No settlement skips a check or a review.
fn another_round(draft: &mut Draft, node: &Node, cause: StuckCause, how: Settlement) -> Decided {
    match (
        &node.flow,
        node.task().is_some_and(|task| task.stage.is_check()),
    ) {
        // The cause may lie outside the work, so an approval has it checked before a turn is paid for.
        (_, true) if how == Settlement::Approve => Ok(()),
        (Flow::Code(Some(task)), true) => {
            let red = task.check_results.last().cloned().unwrap_or_default();
            draft.send_back(node.id, draft.fix_for_check(node.id, red), None)?;
            draft.next_round(node.id)
        }
        (Flow::Review(review), _) if cause == StuckCause::RoundLimit => {
            let findings = review.earlier.as_ref().map_or("", |earlier| &earlier.reply);
            draft.fix_findings(node.id, findings)
        }
        _ => draft.next_round(node.id),
    }
}
