//! Which risks hold a node back. One that an agent has raised holds until a person lifts it, whatever
//! becomes of the review or the turn that raised it.

use std::collections::BTreeSet;

use subcrew_analysis::risks::RiskClass;
use subcrew_proto::{self as pb, Outcome, event::Kind};

use super::state::{Lift, Origin, Risk};
use crate::{
    Board,
    board::{Flow, Node},
    draft::{Decided, Draft},
    ids::NodeId,
};

impl Draft {
    /// Records those of `risks` that the node does not have yet. Returns all, marked as the node's.
    pub fn raise(&mut self, id: NodeId, mut risks: Vec<pb::Risk>) -> Decided<Vec<pb::Risk>> {
        risks.iter_mut().for_each(|risk| risk.node = id.to_string());
        let node = self.node(id);
        let mut known: BTreeSet<_> = node.gates.raised.iter().map(Risk::words).collect();
        let new = risks
            .iter()
            .filter(|risk| known.insert((RiskClass::or_unclear(&risk.class), &risk.why)));
        let new: Vec<_> = new.cloned().collect();
        if !new.is_empty() {
            self.emit(id, Kind::RisksRaised(pb::RisksRaised { risks: new }))?;
        }
        Ok(risks)
    }
}

/// The classes that a node waits on: those of its approved commit, or those that the plan shows.
pub fn open_classes(board: &Board, node: &Node) -> BTreeSet<RiskClass> {
    let classes = node.gates.open.iter().map(|risk| risk.class);
    let classes = classes.chain(node.gates.planned.iter().copied());
    classes
        .filter(|&class| !is_class_lifted(board, node, class))
        .collect()
}

fn is_class_lifted(board: &Board, node: &Node, class: RiskClass) -> bool {
    let mut lineage = board.lineage(node.id);
    lineage.any(|above| above.gates.lifted.contains(&Lift::Class(class)))
}

fn nodes_with_raised_risks(board: &Board, of: NodeId) -> impl Iterator<Item = &Node> {
    board.each(&board.run_of(of).lists.with_raised_risks)
}

/// The raised risks that apply to a node, lifted or not: its own, and those of the tasks that it is
/// a part of. To the final review all of the run's apply, except those of tasks that were skipped.
pub fn raised<'a>(board: &'a Board, node: &Node) -> Vec<&'a Risk> {
    let is_skipped = |owner: &Node| owner.is_code() && owner.outcome == Some(Outcome::Skipped);
    if node.is_final_review() || node.is_lens() || node.flow == Flow::Root {
        let owners = nodes_with_raised_risks(board, node.id).filter(|owner| !is_skipped(owner));
        return owners.flat_map(|owner| &owner.gates.raised).collect();
    }
    let owners = board
        .lineage(node.id)
        .filter(|above| above.flow != Flow::Root);
    owners.flat_map(|owner| &owner.gates.raised).collect()
}

/// The risks that a person must lift before the commit that `review` approves may go on.
pub fn after_approval(board: &Board, node: &Node, review: &pb::ReviewFinished) -> Vec<pb::Risk> {
    let mut risks = node.gates.of_commit.clone();
    risks.extend(review.risks.iter().map(|risk| Risk::read(risk, node.id)));
    if node.is_final_review() {
        risks.extend_from_slice(&board.root_of(node.id).gates.inherited);
    }
    unlifted(board, node, &risks)
        .into_iter()
        .map(Into::into)
        .collect()
}

/// Of the raised risks that apply to the node, and of `more`, those that nobody has lifted.
pub fn unlifted<'a>(board: &'a Board, node: &Node, more: &'a [Risk]) -> Vec<&'a Risk> {
    let mut seen = BTreeSet::new();
    let mut open = raised(board, node);
    open.extend(more);
    open.retain(|&risk| {
        let place = match &risk.origin {
            Origin::Diff { path, .. } => (Some(path), None),
            Origin::Agent { node, .. } => (None, Some(node)),
        };
        seen.insert((risk.words(), place))
            && !is_lifted(board, node, risk)
            && !repeats_a_lifted_risk(board, risk)
    });
    open
}

/// Whether one of the risks that an agent has just raised on the node needs a person.
pub fn needs_a_person(board: &Board, node: &Node, raised: &[pb::Risk]) -> bool {
    let mut risks = raised.iter().map(|risk| Risk::read(risk, node.id));
    risks.any(|risk| !is_lifted(board, node, &risk))
}

fn is_lifted(board: &Board, node: &Node, risk: &Risk) -> bool {
    let class = risk.class;
    match &risk.origin {
        Origin::Diff { path, .. } => {
            let lift = Lift::Path(class, path.clone());
            is_class_lifted(board, node, class) || node.gates.lifted.contains(&lift)
        }
        Origin::Agent { node, explained } => {
            let owner = board.node(*node);
            let has = |lift| owner.gates.lifted.contains(&lift);
            is_class_lifted(board, owner, class)
                || has(Lift::Words(class, risk.why.clone()))
                || !explained && has(Lift::BareMention(class))
        }
    }
}

/// A review of merged work may well repeat what a person has let through in one of the tasks.
fn repeats_a_lifted_risk(board: &Board, risk: &Risk) -> bool {
    let Origin::Agent { node, explained } = risk.origin else {
        return false;
    };
    let has_it_lifted = |owner: &Node| {
        let mut raised = owner.gates.raised.iter();
        raised.any(|other| other.words() == risk.words() && is_lifted(board, owner, other))
    };
    let lifted_in_run = &board.root_of(node).gates.lifted;
    board.node(node).is_review()
        && (!explained && lifted_in_run.contains(&Lift::InMergedTask(risk.class))
            || nodes_with_raised_risks(board, node).any(has_it_lifted))
}
