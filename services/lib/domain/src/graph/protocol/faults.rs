//! The check that a graph must pass before it is run.

use std::collections::BTreeSet;

use subcrew_analysis::risks::RiskClass;
use subcrew_proto::{Outcome, validation::Fault};

use super::{EXECUTABLE, PROTOCOL, named_flows};
use crate::{
    Board,
    board::{Flow, Node},
    ids::NodeId,
    job::routes,
};

pub fn graph_faults(board: &Board, root: NodeId) -> Vec<Fault> {
    let nodes = board.subtree(root);
    let mut faults = Vec::new();
    let mut note = |node: NodeId, fault: String| {
        let node = node.to_string();
        faults.push(Fault { node, fault });
    };
    for node in &nodes {
        for fault in faults_of(node, node.id == root) {
            note(node.id, fault);
        }
        for (id, fault) in fan_out_faults(board, node) {
            note(id, fault);
        }
    }
    let mut open = nodes[1..]
        .iter()
        .filter(|node| !node.is_closed())
        .peekable();
    let free =
        |node: &&Node| node.edges.waits_for.is_empty() && node.edges.undone_children.is_empty();
    if nodes.len() == 1 {
        note(root, "it has no children, so nothing is ready".into());
    } else if open.peek().is_some() && !open.any(free) {
        note(root, "nothing under it is ready".into());
    }
    faults
}

/// What is wrong with a node by itself.
pub fn faults_of(node: &Node, is_root: bool) -> Vec<String> {
    let mut faults = Vec::new();
    let kinds: Vec<_> = node.tag_values("kind:").collect();
    let (wanted, executable): (&[_], _) = match kinds[..] {
        ["root"] if is_root => (&["node:root"], false),
        [_] if is_root => return vec!["the top of the graph must have kind:root".into()],
        ["goal" | "spawn" | "fork" | "synth"] => (&[EXECUTABLE], true),
        ["ask"] => (&["ctx:human", "actor:user"], false),
        _ => {
            let choice = match is_root {
                true => "root",
                false => "goal, spawn, fork, synth or ask",
            };
            faults.push(format!("it needs exactly one kind:* tag: {choice}"));
            (&[], !is_root && node.has_tag(EXECUTABLE))
        }
    };
    let missing = [PROTOCOL]
        .iter()
        .chain(wanted)
        .filter(|tag| !node.has_tag(tag));
    faults.extend(missing.map(|tag| format!("it lacks the tag {tag}")));
    // These hold for the nodes under it too, so a root may have them.
    faults.extend(
        node.tag_values("risk:")
            .filter_map(|class| RiskClass::parse(class).err()),
    );
    faults.extend(routes::of(node).err());
    if !executable {
        let stray = node.has_tag(EXECUTABLE);
        faults
            .extend(stray.then(|| format!("it is not executable, so remove its tag {EXECUTABLE}")));
        return faults;
    }
    if !matches!(
        node.tag_values("ctx:").collect::<Vec<_>>()[..],
        ["clean" | "inherit"]
    ) {
        faults.push("it needs exactly one of ctx:clean and ctx:inherit".into());
    }
    if node.is_closed() && node.outcome.is_none() {
        faults.push("it is closed with no outcome".into());
    }
    // The text of a plan's task is its criterion, if it names no other.
    let body = node.spec.body.to_lowercase();
    if node.is_hand_made() && !body.contains("acceptance") && !body.contains("done when") {
        faults.push("its body has no acceptance criteria: add them after \"Acceptance:\"".into());
    }
    if named_flows(node).count() > 1 {
        faults.push("it names more than one flow".into());
    }

    faults
}

/// Every branch of a fan-out must lead to a synth among its siblings. Directly under a root the synth
/// may be left out, because a run ends with a final review of everything.
fn fan_out_faults(board: &Board, parent: &Node) -> Vec<(NodeId, String)> {
    let mut children: Vec<_> = board.each(&parent.edges.children).collect();
    children.retain(|child| child.has_tag(EXECUTABLE));
    children.sort_by_key(|child| child.number);
    let (synths, branches): (Vec<_>, Vec<_>) = children.into_iter().partition(|c| c.is_synth());
    let expanded = parent.outcome == Some(Outcome::Expanded);
    if synths.is_empty() {
        let fans_out = expanded || branches.len() > 1 && !parent.has_tag("kind:root");
        let fault = "its children need a kind:synth child that they all block";
        return Vec::from_iter(fans_out.then(|| (parent.id, fault.into())));
    }
    if parent.flow == Flow::Root {
        return Vec::new();
    }
    let starts = || synths.iter().map(|synth| synth.id);
    let before = reach(board, starts(), |node| &node.edges.blockers);
    let after = reach(board, starts(), |node| &node.edges.dependents);
    let loose = branches.iter().filter(|branch| {
        let apart = branch.has_tag("kind:goal") && !expanded;
        !apart && !before.contains(&branch.id) && !after.contains(&branch.id)
    });
    let fault = format!("it does not block the synth {}", synths[0].id);
    let loose = loose.map(|branch| (branch.id, fault.clone()));
    let idle = synths
        .iter()
        .filter(|synth| synth.edges.blockers.is_empty() && synth.edges.children.is_empty());
    loose
        .chain(idle.map(|synth| (synth.id, "it is a synth, but nothing blocks it".into())))
        .collect()
}

fn reach(
    board: &Board,
    starts: impl Iterator<Item = NodeId>,
    next: fn(&Node) -> &imbl::OrdSet<NodeId>,
) -> BTreeSet<NodeId> {
    let (mut seen, mut waiting) = (BTreeSet::new(), Vec::from_iter(starts));
    while let Some(id) = waiting.pop() {
        waiting.extend(next(board.node(id)).iter().filter(|&&id| seen.insert(id)));
    }
    seen
}
