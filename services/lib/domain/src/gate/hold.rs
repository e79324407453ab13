//! The risks that agents have raised. Each stands until a person lifts it, whatever becomes of the
//! review or the turn that raised it.

use std::collections::BTreeSet;

use subcrew_proto::{self as pb, Outcome, event::Kind};

use crate::{
    Board,
    board::{Flow, Node},
    draft::{Decided, Draft},
    gate::detect::is_class_lifted,
    ids::NodeId,
};

impl Draft {
    /// Records those of `risks` that the node does not have yet, and returns all as the node's.
    pub fn raise(&mut self, id: NodeId, mut risks: Vec<pb::Risk>) -> Decided<Vec<pb::Risk>> {
        risks.iter_mut().for_each(|risk| risk.node = id.to_string());
        let run = self.run_of(id);
        let known = run.raised.get(&id).into_iter().flatten();
        let mut known: BTreeSet<_> = known.map(words).collect();
        let new = risks.iter().filter(|risk| known.insert(words(risk)));
        let new: Vec<_> = new.cloned().collect();
        if !new.is_empty() {
            self.emit(id, Kind::RisksRaised(pb::RisksRaised { risks: new }))?;
        }
        Ok(risks)
    }
}

fn words(risk: &pb::Risk) -> (&str, &str) {
    (&risk.class, &risk.why)
}

/// Those that a node answers for, lifted or not: its own and those of the tasks that it is a part of.
/// The final review answers for the whole run's, but for tasks whose work a person has thrown away.
pub fn raised<'a>(board: &'a Board, node: &Node) -> Vec<&'a pb::Risk> {
    let run = board.run_of(node.id);
    let is_dropped = |id: NodeId| {
        let owner = board.node(id);
        matches!(owner.flow, Flow::Code(_)) && owner.outcome == Some(Outcome::Skipped)
    };
    if node.is_final_review() || node.is_lens() || node.flow == Flow::Root {
        let kept = run.raised.iter().filter(|(id, _)| !is_dropped(**id));
        return kept.flat_map(|(_, risks)| risks).collect();
    }
    let owners = board.lineage(node.id).filter(|above| above.id != run.id);
    let risks = owners.filter_map(|owner| run.raised.get(&owner.id));
    risks.flatten().collect()
}

/// Those of the risks that a node answers for, and of `more`, that keep its commit from going on.
pub fn unlifted(board: &Board, node: &Node, more: &[pb::Risk]) -> Vec<pb::Risk> {
    let run = board.run_of(node.id);
    let owner = |risk: &pb::Risk| NodeId::parse(&risk.node).map_or(node, |id| board.node(id));
    let is_lifted = |risk: &pb::Risk| {
        let owner = owner(risk);
        let mut lifted = owner.lifted_paths.iter();
        let said = (owner.id, risk.class.clone(), risk.why.clone());
        // A class alone says nothing that a person who has let that class through does not know.
        let is_covered = |(class, path): &(String, String)| {
            *class == risk.class && !risk.explained && (risk.path.is_empty() || *path == risk.path)
        };
        is_class_lifted(board, owner, &risk.class)
            || run.let_through.contains(&said)
            || lifted.any(is_covered)
    };
    let mut seen = BTreeSet::new();
    let all = raised(board, node).into_iter().chain(more);
    let all = all.filter(|risk| seen.insert((words(risk), &risk.path, &risk.node)));
    let mut open: Vec<_> = all.filter(|risk| !is_lifted(risk)).collect();

    // A review of merged work may well repeat what a person has let through in one of the tasks.
    let is_of_merged_work =
        |risk: &pb::Risk| risk.path.is_empty() && matches!(owner(risk).flow, Flow::Review(_));
    if open.iter().any(|risk| is_of_merged_work(risk)) {
        let lifted = run.raised.values().flatten().filter(|risk| is_lifted(risk));
        let lifted: BTreeSet<_> = lifted.map(words).collect();
        let repeats = |risk: &pb::Risk| {
            lifted.contains(&words(risk)) || !risk.explained && run.lifted.contains(&risk.class)
        };
        open.retain(|risk| !is_of_merged_work(risk) || !repeats(risk));
    }
    open.into_iter().cloned().collect()
}
