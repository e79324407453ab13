//! Events of the graph's shape: nodes and edges. Each keeps true what holds a node back.

use std::sync::Arc;

use subcrew_proto::{self as pb, Status};

use crate::{
    Board,
    board::{Activity, Flow, Node, set_member},
    ids::NodeId,
};

pub fn create(
    board: &mut Board,
    id: NodeId,
    run: Option<NodeId>,
    created: &pb::NodeCreated,
) -> Option<()> {
    let progress = created.progress.clone().unwrap_or_default();
    let node = Node {
        id,
        number: board.nodes.len(),
        spec: Arc::new(created.clone()),
        status: Status::Open,
        announced: pb::StatusChanged {
            status: Status::Open.into(),
            ..Default::default()
        },
        result: progress.report,
        flow: Flow::new(created.flow()),
        rulings: progress.rulings,
        ..Node::default()
    };
    if board.nodes.insert(id, Arc::new(node)).is_some() {
        return None;
    }
    // A root comes before its run, and joins it when that starts.
    if let Some(run) = run.filter(|&run| run != id) {
        join_run(board, id, run)?;
    }
    set_parent(board, id, NodeId::parse(&created.parent))
}

pub fn adopt(board: &mut Board, id: NodeId, run: NodeId, adopted: &pb::NodeAdopted) -> Option<()> {
    board.edit(id, |node| {
        Arc::make_mut(&mut node.spec)
            .files
            .clone_from(&adopted.files);
        (node.flow, node.held_up) = (Flow::new(adopted.flow()), None);
        node.outcome = node.outcome.filter(|_| node.is_closed());
    })?;
    join_run(board, id, run)
}

pub fn join_run(board: &mut Board, id: NodeId, run: NodeId) -> Option<()> {
    board.edit(id, |node| node.run = Some(run))?;
    board.change(id, |node, run| {
        run.tasks += usize::from(node.is_executable() || node.is_manual_task());
        if node.is_final_review() {
            run.earlier_reviews.extend(run.final_review.replace(id));
            if !node.spec.brief_blob.is_empty() {
                run.overview_blob.clone_from(&node.spec.brief_blob);
            }
        }
        if node.spec.sync.is_some() {
            run.sync = Some(id);
        }
        let is_late = node.is_hand_made() && run.accepted;
        if node.is_code() && (is_late || node.spec.origin() != pb::Origin::Unspecified) {
            run.added.push_back(id);
        }
        if !node.spec.key.is_empty() {
            run.keys.insert(node.spec.key.clone());
        }
        Some(())
    })
}

pub fn set_parent(board: &mut Board, id: NodeId, parent: Option<NodeId>) -> Option<()> {
    let before = board.edit(id, |node| std::mem::replace(&mut node.edges.parent, parent))?;
    if let Some(before) = before {
        board.edit(before, |before| {
            before.edges.children.remove(&id);
            before.edges.unclosed_children.remove(&id);
            before.edges.undone_children.remove(&id);
        })?;
        propagate_done(board, before)?;
    }
    if let Some(parent) = parent {
        board.edit(parent, |parent| parent.edges.children.insert(id))?;
    }
    propagate_done(board, id)
}

pub fn block(board: &mut Board, id: NodeId, blocker: NodeId) -> Option<()> {
    let done = board.edit(blocker, |blocker| {
        blocker.edges.dependents.insert(id);
        blocker.edges.done
    })?;
    if let Some(run) = board.runs.get_mut(&id) {
        // Only the synthesis of its research split ever blocks a root.
        Arc::make_mut(run).may_research = false;
    }
    board.edit(id, |node| {
        node.edges.blockers.insert(blocker);
        if !done {
            node.edges.waits_for.insert(blocker);
            if node.activity == Activity::Free {
                node.activity = Activity::Idle;
            }
        }
    })
}

pub fn unblock(board: &mut Board, id: NodeId, blocker: NodeId) -> Option<()> {
    board.edit(blocker, |blocker| blocker.edges.dependents.remove(&id))?;
    board.edit(id, |node| {
        node.edges.blockers.remove(&blocker);
        node.edges.waits_for.remove(&blocker);
    })
}

/// Tells a node's dependents and ancestors whether it is closed and done.
pub fn propagate_done(board: &mut Board, mut id: NodeId) -> Option<()> {
    let hold_unless = |done: bool, node: &mut Node| {
        if !done && node.is_unstarted() && node.activity == Activity::Free {
            node.activity = Activity::Idle;
        }
    };
    loop {
        let node = board.nodes.get(&id)?.clone();
        let done = node.is_done();
        if done != node.edges.done {
            board.edit(id, |node| node.edges.done = done)?;
            for &dependent in &node.edges.dependents {
                board.edit(dependent, |dependent| {
                    set_member(&mut dependent.edges.waits_for, id, !done);
                    hold_unless(done, dependent);
                })?;
            }
        }
        let Some(parent) = node.edges.parent else {
            return Some(());
        };
        let parent_changed = board.edit(parent, |parent| {
            set_member(&mut parent.edges.unclosed_children, id, !node.is_closed());
            set_member(&mut parent.edges.undone_children, id, !done);
            hold_unless(done, parent);
            parent.is_done() != parent.edges.done
        })?;
        if !parent_changed {
            return Some(());
        }
        id = parent;
    }
}
