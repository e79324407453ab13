//! What each event does to gates. It runs after the event has changed the rest of the board.

use subcrew_analysis::risks::RiskClass;
use subcrew_proto::{self as pb, Effect, FixCause, Verdict, event::Kind};

use super::state::{Gates, Lift, Origin, Risk};
use crate::{Board, ids::NodeId};

pub fn apply(board: &mut Board, id: NodeId, event: &Kind) -> Option<()> {
    let read = |risks: &[pb::Risk]| Vec::from_iter(risks.iter().map(|risk| Risk::read(risk, id)));
    let classes =
        |names: &[String]| Vec::from_iter(names.iter().map(|it| RiskClass::or_unclear(it)));
    let is_an_agents = |risk: &Risk| matches!(risk.origin, Origin::Agent { .. });
    match event {
        Kind::NodeCreated(pb::NodeCreated { risks, .. })
        | Kind::NodeAdopted(pb::NodeAdopted { risks, .. })
            if !risks.is_empty() =>
        {
            edit(board, id, |gates| gates.planned = classes(risks))
        }
        Kind::RunLocated(located) => {
            edit(board, id, |gates| gates.inherited = read(&located.risks))
        }
        Kind::RisksRaised(raised) => {
            edit(board, id, |gates| gates.raised.extend(read(&raised.risks)))
        }
        Kind::WorkSubmitted(work) => edit(board, id, |gates| {
            gates.of_commit.retain(is_an_agents);
            gates.of_commit.splice(..0, read(&work.risks));
        }),
        // The next diff is read afresh, but a fresh reviewer may overlook what an earlier one raised.
        Kind::FixNeeded(needed) => {
            let was_shown = needed.fix.as_ref()?.cause() == FixCause::Gate;
            edit(board, id, |gates| {
                gates
                    .of_commit
                    .retain(|risk| is_an_agents(risk) && !was_shown)
            })
        }
        Kind::NodeReopened(_) => edit(board, id, |gates| gates.of_commit.clear()),
        Kind::ReviewFinished(review) if review.void_reason.is_empty() => board.edit(id, |node| {
            node.gates.open = read(&review.gate);
            if node.task().is_some() && review.verdict() == Verdict::Approve {
                node.gates.of_commit.extend(read(&review.risks));
            }
        }),
        Kind::NodeClosed(_) if let Some(about) = board.node(id).ask().and_then(|ask| ask.about) => {
            edit(board, about, |gates| gates.open.clear())
        }

        Kind::PlanAccepted(accepted) if accepted.seen => {
            let shown = board.run_of(id).lists.open.clone();
            shown
                .iter()
                .try_for_each(|&(_, id)| lift_planned(board, id))
        }
        Kind::AskSettled(settled) => {
            let ask = board.node(id).ask()?;
            let lifts = ask.offers().effect(settled.settlement()) == Some(Effect::LiftGate);
            match ask.about {
                Some(about) if lifts && board.node(about).is_unstarted() => {
                    lift_planned(board, about)
                }
                _ => Some(()),
            }
        }
        Kind::RisksAllowed(allowed) => lift(
            board,
            id,
            classes(&allowed.classes).into_iter().map(Lift::Class),
        ),
        Kind::GateLifted(lifted) => read(&lifted.risks).into_iter().try_for_each(|risk| {
            lift(board, id, [Lift::BareMention(risk.class)])?;
            match risk.origin {
                Origin::Diff { path, .. } => lift(board, id, [Lift::Path(risk.class, path)]),
                Origin::Agent { node, .. } => {
                    lift(board, node, [Lift::Words(risk.class, risk.why)])
                }
            }
        }),
        Kind::MergeAccepted(_) | Kind::NoChangeConfirmed(_) => {
            let node = board.node(id).clone();
            let classes = node.gates.of_commit.iter().map(|risk| risk.class);
            let classes = classes.chain(node.gates.planned.iter().copied());
            lift(board, node.run?, classes.map(Lift::InMergedTask))
        }
        _ => Some(()),
    }
}

fn edit(board: &mut Board, id: NodeId, edit: impl FnOnce(&mut Gates)) -> Option<()> {
    board.edit(id, |node| edit(&mut node.gates))
}

fn lift(board: &mut Board, id: NodeId, lifts: impl IntoIterator<Item = Lift>) -> Option<()> {
    edit(board, id, |gates| gates.lifted.extend(lifts))
}

fn lift_planned(board: &mut Board, id: NodeId) -> Option<()> {
    let planned = board.node(id).gates.planned.clone();
    lift(board, id, planned.into_iter().map(Lift::Class))
}
