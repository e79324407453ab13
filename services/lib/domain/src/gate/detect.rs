//! Finding the risks in a task's diff.

use std::collections::BTreeSet;

use subcrew_analysis::{
    ownership,
    risks::{self, Patterns},
};
use subcrew_proto::{self as pb, Outcome};

use crate::{
    Board,
    board::{Node, Run},
    ids::NodeId,
    wording,
};

pub fn patterns(run: &Run) -> Patterns {
    let own = run.started.config.as_ref().map(|config| &config.gates[..]);
    // They were checked when the run started.
    Patterns::new(own.unwrap_or_default()).unwrap_or_default()
}

/// The risks of a task's work.
pub fn of_work(board: &Board, node: &Node, edits: &[pb::FileEdit]) -> Vec<pb::Risk> {
    let run = board.run_of(node.id);
    // A subtask's files were declared by an implementer, which could name a test that it wants to
    // weaken. So only the files of the task that was first divided count as declared.
    let ancestors = board
        .lineage(node.id)
        .filter(|above| above.outcome == Some(Outcome::Expanded));
    let whole = &ancestors.last().unwrap_or(node).spec;
    // A hand-over's file is no more trusted, so nothing is declared for work that came with one.
    let is_inherited = whole.progress.iter().any(|done| !done.saved.is_empty());
    let declared = if is_inherited { &[][..] } else { &whole.files };
    let declared = ownership::from_root(run.directory(), declared);
    let mut found = risks::risks_of(edits, &declared, &patterns(run));
    found.extend(overlaps(board, node, edits));
    found
}

/// Changed files that the task did not declare, and that belong to a task which may run beside it.
fn overlaps(board: &Board, node: &Node, edits: &[pb::FileEdit]) -> Vec<pb::Risk> {
    let directory = board.run_of(node.id).directory();
    let own = &ownership::from_root(directory, &node.spec.files);
    let beyond = |path: &&String| {
        !path.is_empty() && !ownership::names(own, path) && !risks::is_lock_file(path)
    };
    let strays = edits.iter().flat_map(|edit| {
        let paths = BTreeSet::from([&edit.path, &edit.old_path]);
        paths
            .into_iter()
            .filter(beyond)
            .map(move |path| (edit, path))
    });
    let strays: Vec<_> = strays.collect();
    // A task that declares no files runs alone, and owns them all.
    if own.is_empty() || strays.is_empty() {
        return Vec::new();
    }
    let mut owners = board.subtree(board.run_of(node.id).id);
    owners.retain(|other| {
        let gave_up = matches!(other.outcome, Some(Outcome::Skipped | Outcome::Expanded));
        other.is_code() && !gave_up
    });
    let risk = |(edit, path): (&pb::FileEdit, &String)| {
        let mut owners = owners.iter().filter(|other| {
            ownership::names(&ownership::from_root(directory, &other.spec.files), path)
        });
        let owner = owners.find(|other| !are_ordered(board, node.id, other.id))?;
        let why = format!(
            "{} owns it, and neither task waits for the other",
            wording::name(owner)
        );
        Some(risks::of_file(risks::RiskClass::Overlap, edit, why))
    };
    strays.into_iter().filter_map(risk).collect()
}

/// Whether one waits for the other. A subtask also waits for all that its ancestors wait for.
fn are_ordered(board: &Board, one: NodeId, other: NodeId) -> bool {
    let precedes = |first, then| {
        let apart = |above: &&Node| board.lineage(first).all(|shared| shared.id != above.id);
        let mut ancestors = board.lineage(then).take_while(apart);
        board.comes_before(first, then)
            || ancestors.any(|whole| board.comes_before(first, whole.id))
    };
    precedes(one, other) || precedes(other, one)
}
