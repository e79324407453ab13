//! Events of asks, and what they do to the node that waits.

use subcrew_proto::{self as pb, AskKind, Effect, Settlement, StuckCause};

use crate::{
    Board,
    board::{Activity, Ask, BaseCheck, Flow},
    ids::NodeId,
};

pub fn open(board: &mut Board, id: NodeId, opened: &pb::AskOpened) -> Option<()> {
    let about = NodeId::parse(&opened.about)?;
    let about = board.change(id, |node, run| {
        let about = Some(about).filter(|_| node.spec.flow() == pb::Flow::Ask && !opened.hand_made);
        let (kind, cause) = (opened.kind(), opened.cause());
        node.flow = Flow::Ask(Some(Ask {
            kind,
            cause,
            about,
            has_goal: !run.started.goal.is_empty(),
            hosts: opened.hosts.clone(),
        }));
        Some(about)
    })?;
    let Some(about) = about else { return Some(()) };
    board.change(about, |node, run| {
        // It holds back the run's agents, and leaves its root as it is.
        if opened.kind() == AskKind::Budget {
            run.budget_ask = Some(id);
            return Some(());
        }
        node.held_up = None;
        node.activity = Activity::Asking(id);
        if let Some(task) = node.task_mut() {
            task.parked = true;
            task.question = None;
        }
        Some(())
    })
}

pub fn settle(board: &mut Board, id: NodeId, settled: &pb::AskSettled) -> Option<()> {
    let asked = board.nodes.get(&id)?.clone();
    let ask = asked.ask()?;
    let settlement = settled.settlement();
    let Some(about) = ask.about else {
        return Some(());
    };
    let effect = ask.offers().effect(settlement)?;
    board.change(about, |node, run| {
        match effect {
            // Neither changes the root, which may be waiting on another ask.
            Effect::RaiseBudget => {
                run.budget_usd = run.spent_usd + run.limits.spend_usd;
                run.granted_usd += run.limits.spend_usd;
                return Some(());
            }
            Effect::CancelRun => return Some(()),
            Effect::AllowResearch => run.may_research = true,
            Effect::AnswerAgent if let Some(task) = node.task_mut() => {
                task.occasion = pb::Occasion::Answer
            }
            Effect::AnotherRound | Effect::AllowLargeFiles if let Some(task) = node.task_mut() => {
                task.fix_granted = task.stage.is_check();
                task.no_change_granted |= ask.cause == StuckCause::NoChange;
            }
            // The rule that settles the ask emits events for these.
            Effect::AcceptPlan | Effect::ReturnPlan | Effect::LiftGate | Effect::FailNode => {}
            Effect::RequestChanges => {}
            // Closing the ask is all that these need.
            Effect::FailAsk | Effect::GiveBack | Effect::RepeatJob | Effect::Release => {}
            // The node is no task.
            Effect::AnswerAgent | Effect::AnotherRound | Effect::AllowLargeFiles => {}
        }
        // The base is not checked again, so what it lacked still holds.
        if about != run.id {
            run.blocked.remove(&about);
        }
        // Whatever kept the base from being checked may be what this person has just mended.
        if ask.cause == StuckCause::Setbacks && run.base_check == BaseCheck::Abandoned {
            run.base_check = BaseCheck::Due;
        }
        node.setbacks = Default::default();
        node.unusable_replies.count = 0;
        if !settled.text.is_empty() {
            let question = match ask.kind {
                AskKind::Question | AskKind::Gate => &asked.spec.body,
                AskKind::Plan | AskKind::Stuck | AskKind::Budget | AskKind::Unspecified => {
                    &asked.spec.title
                }
            };
            node.rulings.push(pb::Ruling {
                question: question.clone(),
                answer: settled.text.clone(),
                ..Default::default()
            });
        }
        // A ruling may be that the work is right as it stands, so it may be reviewed again.
        let ruled = ask.kind == AskKind::Stuck && settlement == Settlement::Answer;
        let may_stand = ruled || ask.cause == StuckCause::Escalated;
        if may_stand && let Some(task) = node.task_mut() {
            task.refused_tree = None;
        }
        Some(())
    })
}
