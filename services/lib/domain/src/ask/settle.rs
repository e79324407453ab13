//! Approving, answering and denying an ask, and lifting gates beforehand.

use subcrew_analysis::risks;
use subcrew_proto::{self as pb, AskKind, Outcome, Settlement, StuckCause, Word, event::Kind};

use crate::{
    board::{Ask, Flow},
    draft::{Decided, Draft, invalid, wrong_state},
    gate,
    ids::NodeId,
    job::assignment,
};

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
        (AskKind::Question, Settlement::Approve) if ask.about.is_some() => {
            return invalid(format!("{id} is a question: answer or deny it"));
        }
        (AskKind::Plan, Settlement::Answer) if has_goal => {}
        (AskKind::Plan | AskKind::Gate | AskKind::Budget, Settlement::Answer)
        | (_, Settlement::Unspecified) => {
            return invalid(format!(
                "{id} is a {} ask: approve or deny it",
                ask.kind.word()
            ));
        }
        _ => {}
    }
    let Some(about) = ask.about else {
        return record(draft, id, settlement, text);
    };
    let waiting = draft.node(about);
    let gate = waiting.gate.clone();
    record(draft, id, settlement, text)?;
    if settlement == Settlement::Approve {
        draft.allow_hosts(about, ask.hosts.clone(), true)?;
    }
    match (ask.kind, settlement) {
        (AskKind::Plan, Settlement::Deny) => draft.cancel_run(about, "its plan was denied"),
        (AskKind::Plan, Settlement::Answer) => draft.return_plan(about),
        (AskKind::Plan, _) => draft.accept_plan(about, !settle.unseen),
        (AskKind::Budget, Settlement::Deny) => draft.cancel_run(about, "it reached its spend cap"),
        (AskKind::Gate, Settlement::Approve) if !gate.is_empty() => lift(draft, about, gate),
        (AskKind::Gate, Settlement::Deny) if !text.is_empty() => have_changed(draft, about, text),
        (_, Settlement::Deny) if text.is_empty() => draft.fail(about, "its ask was denied"),
        (_, Settlement::Deny) => draft.fail(about, &format!("its ask was denied: {text}")),
        (AskKind::Stuck, Settlement::Approve) if ask.cause == StuckCause::TooLarge => {
            draft.allow_large(about)
        }
        // The cause may lie outside the work, so an approval has it checked before a turn is paid for.
        (AskKind::Stuck, Settlement::Approve) if waiting.stage() == pb::Stage::Check => Ok(()),
        (AskKind::Stuck, _) if waiting.stage() == pb::Stage::Check && !ask.repeats_the_job() => {
            let red = waiting.task().and_then(|task| task.check_results.last());
            let fix = draft.fix_for_check(about, red.cloned().unwrap_or_default());
            draft.send_back(about, fix, None)?;
            draft.next_round(about)
        }
        (AskKind::Stuck, _) => one_more_round(draft, about, ask),
        _ => Ok(()),
    }
}

pub fn record(draft: &mut Draft, id: NodeId, how: Settlement, text: &str) -> Decided {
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
        (Flow::Review(review), StuckCause::RoundLimit) => draft.fix_findings(
            about,
            review.earlier.as_ref().map_or("", |earlier| &earlier.reply),
        ),
        _ => draft.next_round(about),
    }
}

fn lift(draft: &mut Draft, id: NodeId, risks: Vec<pb::Risk>) -> Decided {
    let node = draft.node(id);
    let commit = assignment::commit(&node, &draft.run_of(id)).to_string();
    draft.emit(id, Kind::GateLifted(pb::GateLifted { commit, risks }))?;
    match node.flow {
        Flow::Review(_) => draft.close(id, Outcome::Success, ""),
        _ => draft.close_if_no_change(id),
    }
}

/// A gate was denied with a text, which is now a ruling. A person asked for this round, so no limit bars it.
fn have_changed(draft: &mut Draft, id: NodeId, text: &str) -> Decided {
    let node = draft.node(id);
    match node.flow {
        // Whether the ruling is enough is again a person's decision.
        _ if node.is_unstarted() => draft.ask_at_gate(id),
        Flow::Review(_) => draft.fix_findings(id, &format!("- HIGH {text}")),
        _ => {
            let fix = pb::Fix {
                cause: pb::FixCause::Gate.into(),
                ..Default::default()
            };
            draft.send_back(id, fix, None)?;
            draft.next_round(id)
        }
    }
}

pub fn allow(draft: &mut Draft, allow: &pb::AllowRisks) -> Decided {
    let run = draft.find_run(&allow.run)?;
    crate::run::pause::check_goes_on(&run)?;
    allow
        .classes
        .iter()
        .try_for_each(|class| risks::check_class(class))
        .or_else(invalid)?;
    draft.allow(run.id, &allow.classes)?;
    for &id in &run.lists.asks {
        let gate = draft
            .node(id)
            .ask()
            .filter(|ask| ask.kind == AskKind::Gate)
            .and_then(|ask| ask.about);
        if gate.is_some_and(|about| gate::open_classes(&draft.board, &draft.node(about)).is_empty())
        {
            let approval = pb::SettleAsk {
                ask: id.to_string(),
                settlement: Settlement::Approve.into(),
                ..Default::default()
            };
            settle(draft, &approval)?;
        }
    }
    Ok(())
}

impl Draft {
    pub fn allow(&mut self, id: NodeId, classes: &[String]) -> Decided {
        let run = self.run_of(id);
        let new = classes.iter().filter(|&class| !run.allowed.contains(class));
        let classes: Vec<_> = new.cloned().collect();
        match classes.is_empty() {
            true => Ok(()),
            false => self.emit(id, Kind::RisksAllowed(pb::RisksAllowed { classes })),
        }
    }
}
