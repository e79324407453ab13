//! Events of asks, and what they do to the node that waits.

use subcrew_proto::{self as pb, AskKind, Settlement, StuckCause};

use crate::{
    Board,
    board::{Activity, Ask, BaseCheck, Flow},
    ids::NodeId,
};

pub fn open(board: &mut Board, id: NodeId, opened: &pb::AskOpened) -> Option<()> {
    let about = NodeId::parse(&opened.about)?;
    let about = board.edit(id, |node| {
        let about = Some(about).filter(|_| node.spec.flow() == pb::Flow::Ask);
        let (kind, cause) = (opened.kind(), opened.cause());
        node.flow = Flow::Ask(Some(Ask {
            kind,
            cause,
            about,
            hosts: opened.hosts.clone(),
        }));
        about
    })?;
    let Some(about) = about else { return Some(()) };
    board.change(about, |node, run| {
        // It holds back the run's agents, and leaves its root as it is.
        if opened.kind() == AskKind::Budget {
            run.budget_ask = Some(id);
            return Some(());
        }
        node.held_up.clear();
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
    board.change(about, |node, run| {
        if ask.kind == AskKind::Budget {
            if settlement == Settlement::Approve {
                run.budget_usd = run.spent_usd + run.limits.spend_usd;
            }
            return Some(());
        }
        run.blocked.remove(&about);
        run.may_research |=
            ask.cause == StuckCause::ResearchBudget && settlement == Settlement::Approve;
        // Whatever kept the base from being checked may be what this person has just mended.
        if ask.cause == StuckCause::Setbacks && run.base_check == BaseCheck::Abandoned {
            run.base_check = BaseCheck::Due;
        }
        node.setbacks = Default::default();
        node.void.count = 0;
        node.lifted |=
            node.is_unstarted() && ask.kind == AskKind::Gate && settlement == Settlement::Approve;
        if !settled.text.is_empty() {
            let question = match ask.kind {
                AskKind::Question | AskKind::Gate => &asked.spec.body,
                _ => &asked.spec.title,
            };
            node.rulings.push(pb::Ruling {
                question: question.clone(),
                answer: settled.text.clone(),
                by_planner: false,
            });
        }
        if let Some(task) = node.task_mut() {
            if ask.kind == AskKind::Question {
                task.occasion = pb::Occasion::Answer;
            }
            // A ruling may be that the work is right as it stands, so it may be reviewed again.
            let ruled = ask.kind == AskKind::Stuck && settlement == Settlement::Answer;
            if ruled || ask.cause == StuckCause::Escalated {
                task.refused_tree = None;
            }
            if ask.kind == AskKind::Stuck && !ask.repeats_the_job() {
                task.fix_granted = task.stage.name() == pb::Stage::Check;
                task.no_change_granted |= ask.cause == StuckCause::NoChange;
            }
        }
        Some(())
    })
}
