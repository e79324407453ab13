//! Approving, answering and denying an ask.

use subcrew_proto::{self as pb, AskKind, Outcome, Settlement, StuckCause, Word, event::Kind};

use crate::{
    board::{Ask, Flow},
    draft::{Decided, Draft, invalid, wrong_state},
    ids::NodeId,
};

const MAX_TEXT_BYTES: usize = 1 << 20;

pub fn settle(draft: &mut Draft, settle: &pb::SettleAsk) -> Decided {
    let node = draft.find(&settle.ask)?;
    let id = node.id;
    let Some(ask) = node.ask() else {
        return invalid(format!(
            "{id} is not an ask of a run; `subcrew status` lists them"
        ));
    };
    if node.is_closed() {
        return wrong_state(format!("the ask {id} is no longer open"));
    }
    let (settlement, text) = (settle.settlement(), settle.text.trim());
    let has_goal = !draft.run_of(id).started.goal.is_empty();
    match (ask.kind, settlement) {
        (_, Settlement::Answer) if text.is_empty() => return invalid("the answer is empty"),
        _ if text.len() > MAX_TEXT_BYTES => return invalid("the text is over 1 MiB"),
        (AskKind::Question, Settlement::Approve) if ask.about.is_some() => {
            return invalid(format!("{id} is a question: answer or deny it"));
        }
        (AskKind::Plan, Settlement::Answer) if has_goal => {}
        (AskKind::Plan | AskKind::Gate, Settlement::Answer) | (_, Settlement::Unspecified) => {
            return invalid(format!(
                "{id} is a {} ask: approve or deny it",
                ask.kind.word()
            ));
        }
        _ => {}
    }
    record(draft, id, settlement, text)?;

    let Some(about) = ask.about else {
        return Ok(());
    };
    match (ask.kind, settlement) {
        (AskKind::Plan, Settlement::Deny) => draft.cancel_run(about, "its plan was denied"),
        (AskKind::Plan, Settlement::Answer) => draft.return_plan(about),
        (AskKind::Plan, _) => draft.accept_plan(about, !settle.unseen),
        // The text is a ruling for the task, and whether that is enough is again a person's decision.
        (AskKind::Gate, Settlement::Deny) if !text.is_empty() => draft.ask_at_gate(about),
        (_, Settlement::Deny) if text.is_empty() => draft.fail(about, "its ask was denied"),
        (_, Settlement::Deny) => draft.fail(about, &format!("its ask was denied: {text}")),
        (AskKind::Stuck, _) => one_more_round(draft, about, ask),
        _ => Ok(()),
    }
}

pub(super) fn record(draft: &mut Draft, id: NodeId, how: Settlement, text: &str) -> Decided {
    let settled = pb::AskSettled {
        settlement: how.into(),
        text: text.into(),
    };
    draft.emit(id, Kind::AskSettled(settled))?;
    // An ask made by hand is about no one node that could fail in its place.
    let by_hand = draft.node(id).ask().is_some_and(|ask| ask.about.is_none());
    match by_hand && how == Settlement::Deny {
        true => draft.close(id, Outcome::Failure, "it was denied"),
        false => draft.close(id, Outcome::Success, ""),
    }
}

/// Never a merge: the node takes up its way where it stood.
fn one_more_round(draft: &mut Draft, about: NodeId, ask: &Ask) -> Decided {
    match (&draft.node(about).flow, ask.cause) {
        _ if ask.repeats_the_job() => Ok(()),
        (Flow::Review(_), StuckCause::RoundLimit) => draft.fix_findings(about),
        _ => draft.next_round(about),
    }
}
