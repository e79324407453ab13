//! What the board says to people, and writes into commits.

mod checks;
mod gates;
mod hand_offs;
mod nodes;
mod sandbox;
mod steering;

use subcrew_analysis::text::one_line;
use subcrew_proto::{self as pb, StuckCause};

use crate::{
    Board,
    board::{Flow, Node, Run},
    ids::Sha,
};

pub use checks::*;
pub use gates::*;
pub use hand_offs::*;
pub use nodes::*;
pub use sandbox::*;
pub use steering::*;

/// How many tasks the plan's ask lists. Those with risks are listed in any case.
const LISTED_TASKS: usize = 200;

pub fn name(node: &Node) -> String {
    subcrew_view::node::name(&node.label())
}

fn label(node: &Node) -> String {
    match node.spec.key.as_str() {
        "" => node.id.to_string(),
        key => one_line(key),
    }
}

pub fn plan(board: &Board, run: &Run, base: Option<&pb::CheckResult>) -> String {
    let open = board.open_nodes(run.id);
    let planned = |node: &Node| node.is_hand_made() || !node.is_synth();
    let is_work = |node: &Node| planned(node) && node.is_executable() || node.is_manual_task();
    let tasks: Vec<_> = open.filter(|node| planned(node)).collect();
    let mut text = format!("Run this plan? {}\n\n", one_line(&run.plan.title));
    let by_the_planner = run.started.parallelize || !run.started.goal.is_empty();
    let (mut unlisted, mut phase) = (0, "");
    for (i, task) in tasks.iter().enumerate() {
        let created = &task.spec;
        let risks = Vec::from_iter(task.gates.planned.iter().map(|class| class.name()));
        if i >= LISTED_TASKS && risks.is_empty() {
            unlisted += 1;
            continue;
        }
        if created.phase != phase {
            phase = &created.phase;
            text += &format!("{}\n", one_line(phase));
        }
        text += &format!("  {}  {}", label(task), one_line(&created.title));
        let mut after: Vec<_> = board.each(&task.edges.waits_for).collect();
        after.retain(|blocker| planned(blocker));
        after.sort_by_key(|blocker| blocker.number);
        let after: Vec<_> = after.into_iter().map(label).collect();
        if !after.is_empty() {
            text += &format!(" (after {})", one_line(&after.join(", ")));
        }
        if !risks.is_empty() {
            text += &format!(" [risk: {}]", risks.join(", "));
        }
        if task.is_manual_task() {
            text += " [for a person]";
        }
        text.push('\n');
        // Nobody has seen these yet, and they decide what runs side by side.
        if by_the_planner && task.is_code() {
            let files = match created.files.is_empty() {
                true => "any, so it runs alone".into(),
                false => one_line(&created.files.join(", ")),
            };
            text += &format!("       files: {files}\n");
        }
    }
    if unlisted > 0 {
        text += &format!("  and {unlisted} more\n");
    }
    let as_planned = |node: &&Node| {
        let blockers = board.each(&node.edges.waits_for);
        pb::plan_report::Task {
            key: label(node),
            phase: node.spec.phase.clone(),
            files: node.spec.files.clone(),
            blocked_by: blockers
                .filter(|node| is_work(node) && !node.is_closed())
                .map(label)
                .collect(),
            research: !node.is_code(),
            manual: node.is_manual_task(),
            priority: node.spec.priority,
            ..Default::default()
        }
    };
    let work = tasks.iter().filter(|node| is_work(node)).map(as_planned);
    text.push('\n');
    let work = Vec::from_iter(work);
    text += &crate::outlook(&work);
    if let Some(estimate) = crate::outlook::estimate(board, run.limits.agents, &work)
        && board.writes_code(run.id)
    {
        text += &subcrew_view::usage::estimate(&estimate, run.allowance_usd());
    }
    if run.started.parallelize {
        let (written, proposed) = (run.plan.written_depth, run.plan.depth);
        text +=
            &format!("The critical path: {written} tasks as written, {proposed} as proposed.\n");
    }
    if !run.plan.doubt.is_empty() {
        text += &format!("{}.\n", subcrew_view::text::capital(&run.plan.doubt));
    }
    text += &project_hosts(run);
    let in_the_way = match run.blocked.get(&run.id) {
        Some(it) => format!("\n\n{}", blocked(it)),
        None => String::new(),
    };
    text + &match base {
        None if !board.writes_code(run.id) => {
            "No code is changed: the run ends in a report.".into()
        }
        None => "The project has no check: only the reviews guard these tasks.".into(),
        Some(check) if check.passed => "The check passes on the base commit.".into(),
        Some(check) => format!(
            "The check FAILS on the base commit ({}), and no task is reviewed until it passes.\n\n{}{in_the_way}",
            check.ending,
            red_check(board.node(run.id), run, check)
        ),
    }
}

/// What a person may not think of, beyond approving, answering and denying.
pub fn ways_on(node: &Node, cause: StuckCause) -> &'static str {
    match (&node.flow, cause) {
        (_, StuckCause::RedBase) => {
            "Approve to have its work checked again, and fixed once more if it still fails. If this \
             task is to mend the failure, answer with how. It goes on by itself once another task \
             has passed the check and is done."
        }
        (Flow::Code(Some(task)), StuckCause::NoChange) if task.stage.is_check() => {
            "Approve to have its work checked again, and fixed once more if it still fails. Answer \
             to tell the implementer what to do."
        }
        (Flow::Code(Some(task)), StuckCause::NoChange) if !task.is_unchanged() => {
            "Approve to give it another turn. If it still changes nothing, the check and the spec \
             reviewer then decide whether the task is met as things stand."
        }
        (Flow::Code(_), StuckCause::NoChange) => {
            "If the task needs no change, skip it. If its work is right as it stands, say so in an \
             answer, and it is checked and reviewed again."
        }
        (_, StuckCause::TooLarge) => {
            "Approve to have it committed, or answer to say what the implementer should do instead."
        }
        (_, StuckCause::Setbacks) => "Once the cause is mended, approve to try again.",
        (_, StuckCause::Unusable) => "Approve to have it try again, or answer to tell it how.",
        (_, StuckCause::ResearchBudget) => {
            "Approve to allow that, or answer with what it needs to know."
        }
        (_, StuckCause::NoVerdict) => "Approve to have a fresh reviewer try.",
        _ => "",
    }
}

/// For a join or the final review, which would otherwise miss the task.
pub fn skipped(node: &Node) -> pb::Ruling {
    let (name, title) = (name(node), one_line(&node.spec.title));
    pb::Ruling {
        question: format!("Is {name} ({title}) part of this change?"),
        answer: "No. It was skipped, so its absence is no fault.".into(),
        ..Default::default()
    }
}

pub fn finish_message(run: &Run) -> String {
    let (title, id) = (one_line(&run.plan.title), run.id);
    format!("Merge {}: {title}\n\nSubcrew-Run: {id}\n", run.branch())
}

pub fn merge_message(node: &Node, reviewed: &Sha) -> String {
    let (key, title) = (one_line(&node.spec.key), one_line(&node.spec.title));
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
