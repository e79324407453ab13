//! What each event does to gates. It runs after the event has changed the rest of the board.

use subcrew_analysis::risks::RiskClass;
use subcrew_proto::{self as pb, Effect, FixCause, Verdict, event::Kind};

use super::state::{Gates, Lift, Origin, Risk};
use crate::{Board, ids::NodeId};

pub fn apply(board: &mut Board, id: NodeId, event: &Kind) -> Option<()> {
    let read = |risks: &[pb::Risk]| Vec::from_iter(risks.iter().map(|risk| Risk::read(risk, id)));
    let class = |name: &String| RiskClass::or_unclear(name);
    let is_agents = |risk: &Risk| matches!(risk.origin, Origin::Agent { .. });
    match event {
        Kind::NodeCreated(pb::NodeCreated { risks, .. })
        | Kind::NodeAdopted(pb::NodeAdopted { risks, .. })
            if !risks.is_empty() =>
        {
            edit(board, id, |it| {
                it.planned = risks.iter().map(class).collect()
            })
        }
        Kind::TaskAmended(amended) => edit(board, id, |it| {
            it.planned = amended.risks.iter().map(class).collect()
        }),
        Kind::RunLocated(located) => edit(board, id, |it| it.inherited = read(&located.risks)),
        Kind::RisksRaised(raised) => edit(board, id, |it| it.raised.extend(read(&raised.risks))),
        Kind::WorkSubmitted(work) => edit(board, id, |it| {
            it.of_commit.retain(is_agents);
            it.of_commit.splice(..0, read(&work.risks));
        }),
        Kind::FixNeeded(needed) if needed.fix.as_ref()?.cause() == FixCause::Gate => {
            edit(board, id, |it| it.of_commit.clear())
        }
        // The next diff is read afresh, but a fresh reviewer may overlook what an earlier one raised.
        Kind::FixNeeded(_) | Kind::TaskTaken(_) | Kind::WorkHandedIn(_) => {
            edit(board, id, |it| it.of_commit.retain(is_agents))
        }
        Kind::NodeReopened(_) => edit(board, id, |it| it.of_commit.clear()),
        Kind::ReviewFinished(review) if review.void_reason.is_empty() => board.edit(id, |node| {
            node.gates.open = read(&review.gate);
            if node.task().is_some() && review.verdict() == Verdict::Approve {
                node.gates.of_commit.extend(read(&review.risks));
            }
        }),
        Kind::NodeClosed(_) if let Some(about) = board.node(id).asks_about() => {
            edit(board, about, |it| it.open.clear())
        }

        Kind::PlanAccepted(accepted) if accepted.seen => {
            let mut shown = board.run_of(id).lists.open.clone().into_iter();
            shown.try_for_each(|(_, id)| lift_planned(board, id))
        }
        Kind::AskSettled(settled)
            if let Some(ask) = board.node(id).ask()
                && ask.offers().effect(settled.settlement()) == Some(Effect::LiftGate)
                && board.node(ask.about?).is_unstarted() =>
        {
            lift_planned(board, ask.about?)
        }
        Kind::RisksAllowed(it) => lift(board, id, it.classes.iter().map(class).map(Lift::Class)),
        Kind::GateLifted(lifted) => read(&lifted.risks).into_iter().try_for_each(|risk| {
            let Risk { class, why, origin } = risk;
            lift(board, id, [Lift::BareMention(class)])?;
            match origin {
                Origin::Diff { path, .. } => lift(board, id, [Lift::Path(class, path)]),
                Origin::Agent { node, .. } => lift(board, node, [Lift::Words(class, why)]),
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
    edit(board, id, |it| it.lifted.extend(lifts))
}

fn lift_planned(board: &mut Board, id: NodeId) -> Option<()> {
    let planned = board.node(id).gates.planned.clone();
    lift(board, id, planned.into_iter().map(Lift::Class))
}
