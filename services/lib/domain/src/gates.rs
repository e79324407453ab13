//! Gates: which risks hold a node back, and who has lifted them. Only a person ever does.

use std::collections::{BTreeMap, BTreeSet};

use subcrew_proto::{self as pb, Outcome};

use crate::{
    Board,
    board::{Flow, Node, Run},
    ids::NodeId,
    ownership,
    risks::{self, Patterns},
    text::one_line,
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
    // An implementer wrote the files of its parts, and so could declare a test that it wants to weaken.
    let wholes = board
        .lineage(node.id)
        .filter(|above| above.outcome == Some(Outcome::Expanded));
    let whole = &wholes.last().unwrap_or(node).spec;
    // So could a hand-over's file, for the work that came with it.
    let declared = match whole
        .progress
        .as_ref()
        .filter(|done| !done.saved.is_empty())
    {
        Some(_) => &[][..],
        None => &whole.files,
    };
    let mut found = risks::risks_of(edits, declared, &patterns(run));
    found.extend(overlaps(board, node, edits));
    found
}

/// Files beyond its own that a task owns which no edge orders against it.
fn overlaps(board: &Board, node: &Node, edits: &[pb::FileEdit]) -> Vec<pb::Risk> {
    let own = &node.spec.files;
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
        matches!(other.flow, Flow::Code(_)) && !gave_up
    });
    let risk = |(edit, path): (&pb::FileEdit, &String)| {
        let mut owners = owners
            .iter()
            .filter(|other| ownership::names(&other.spec.files, path));
        let owner = owners.find(|other| !are_ordered(board, node.id, other.id))?;
        let why = format!(
            "{} owns it, and neither task waits for the other",
            wording::name(owner)
        );
        Some(risks::of_file("overlap", edit, why))
    };
    strays.into_iter().filter_map(risk).collect()
}

/// A part comes after all that its whole comes after.
fn are_ordered(board: &Board, one: NodeId, other: NodeId) -> bool {
    let precedes = |first, then| {
        let apart = |above: &&Node| board.lineage(first).all(|shared| shared.id != above.id);
        let mut wholes = board.lineage(then).take_while(apart);
        board.comes_before(first, then) || wholes.any(|whole| board.comes_before(first, whole.id))
    };
    precedes(one, other) || precedes(other, one)
}

/// The classes that a node waits on: those of its approved commit, or those that the plan shows.
pub fn open_classes(board: &Board, node: &Node) -> Vec<String> {
    let classes = node
        .gate
        .iter()
        .map(|risk| &risk.class)
        .chain(&node.spec.risks);
    let open = classes.filter(|class| !is_class_lifted(board, node, class));
    open.cloned().collect::<BTreeSet<_>>().into_iter().collect()
}

/// Those of `risks` that keep a node's commit from going on.
pub fn unlifted(board: &Board, node: &Node, risks: &[pb::Risk]) -> Vec<pb::Risk> {
    let run = board.run_of(node.id);
    let is_lifted = |risk: &pb::Risk| {
        let mut lifted = node
            .lifted_paths
            .iter()
            .filter(|(class, _)| *class == risk.class);
        // A reviewer names no path. It may well mean what a person has already let through.
        let seen_in_a_task =
            matches!(node.flow, Flow::Review(_)) && run.lifted.contains(&risk.class);
        is_class_lifted(board, node, &risk.class)
            || lifted.any(|(_, path)| risk.path.is_empty() || *path == risk.path)
            || risk.path.is_empty() && seen_in_a_task
    };
    risks
        .iter()
        .filter(|risk| !is_lifted(risk))
        .cloned()
        .collect()
}

fn is_class_lifted(board: &Board, node: &Node, class: &str) -> bool {
    let shown = |above: &Node| above.lifted && above.spec.risks.iter().any(|shown| shown == class);
    board.run_of(node.id).allowed.contains(class) || board.lineage(node.id).any(shown)
}

/// Git shows no gate that the plan or a reviewer raised, so a hand-over's commit names each gate in a
/// `Subcrew-Gate` trailer. Puts those back that its file's tasks lack, given the message of that commit.
pub fn keep_gates(tasks: &mut [pb::plan_report::Task], message: &str) -> Result<(), String> {
    let open = tasks.iter_mut().filter(|task| !task.finished);
    // Keys that differ may read the same in a trailer, and the gate then holds for each.
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for task in open {
        by_key.entry(one_line(&task.key)).or_default().push(task);
    }
    for (class, key) in trailers(message, "Subcrew-Gate: ").filter_map(|gate| gate.split_once(' '))
    {
        risks::check_class(class)?;
        let Some(named) = by_key.get_mut(key) else {
            return Err(format!(
                "task {key} was handed over with a gate on {class}, but the file has no such open task"
            ));
        };
        for task in named {
            if !task.risks.iter().any(|risk| risk == class) {
                task.risks.push(class.into());
            }
        }
    }
    Ok(())
}

/// Whether this is the message of a commit that hands `head` over. Another's would name no gate.
pub fn hands_over(message: &str, head: &str) -> bool {
    trailers(message, "Subcrew-Head: ").any(|named| named == head)
}

fn trailers<'a>(message: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    message
        .lines()
        .filter_map(move |line| line.strip_prefix(label))
}
