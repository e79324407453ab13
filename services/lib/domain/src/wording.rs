//! What the board says to people, and writes into commits and briefs.

use std::fmt::Write;

use subcrew_proto::{self as pb, StuckCause};

use crate::{
    Board,
    board::{Flow, Node, Run},
    ids::Sha,
    text::one_line,
};

/// How many tasks the plan's ask lists. Those with risks are listed in any case.
const LISTED_TASKS: usize = 200;

/// "task 2", "the final review".
pub fn name(node: &Node) -> String {
    match &node.flow {
        Flow::Root => "the run".into(),
        Flow::Review(_) => "the final review".into(),
        Flow::Ask(_) => format!("ask {}", node.id),
        Flow::Code(_) if node.created.key.is_empty() => format!("task {}", node.id),
        Flow::Code(_) => format!("task {}", one_line(&node.created.key)),
    }
}

pub fn plan(board: &Board, run: &Run, base: Option<&pb::CheckResult>) -> String {
    let open = run.lists.open.iter().map(|&(_, id)| board.node(id));
    let tasks: Vec<_> = open.filter(|n| matches!(n.flow, Flow::Code(_))).collect();
    let mut text = format!("Run this plan? {}\n\n", one_line(&run.plan.title));
    let mut unlisted = 0;
    for (i, task) in tasks.iter().enumerate() {
        let created = &task.created;
        if i >= LISTED_TASKS && created.risks.is_empty() {
            unlisted += 1;
            continue;
        }
        let _ = write!(text, "  {}  {}", created.key, one_line(&created.title));
        let mut after: Vec<_> = task.waits_for.iter().map(|&id| board.node(id)).collect();
        after.sort_by_key(|blocker| blocker.number);
        let after: Vec<_> = after.iter().map(|node| node.created.key.as_str()).collect();
        if !after.is_empty() {
            let _ = write!(text, " (after {})", one_line(&after.join(", ")));
        }
        if !created.risks.is_empty() {
            let _ = write!(text, " [risk: {}]", created.risks.join(", "));
        }
        text.push('\n');
    }
    if unlisted > 0 {
        let _ = writeln!(text, "  and {unlisted} more");
    }
    text.push('\n');
    text + &match base {
        None => "The project has no check: only the reviews guard these tasks.".into(),
        Some(check) if check.passed => "The check passes on the base commit.".into(),
        Some(check) => format!(
            "The check FAILS on the base commit ({}), and no task is reviewed until it passes. \
             `subcrew show {}` has its output.",
            check.ending, run.id
        ),
    }
}

/// What a person may not think of, beyond approving, answering and denying.
pub fn ways_on(node: &Node, cause: StuckCause) -> &'static str {
    match (&node.flow, cause) {
        (Flow::Code(_), StuckCause::NoChange) => {
            "If the task needs no change, skip it. If its work is right as it stands, say so in an \
             answer, and it is checked and reviewed again."
        }
        (_, StuckCause::Setbacks) => "Once the cause is mended, approve to try again.",
        (_, StuckCause::NoVerdict) => "Approve to have a fresh reviewer try.",
        _ => "",
    }
}

pub fn merge_message(node: &Node, reviewed: &Sha) -> String {
    let (key, title) = (one_line(&node.created.key), one_line(&node.created.title));
    let (subject, task) = match key.as_str() {
        "" => (title, String::new()),
        _ => (
            format!("Task {key}: {title}"),
            format!("Subcrew-Task: {key}\n"),
        ),
    };
    format!(
        "{subject}\n\nSubcrew-Node: {}\n{task}Subcrew-Reviewed: {reviewed}\n",
        node.id
    )
}

pub fn final_review() -> pb::NodeCreated {
    pb::NodeCreated {
        title: "Final review".into(),
        body: "Review the whole change, from the run's base to its head.\n\n\
               **Acceptance:**\n- The tasks together do what the plan set out to do.\n\
               - No finding is above LOW.\n"
            .into(),
        ..Default::default()
    }
}

pub fn final_fix(review: &str) -> pb::NodeCreated {
    let quoted: String = review.lines().flat_map(|line| ["> ", line, "\n"]).collect();
    pb::NodeCreated {
        title: "Fix the final review's findings".into(),
        body: format!(
            "# Fix the final review's findings\n\n\
             Several tasks were implemented one by one and merged. A reviewer then read the change \
             as a whole, and rejected it:\n\n{quoted}\n\
             You may change any file that a finding concerns.\n\n\
             **Acceptance:**\n\
             - Every CRITICAL, HIGH and MEDIUM finding is fixed, with a test where it is about \
             behaviour. LOW ones are optional.\n\
             - Nothing else changes.\n"
        ),
        ..Default::default()
    }
}
