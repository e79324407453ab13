//! The note that each milestone leaves on a run's root. It is for people: a title, and one paragraph
//! with the context, what moved, its effect, the overall progress and the next step.

use subcrew_analysis::text::one_line;
use subcrew_proto::{AskKind, Outcome, RunState, event::Kind};

use crate::{
    Board,
    board::{Flow, Node, Run},
    wording::{capital, name},
};

/// The note for an event that `node` has just taken in.
pub fn note(board: &Board, node: &Node, event: &Kind) -> Option<String> {
    let run = board.runs.get(&node.run?)?;

    let (title, moved) = match event {
        Kind::PlanAccepted(_) => (
            "work has begun".into(),
            "the plan is accepted, so its tasks can start".into(),
        ),
        Kind::PhaseEnded(ended) => (
            format!("{} is complete", one_line(&ended.phase)),
            "all its tasks are in, and the next phase starts from a summary of them".into(),
        ),
        Kind::NodeClosed(closed) if node.is_executable() => {
            let (verb, effect) = match (closed.outcome(), &node.flow) {
                (Outcome::Success, _)
                    if node.is_lens() || !run.accepted && node.spec.progress.is_some() =>
                {
                    return None;
                }
                (Outcome::Success, Flow::Code(_)) if node.merge.is_none() => (
                    "needs no change",
                    "as its check and its spec review confirm, so later work can go on",
                ),
                (Outcome::Success, Flow::Code(_)) => (
                    "is merged",
                    "after its check and both reviews, so later work builds on it",
                ),
                (Outcome::Success, Flow::Review(_)) => {
                    ("has approved", "and confirms that the parts fit together")
                }
                (Outcome::Success, _) if node.has_tag("flow:summary") => return None,
                (Outcome::Success, _) => (
                    "has reported",
                    "with its sources, for the work that follows",
                ),
                (Outcome::Expanded, _) => (
                    "is divided",
                    "into smaller tasks, each with its own reviews",
                ),
                (Outcome::Skipped, _) => return None,
                _ => ("has failed", "so what depends on it cannot start"),
            };
            (
                format!("{} {verb}", short_name(node)),
                format!("{} {verb} {effect}", long_name(node)),
            )
        }
        Kind::AskOpened(ask) if ask.kind() != AskKind::Plan => (
            "a person is needed".into(),
            format!(
                "some work waits on the ask {} ({})",
                node.id,
                one_line(&node.spec.title)
            ),
        ),
        Kind::RunStateChanged(changed) => {
            let title = match changed.state() {
                RunState::Succeeded => "the run has succeeded",
                RunState::Failed => "the run has failed",
                RunState::Cancelled => "the run was cancelled",
                _ => return None,
            };
            let left = match run.published {
                Some(_) => format!("what was merged is on the branch {}", run.branch()),
                None => "nothing was merged, so there is no branch".into(),
            };
            (title.into(), format!("{title}, and {left}"))
        }
        _ => return None,
    };
    let (context, total) = (one_line(&run.plan.title), run.tasks);
    let context = if context.is_empty() {
        one_line(&board.node(run.id).spec.title)
    } else {
        context
    };
    let open = run.lists.open.len().min(total);
    let overall = match total {
        0 => "No step is planned".into(),
        _ => format!("{} of {total} steps are closed", total - open),
    };
    Some(format!(
        "{}\n\nIn \"{context}\", {moved}. {overall}. {}",
        capital(&title),
        next_step(board, run, event)
    ))
}

/// People know a node that has no key by its title, not by its id.
fn short_name(node: &Node) -> String {
    match node.spec.key.is_empty() && !node.is_final_review() {
        true => format!("\"{}\"", one_line(&node.spec.title)),
        false => name(node),
    }
}

fn long_name(node: &Node) -> String {
    match node.spec.key.is_empty() {
        true => short_name(node),
        false => format!("{} ({})", name(node), one_line(&node.spec.title)),
    }
}

fn next_step(board: &Board, run: &Run, event: &Kind) -> String {
    match (event, run.lists.open.get_min()) {
        (Kind::AskOpened(_), _) => "Next, settle it: `subcrew status` shows how.".into(),
        (Kind::RunStateChanged(_), _) => {
            format!("Next, see the result with `subcrew status {}`.", run.id)
        }
        (_, Some(&(_, id))) => format!("Next comes {}.", long_name(board.node(id))),
        (_, None) if run.accepted => "Next, the run is wrapped up.".into(),
        (_, None) => "Next, the plan is written.".into(),
    }
}
