//! A run's report, as Markdown.

use subcrew_proto::{self as pb, RunState, Word};

use super::words::{short, standing, totals};

/// The run was `plan write`'s, so its plan is all that it has to show.
pub fn has_only_planned(run: &pb::Run) -> bool {
    let has_tasks = run.tasks.iter().any(|task| !task.key.is_empty());
    run.state() == RunState::Succeeded && !run.plan_blob.is_empty() && !has_tasks
}

/// What the research found, or else a summary of the work.
pub fn report(run: &pb::Run) -> String {
    if !run.report.is_empty() {
        return format!("{}\n", run.report.trim_end());
    }
    let (title, state) = (plain(&run.title), run.state().word());
    let totals = totals(run, run.updated_ms);
    let mut text = format!("# {title}\n\nRun `{}`, {state}: {totals}.\n", run.id);
    if !run.reason.is_empty() {
        text += &format!("\nCause: {}\n", plain(&run.reason));
    }
    if !run.branch.is_empty() {
        let (base, head) = (short(&run.base), short(&run.head));
        text += &format!("\nBranch `{}`, from `{base}` to `{head}`.\n", run.branch);
    }
    if !run.tasks.is_empty() {
        text += "\n| task | title | state | fixes |\n|---|---|---|--:|\n";
    }
    for task in &run.tasks {
        let (key, title, state) = (plain(&task.key), plain(&task.title), standing(task).1);
        text += &format!("| {key} | {title} | {state} | {} |\n", task.rounds);
    }
    text
}

/// One line that Markdown shows as it is.
fn plain(text: &str) -> String {
    let mut plain = String::new();
    for c in text.chars() {
        if "\\`*_[]<>|~&".contains(c) {
            plain.push('\\');
        }
        plain.push(if c.is_control() { ' ' } else { c });
    }
    plain
}
