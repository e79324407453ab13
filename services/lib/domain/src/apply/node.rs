//! Events of the graph: nodes, edges and outcomes.

use std::sync::Arc;

use subcrew_proto as pb;

use crate::{
    Board,
    board::{Activity, Flow, Node, Step, Task},
    ids::{NodeId, Sha},
    text::one_line,
    wording,
};

pub fn create(board: &mut Board, id: NodeId, run: NodeId, created: &pb::NodeCreated) -> Option<()> {
    let tagged = |tag| created.tags.iter().any(|has| has == tag);
    let flow = match () {
        () if tagged("kind:root") => Flow::Root,
        () if tagged("kind:ask") => Flow::Ask(None),
        () if tagged("flow:review") => Flow::Review(None),
        () if tagged("flow:code") => Flow::Code(None),
        () => return None,
    };
    let node = Node {
        id,
        run,
        number: board.nodes.len(),
        created: Arc::new(created.clone()),
        outcome: None,
        blockers: Default::default(),
        waits_for: Default::default(),
        dependents: Default::default(),
        flow,
        activity: Activity::Idle,
        round: 0,
        setbacks: Default::default(),
        rulings: Vec::new(),
        lifted: false,
        void: Default::default(),
        result: String::new(),
    };
    if board.nodes.insert(id, Arc::new(node)).is_some() {
        return None;
    }
    // A root comes before its run.
    match id == run {
        true => Some(()),
        false => board.change(id, |_, _| Some(())),
    }
}

pub fn block(board: &mut Board, id: NodeId, blocker: NodeId) -> Option<()> {
    // An ask holds its node back through the node's activity, and the node goes on where it was.
    if !board.nodes.get(&blocker)?.is_executable() {
        return Some(());
    }
    let released = board.change(blocker, |blocker, _| {
        blocker.dependents.insert(id);
        Some(blocker.releases())
    })?;
    board.change(id, |node, _| {
        node.blockers.insert(blocker);
        if !released {
            node.waits_for.insert(blocker);
            node.activity = Activity::Idle;
        }
        Some(())
    })
}

pub fn free(board: &mut Board, id: NodeId) -> Option<()> {
    board.change(id, |node, _| {
        node.activity = Activity::Free;
        Some(())
    })
}

pub fn start(board: &mut Board, id: NodeId, started: &pb::NodeStarted) -> Option<()> {
    let base = Sha::parse(&started.base)?;
    board.change(id, |node, _| {
        node.flow = match node.flow {
            Flow::Code(None) => Flow::Code(Some(Box::new(Task::new(base)))),
            Flow::Review(None) => Flow::Review(Some(Default::default())),
            _ => return None,
        };
        Some(())
    })
}

pub fn close(board: &mut Board, id: NodeId, closed: &pb::NodeClosed) -> Option<()> {
    board.change(id, |node, run| {
        // Tasks that the plan itself leaves out close while it is read.
        if closed.outcome() == pb::Outcome::Skipped
            && run.step != Step::ReadPlan
            && matches!(node.flow, Flow::Code(_))
        {
            run.rulings.push_back(pb::Ruling {
                question: format!(
                    "Is {} ({}) part of this change?",
                    wording::name(node),
                    one_line(&node.created.title)
                ),
                answer: "No. It was skipped, so its absence is no fault.".into(),
            });
        }
        node.outcome = Some(closed.outcome());
        node.activity = Activity::Idle;
        if let Flow::Code(task) = &mut node.flow {
            *task = None;
        }
        Some(())
    })?;
    let node = board.node(id).clone();
    if let Some(ask) = node.ask() {
        return free(board, ask.about);
    }
    if node.releases() {
        for &dependent in &node.dependents {
            board.change(dependent, |dependent, _| {
                dependent.waits_for.remove(&id);
                Some(())
            })?;
        }
    }
    Some(())
}

pub fn reopen(board: &mut Board, id: NodeId) -> Option<()> {
    board.change(id, |node, _| {
        node.activity = Activity::Idle;
        match &mut node.flow {
            Flow::Code(task) => *task = None,
            Flow::Review(review) => *review = None,
            Flow::Root => node.activity = Activity::Free,
            Flow::Ask(_) => return None,
        }
        node.outcome = None;
        node.round = 0;
        node.setbacks = Default::default();
        node.void = Default::default();
        Some(())
    })
}
