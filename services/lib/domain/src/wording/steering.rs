//! The tasks that a run gets beyond its plan, and what agents are told of them.

use subcrew_analysis::text::{one_line, shorten};
use subcrew_proto::{self as pb, Outcome};
use subcrew_view::text::{capital, short};

use super::{name, nodes::node, quote};
use crate::{
    Board,
    board::{Node, Run},
};

const TITLE_CHARS: usize = 80;
/// Of each task that a prompt describes beside its own, and of them all.
const TASK_BYTES: usize = 8 << 10;
const TASKS_BYTES: usize = 96 << 10;

/// A task in a person's own words. Without a title it gets their first line.
pub fn asked(title: &str, text: &str) -> pb::NodeCreated {
    let mut lines = [title].into_iter().chain(text.lines()).map(str::trim);
    let line = one_line(lines.find(|line| !line.is_empty()).unwrap_or_default());
    let title = match line.char_indices().nth(TITLE_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    };
    let body = format!(
        "<task>\n{}\n</task>\n\n**Acceptance:** all that the task asks for is done, and nothing else.\n",
        text.trim()
    );
    node(title, body)
}

/// Stands among the rulings, so that an earlier one does not undo a revision.
pub fn comes_later(revision: &Node) -> String {
    format!(
        "{} was asked for after the decisions before this one, and wins where it differs from them.",
        capital(&name(revision))
    )
}

/// The text of a revision that brings finished work up to what the plan now says.
pub fn reworded(old: &Node, new: &pb::plan_report::Task) -> String {
    format!(
        "Part of the work was done as this text asked:\n\n<before>\n{}\n\n{}\n</before>\n\n\
         The plan now says the following. Change what it takes for the work to meet that.\n\n\
         <now>\n{}\n\n{}\n</now>",
        old.spec.title, old.spec.body, new.title, new.text
    )
}

pub fn branch_review(title: &str, review: &pb::BranchReview) -> pb::NodeCreated {
    if let Some(briefing) = &review.briefing {
        return node(title.into(), briefing.brief.clone());
    }
    let body = format!(
        "A person asks for a review of a change that was written elsewhere. This is what it is \
         meant to do:\n\n<task>\n{}\n</task>\n\n**Acceptance:** the change does all of that, and nothing else.\n",
        review.spec.trim()
    );
    node(title.into(), body)
}

/// With no branch, it only checks the head.
pub fn sync(branch: &str) -> pb::NodeCreated {
    let title = match branch {
        "" => "Run the new check on the work so far".into(),
        branch => format!("Sync with {}", one_line(branch)),
    };
    node(
        title,
        "**Acceptance:** the check passes on the result.\n".into(),
    )
}

/// The task that a sync becomes.
pub fn sync_task(branch: &str, report: &pb::SyncReport) -> pb::NodeCreated {
    let (branch, head, onto) = (one_line(branch), short(&report.head), short(&report.onto));
    let merged = format!(
        "The new commits of {branch} ({onto}) have been merged into the work so far ({head}). The \
         commit that this task starts from is that merge."
    );
    let failure = report.check.as_ref().map(quote).unwrap_or_default();
    let (title, text, criterion) = match report.conflicts.join("\n- ") {
        _ if report.commit == report.head => (
            "Make the work so far pass the new check".into(),
            format!("The project's check has changed, and fails on the work so far. {failure}"),
            "The check passes, and no test or rule is weakened for it.",
        ),
        files if files.is_empty() => (
            format!("Make the check pass with {branch}"),
            format!("{merged} The check fails on it. {failure}"),
            "The check passes, and neither side's work is undone.",
        ),
        files => (
            format!("Resolve the conflicts with {branch}"),
            format!(
                "{merged} It has conflicts in these files:\n\n- {files}\n\nConflicts in text are \
                 committed with their markers. For a file with none, one side deleted it or it is \
                 binary: decide what should stay, which may be what is there."
            ),
            "No conflict marker is left, and both sides keep what they were meant to do.",
        ),
    };
    let body =
        format!("# {title}\n\n{text}\n\n**Acceptance:**\n- {criterion}\n- Nothing else changes.\n");
    node(title, body)
}

pub fn sync_message(run: &Run, branch: &str) -> String {
    let (branch, id) = (one_line(branch), run.id);
    format!(
        "Merge {branch} into {}\n\nSubcrew-Run: {id}\n",
        run.branch()
    )
}

fn sections<'a>(nodes: impl Iterator<Item = &'a Node>) -> String {
    let section = |node: &Node| {
        let (name, title) = (capital(&name(node)), one_line(&node.spec.title));
        let text = match node.spec.body.split_once('\n') {
            Some((heading, rest)) if heading.starts_with('#') => rest.trim_start(),
            _ => &node.spec.body,
        };
        let text = shorten(text, TASK_BYTES);
        format!("\n### {name}: {title}\n\n{text}\n")
    };
    let is_part = |node: &&Node| matches!(node.outcome, Some(Outcome::Success | Outcome::Expanded));
    shorten(
        &nodes.filter(is_part).map(section).collect::<String>(),
        TASKS_BYTES,
    )
}

/// For the final review: the tasks that the plan does not show as they were done.
pub fn beyond_the_plan(board: &Board, run: &Run) -> String {
    let parts = [
        (
            "## Tasks that stay as they were\n\nThe plan changed after these were done. They are \
             part of the change as written here, whatever is said of them above.",
            sections(run.kept.iter().map(|&id| &**board.node(id))),
        ),
        (
            "## Tasks that were added\n\nThese were asked for after the plan. They are part of the \
             change, and where they differ from the plan, the later one wins.",
            sections(run.added.iter().map(|&id| &**board.node(id))),
        ),
    ];
    let parts = parts.iter().filter(|(_, tasks)| !tasks.is_empty());
    parts
        .map(|(head, tasks)| format!("\n{head}\n\n{tasks}\n"))
        .collect()
}

/// For a task that was added to a run: what it adds to.
pub fn work_so_far(board: &Board, node: &Node) -> String {
    let (run, root) = (board.run_of(node.id), board.root_of(node.id));
    let (title, base) = (one_line(&root.spec.title), &run.base);
    let text = format!(
        "\n## The work that this task adds to\n\nIt was asked for after the rest of: {title}\n\n\
         What is finished of that is in the worktree, on top of the commit {base}. Only this task \
         is due now. Where it differs from the plan, it wins.\n"
    );
    text + &beyond_the_plan(board, run)
}
