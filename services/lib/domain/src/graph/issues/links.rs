//! Adding and removing edges by hand.

use subcrew_proto::{self as pb, Link, Status, event::Kind};

use crate::{
    Board,
    board::{Flow, Node, Step},
    draft::{Decided, Draft, invalid, wrong_state},
};

const DEEPEST: usize = 100;

pub fn link(draft: &mut Draft, link: &pb::LinkNodes) -> Decided {
    let (source, target) = (draft.find(&link.source)?, draft.find(&link.target)?);
    if source.id == target.id {
        return invalid("source and destination must be different");
    }
    let exists = match link.link() {
        Link::Blocks => target.edges.blockers.contains(&source.id),
        Link::Parent => source.edges.parent == Some(target.id),
        Link::Unspecified => return invalid("invalid dep type"),
    };
    if exists != link.remove {
        return Ok(());
    }
    if !link.remove && draft.board.comes_before(target.id, source.id) {
        let (source, target) = (source.id, target.id);
        return invalid(format!(
            "that would make a cycle: {source} already waits for {target}"
        ));
    }
    match link.link() {
        Link::Parent => set_parent(draft, &source, &target, link.remove),
        _ => {
            check_under_run(draft, &source, &target, link.remove)?;
            if !link.remove {
                return draft.block(target.id, source.id);
            }
            let blocker = source.id.to_string();
            draft.emit(target.id, Kind::EdgeRemoved(pb::EdgeRemoved { blocker }))
        }
    }
}

fn set_parent(draft: &mut Draft, child: &Node, parent: &Node, remove: bool) -> Decided {
    if let Some(run) = child.run.or(parent.run) {
        return wrong_state(format!("nodes cannot be moved into or out of run {run}"));
    }
    let parent = match child.edges.parent {
        _ if remove => {
            draft.touch_around(child.id);
            String::new()
        }
        Some(first) => {
            return invalid(format!(
                "{} already has the parent {first}; undep that first",
                child.id
            ));
        }
        None => {
            check_depth(draft, parent, height(&draft.board, child))?;
            parent.id.to_string()
        }
    };
    draft.emit(child.id, Kind::ParentChanged(pb::ParentChanged { parent }))
}

/// How many levels a node and its descendants take.
fn height(board: &Board, node: &Node) -> usize {
    let children = board.each(&node.edges.children);
    1 + children.map(|it| height(board, it)).max().unwrap_or(0)
}

pub fn check_depth(draft: &Draft, parent: &Node, levels: usize) -> Decided {
    match draft.board.lineage(parent.id).count() + levels <= DEEPEST {
        true => Ok(()),
        false => invalid(format!("nodes nest at most {DEEPEST} deep")),
    }
}

/// A run's order can be changed only ahead of its work, and never round a failure or a run's own steps.
fn check_under_run(draft: &Draft, blocker: &Node, blocked: &Node, remove: bool) -> Decided {
    let Some(run) = blocked.run else {
        return Ok(());
    };
    let is_the_runs_own = |node: &Node| !node.is_hand_made() && (node.is_synth() || node.is_ask());
    let is_open_ask = matches!(blocked.flow, Flow::Ask(Some(_)));
    let why = match () {
        () if matches!(draft.run_of(run).step, Step::Ending(_) | Step::Ended) => "the run is over",
        () if blocked.status != Status::Open || is_open_ask => "it has started",
        () if is_the_runs_own(blocker) || is_the_runs_own(blocked) => {
            "the edge concerns a step of the run's own"
        }
        () if remove && blocker.is_closed() && !blocker.is_done() => {
            "its blocker has not succeeded; `subcrew skip` gives a task up"
        }
        () => return Ok(()),
    };
    wrong_state(format!(
        "what {} waits for under run {run} cannot be changed: {why}",
        blocked.id
    ))
}
