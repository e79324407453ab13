//! Claiming, opening and closing a node by hand. Under a run these cannot get round its rules.

use subcrew_proto::{self as pb, AskKind, Outcome, Settlement, Status, Word, event::Kind};

use crate::{
    ask::settle,
    board::{Flow, Node, Step},
    draft::{Decided, Draft, invalid, wrong_state},
    steer::retry,
};

pub fn claim(draft: &mut Draft, id: &str) -> Decided {
    let node = draft.find(id)?;
    match (node.status, node.run) {
        (Status::Open, None) => draft.emit(node.id, Kind::NodeClaimed(pb::NodeClaimed {})),
        (Status::Open, Some(run)) => {
            wrong_state(format!("cannot claim issue: run {run} does its work"))
        }
        (status, _) => wrong_state(format!("cannot claim issue in status={}", status.word())),
    }
}

pub fn open(draft: &mut Draft, id: &str) -> Decided {
    let node = draft.find(id)?;
    let id = node.id;
    match node.run {
        None => draft.emit(id, Kind::NodeReopened(pb::NodeReopened {})),
        Some(run) => wrong_state(format!(
            "{id} is under run {run}; if it has failed, `subcrew retry {id}` starts it again"
        )),
    }
}

pub fn close(draft: &mut Draft, name: &str, outcome: Outcome) -> Decided {
    let node = draft.find(name)?;
    let id = node.id;
    if outcome == Outcome::Unspecified {
        return invalid("invalid outcome: give success, failure, needs_work, expanded or skipped");
    }
    let Some(run) = node.run else {
        return draft.close(id, outcome, "");
    };
    let under = format!("{id} is under run {run}");
    if node.is_closed() || matches!(draft.run_of(id).step, Step::Ending(_) | Step::Ended) {
        return wrong_state(format!(
            "{under}, and it or the run is over; only `subcrew retry` and `subcrew skip` undo a failure"
        ));
    }
    match (&node.flow, outcome) {
        (Flow::Ask(_), _) => close_ask(draft, &node, outcome),
        (Flow::Root, _) => wrong_state(format!(
            "{id} is a run, which closes by itself; `subcrew cancel {id}` ends it"
        )),
        (_, Outcome::Failure | Outcome::NeedsWork) => {
            draft.close(id, outcome, "it was closed by hand")
        }
        (_, Outcome::Skipped) => retry::skip(draft, name),
        _ => wrong_state(format!(
            "{under}, where only reviewed work closes a node as {}",
            outcome.word()
        )),
    }
}

/// Closing a question settles it with all that people have posted to its topic.
fn close_ask(draft: &mut Draft, node: &Node, outcome: Outcome) -> Decided {
    let id = node.id;
    let Some(ask) = node.ask().filter(|ask| ask.about.is_some()) else {
        return match outcome {
            Outcome::Expanded => invalid("an ask cannot be expanded"),
            _ => draft.close(id, outcome, ""),
        };
    };
    let settlement = match outcome {
        _ if ask.kind != AskKind::Question => {
            return wrong_state(format!(
                "{id} is a {} ask: `subcrew approve` or `subcrew deny` settles it",
                ask.kind.word()
            ));
        }
        Outcome::Failure | Outcome::NeedsWork => Settlement::Deny,
        Outcome::Success if !node.result.is_empty() => Settlement::Answer,
        _ => {
            return wrong_state(format!(
                "{id} has no answer yet: post one to issue:{id}, and close it as success"
            ));
        }
    };
    settle::settle_with(draft, node, settlement, &node.result, true)
}
