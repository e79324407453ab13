//! Approving, answering and denying an ask.

use subcrew_proto::{
    self as pb, AskKind, Outcome, RefusalCode, Settlement, StuckCause, Word, event::Kind,
};

use crate::{
    board::{Ask, Flow},
    draft::{Decided, Draft, refusal},
    ids::NodeId,
};

const MAX_TEXT_BYTES: usize = 1 << 20;

pub fn settle(draft: &mut Draft, settle: &pb::SettleAsk) -> Decided {
    let node = draft.find(&settle.ask)?;
    let invalid = |message: String| Err(refusal(RefusalCode::Invalid, message));
    let Some(ask) = node.ask() else {
        let id = node.id;
        return invalid(format!("{id} is not an ask; `subcrew status` lists them"));
    };
    if node.outcome.is_some() {
        let message = format!("the ask {} is no longer open", node.id);
        return Err(refusal(RefusalCode::WrongState, message));
    }
    let (settlement, text) = (settle.settlement(), settle.text.trim());
    match (ask.kind, settlement) {
        (AskKind::Question, Settlement::Approve) => {
            return invalid(format!("{} is a question: answer or deny it", node.id));
        }
        (AskKind::Plan | AskKind::Gate, Settlement::Answer) | (_, Settlement::Unspecified) => {
            let (id, kind) = (node.id, ask.kind.word());
            return invalid(format!("{id} is a {kind} ask: approve or deny it"));
        }
        (_, Settlement::Answer) if text.is_empty() => return invalid("the answer is empty".into()),
        _ if text.len() > MAX_TEXT_BYTES => return invalid("the text is over 1 MiB".into()),
        _ => {}
    }
    record(draft, node.id, settlement, text)?;

    match (ask.kind, settlement) {
        (AskKind::Plan, Settlement::Deny) => draft.cancel_run(ask.about, "its plan was denied"),
        (AskKind::Plan, _) => draft.accept_plan(ask.about, !settle.unseen),
        // The text is a ruling for the task, and whether that is enough is again a person's decision.
        (AskKind::Gate, Settlement::Deny) if !text.is_empty() => draft.ask_at_gate(ask.about),
        (_, Settlement::Deny) if text.is_empty() => draft.fail(ask.about, "its ask was denied"),
        (_, Settlement::Deny) => draft.fail(ask.about, &format!("its ask was denied: {text}")),
        (AskKind::Stuck, _) => one_more_round(draft, ask),
        _ => Ok(()),
    }
}

pub(super) fn record(draft: &mut Draft, ask: NodeId, how: Settlement, text: &str) -> Decided {
    let settled = pb::AskSettled {
        settlement: how.into(),
        text: text.into(),
    };
    draft.emit(ask, Kind::AskSettled(settled))?;
    draft.close(ask, Outcome::Success, "")
}

/// Never a merge: the node takes up its way where it stood.
fn one_more_round(draft: &mut Draft, ask: &Ask) -> Decided {
    match (&draft.node(ask.about).flow, ask.cause) {
        // No agent has judged the work, so the same job is simply tried again.
        (_, StuckCause::Setbacks | StuckCause::NoVerdict) => Ok(()),
        (Flow::Review(_), StuckCause::RoundLimit) => draft.fix_final_findings(ask.about),
        _ => draft.next_round(ask.about),
    }
}
