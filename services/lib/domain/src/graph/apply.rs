//! Events of one node's life: it is edited, readied, started, closed and reopened.

pub mod edges;

use std::sync::Arc;

use subcrew_analysis::{packet, text::shorten};
use subcrew_proto::{self as pb, Outcome, Status};

use crate::{
    Board,
    board::{Activity, ByHand, Flow, RunRuling, Step, Task},
    graph::apply::edges::propagate_done,
    ids::{NodeId, Sha},
};

pub fn edit(board: &mut Board, id: NodeId, edited: &pb::NodeEdited) -> Option<()> {
    board.edit(id, |node| {
        let spec = Arc::make_mut(&mut node.spec);
        spec.title.clone_from(&edited.title);
        spec.body.clone_from(&edited.body);
        spec.tags.clone_from(&edited.tags);
        spec.priority = edited.priority;
        node.status = edited.status();
        node.outcome = Some(edited.outcome()).filter(|&outcome| outcome != Outcome::Unspecified);
    })?;
    propagate_done(board, id)
}

pub fn free(board: &mut Board, id: NodeId) -> Option<()> {
    board.edit(id, |node| node.activity = Activity::Free)
}

pub fn start(board: &mut Board, id: NodeId, started: &pb::NodeStarted) -> Option<()> {
    let base = Sha::parse(&started.base).ok()?;
    board.change(id, |node, _| {
        node.is_unstarted().then_some(())?;
        node.status = Status::InProgress;
        node.base = Some(base.clone());
        if let Flow::Code(task) = &mut node.flow {
            *task = Some(Box::new(Task::new(base)));
        }
        Some(())
    })
}

pub fn start_join(board: &mut Board, id: NodeId, started: &pb::JoinStarted) -> Option<()> {
    let base = Sha::parse(&started.base).ok()?;
    board.edit(id, |node| {
        node.flow = Flow::new(pb::Flow::Join);
        node.base = Some(base);
    })
}

pub fn close(board: &mut Board, id: NodeId, closed: &pb::NodeClosed) -> Option<()> {
    let node = board.nodes.get(&id)?;
    if node.is_executable() || node.is_manual_task() {
        board.change(id, |node, run| {
            run.tasks -= usize::from(closed.withdrawn);
            node.withdrawn = closed.withdrawn;
            // Tasks that the plan itself leaves out close while it is read.
            let by_a_person = matches!(run.step, Step::ShowPlan | Step::Work) && !closed.withdrawn;
            match (&node.flow, closed.outcome()) {
                (Flow::Code(_), Outcome::Skipped) if by_a_person => {
                    run.rulings.push_back(RunRuling::Skipped(id))
                }
                (Flow::Code(Some(task)), _) if task.stage.is_no_change() => {}
                (Flow::Code(_), Outcome::Success) => run.merges += 1,
                (Flow::Review(review), Outcome::Success) if node.is_final_review() => {
                    run.approved = review.commit.clone().zip(Some(run.merges))
                }
                _ => {}
            }
            if node.spec.progress.is_some() && node.is_unstarted() {
                run.rulings.extend(
                    node.rulings
                        .iter()
                        .cloned()
                        .map(|it| RunRuling::Given(id, it)),
                );
            }
            Some(())
        })?;
    }
    board.edit(id, |node| {
        node.status = Status::Closed;
        node.outcome = Some(closed.outcome());
        node.held_up = None;
        node.activity = Activity::Idle;
        if let Flow::Code(task) = &mut node.flow
            && let Some(task) = task.take()
        {
            let work = task.work().filter(|_| node.has_failed());
            node.last_work = work.map(|work| work.commit.clone());
        }
    })?;
    propagate_done(board, id)?;
    let Some(about) = board.node(id).asks_about() else {
        return Some(());
    };
    board.change(about, |node, run| {
        if run.budget_ask.take_if(|ask| *ask == id).is_some() {
            return Some(());
        }
        if let Some(task) = node.task_mut() {
            task.check_results.clear();
            task.by_hand
                .take_if(|it| matches!(it, ByHand::Taken { .. }));
        }
        let held = !node.edges.waits_for.is_empty() || !node.edges.undone_children.is_empty();
        node.activity = match held && node.is_unstarted() {
            true => Activity::Idle,
            false => Activity::Free,
        };
        Some(())
    })
}

pub fn reopen(board: &mut Board, id: NodeId) -> Option<()> {
    board.edit(id, |node| {
        (node.status, node.outcome) = (Status::Open, None);
        node.activity = Activity::Idle;
        node.round = 0;
        node.setbacks = Default::default();
        node.unusable_replies = Default::default();
        if node.spec.progress.is_some() {
            Arc::make_mut(&mut node.spec).progress = None;
        }
        match &mut node.flow {
            Flow::Code(task) => *task = None,
            Flow::Review(review) => (review.rejections, review.earlier) = (0, None),
            Flow::Ask(ask) => *ask = None,
            Flow::Sync(failed) => *failed = None,
            Flow::Root => (node.status, node.activity) = (Status::InProgress, Activity::Free),
            Flow::Manual | Flow::Consult(_) => {}
        }
    })?;
    propagate_done(board, id)
}

/// Of the forum, the board keeps what others build on: an ask's answer, and what was posted by hand.
pub fn post(board: &mut Board, id: NodeId, message: &pb::MessagePosted) -> Option<()> {
    let (node, body) = (board.nodes.get(&id)?, message.body.trim());
    let after = |earlier: &str| shorten(&format!("{earlier}\n\n{body}"), packet::QUOTE_BYTES);
    let (is_ask, by_hand) = (node.is_ask(), node.flow == Flow::Manual);
    match () {
        () if is_ask && packet::may_be_an_answer(body) => match message.scoped {
            true => Some(()),
            false => board.edit(id, |node| node.result = after(&node.result)),
        },
        () if !by_hand || packet::is(packet::START, body) => Some(()),
        () if body.starts_with(packet::RESULT) => board.edit(id, |node| node.result = after("")),
        () => board.edit(id, |node| node.posted = after(&node.posted)),
    }
}
