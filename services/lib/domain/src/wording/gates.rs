//! A gate's title and question: why it fired, and the lines concerned.

use subcrew_analysis::text::one_line;
use subcrew_proto as pb;

use super::name;
use crate::board::{Node, Run};

/// Of how many files the lines are quoted, and how many more are named.
const QUOTED: usize = 8;
const NAMED: usize = 50;

pub fn gate_before_start(
    node: &Node,
    run: &Run,
    classes: &[String],
    raised: &[pb::Risk],
) -> (String, String) {
    let title = format!("May {} start?", name(node));
    let progress = node.spec.progress.as_ref();
    let source = if progress.is_some() {
        "hand-over"
    } else {
        "plan"
    };
    let mut question = format!(
        "{title} The {source} shows \"{}\" as risky: {}.",
        one_line(&node.spec.title),
        classes.join(", ")
    );
    if !node.spec.files.is_empty() {
        question += &format!(" Its files: {}", one_line(&node.spec.files.join(", ")));
    }
    for risk in raised.iter().filter(|risk| classes.contains(&risk.class)) {
        question += &format!("\n\n[{}] {}", risk.class, risk.why);
    }
    if let Some(progress) = progress.filter(|progress| !progress.saved.is_empty()) {
        let (head, saved) = (&run.head, &progress.saved);
        question += &format!("\n\nIts work so far:\n    git diff {head}...{saved}");
    }
    (title, question)
}

pub fn gate_after_review(node: &Node) -> (String, String) {
    let title = match node.task() {
        Some(_) => format!("May {} be merged?", name(node)),
        None => format!("May the change pass {}?", name(node)),
    };
    let its = one_line(&node.spec.title);
    let mut question = format!("{title} \"{its}\" is checked and approved, but it is risky.\n");
    let risks = node.gates.open.iter().map(pb::Risk::from);
    let (said, files): (Vec<_>, Vec<_>) = risks.partition(|risk| risk.path.is_empty());
    for risk in said {
        question += &format!("\n[{}] {}\n", risk.class, risk.why);
    }
    for (i, risk) in files.iter().enumerate().take(QUOTED + NAMED) {
        let path = one_line(&risk.path);
        question += &format!("\n[{}] {path}: {}\n", risk.class, risk.why);
        if i < QUOTED && !risk.lines.is_empty() {
            question += &format!("{}\n", risk.lines);
        }
    }
    if let more @ 1.. = files.len().saturating_sub(QUOTED + NAMED) {
        question += &format!("\nAnd {more} more files.\n");
    }
    let id = node.id;
    question += &format!("\n`subcrew show {id}` has it all.");
    (title, question)
}
