//! A plan, as `plan check` shows it.

use subcrew_plan::{Plan, Task, TaskState};

use super::counted;
use crate::terminal::{Page, Tone};

pub fn plan(plan: &Plan, outlook: &str, warnings: &[String]) -> Page {
    let count = |state| plan.tasks.iter().filter(|task| task.state == state).count();
    let mut summary = format!("{} ({})", counted(plan.tasks.len(), "task"), plan.format);
    for (state, word) in [(TaskState::Done, "done"), (TaskState::Skipped, "skipped")] {
        if count(state) > 0 {
            summary += &format!(", {} {word}", count(state));
        }
    }
    summary += &format!("; stated dependencies: {}", plan.stated_dependencies);
    let mut page = Page::new();
    page.line(Tone::Strong, &plan.title).text(summary);

    let keys = plan.tasks.iter().map(|task| task.key.chars().count());
    let key_width = keys.max().unwrap_or(0);
    let mut phase = None;
    for task in &plan.tasks {
        if phase.replace(&task.phase) != Some(&task.phase) {
            page.blank();
            if let Some(name) = &task.phase {
                page.line(Tone::Strong, name);
            }
        }
        page.append(entry(task, key_width));
    }

    page.blank();
    if count(TaskState::Open) == 0 {
        page.line(Tone::Good, "Nothing is left to run.");
    } else {
        page.block(0, outlook.trim_end());
    }
    page.warnings(warnings);
    if !plan.doubts.is_empty() {
        let format = plan.format;
        page.blank().line(Tone::Warning, format!(
            "This reading is in doubt, so --yes does not run it until `--format {format}` confirms it. \
             `subcrew plan convert --with-agent` has the planner read the document instead."
        ));
    }
    page
}

fn entry(task: &Task, key_width: usize) -> Page {
    let mut page = Page::new();
    page.span(Tone::Command, format!("  {:key_width$}  ", task.key));
    match task.state {
        TaskState::Done => page.line(Tone::Faint, format!("{} (done)", task.title)),
        TaskState::Skipped if task.held => {
            page.line(Tone::Warning, format!("{} (held)", task.title))
        }
        TaskState::Open if task.manual => page.text(format!("{} (manual)", task.title)),
        TaskState::Skipped => page.line(Tone::Faint, format!("{} (skipped)", task.title)),
        TaskState::Open if task.optional => page.text(format!("{} (optional)", task.title)),
        TaskState::Open => page.text(&task.title),
    };
    let code = match &task.moved_behind[..] {
        [] => None,
        [first, .., last] if task.moved_behind.len() > 3 => Some(format!("{first} to {last}")),
        few => Some(few.join(", ")),
    };
    if let Some(code) = code {
        let moved = format!("moved behind its code ({code}), so that the tests pass");
        page.line(Tone::Warning, format!("  {:key_width$}  {moved}", ""));
    }
    for (tone, name, list) in [
        (Tone::Faint, "after", &task.blocked_by),
        (Tone::Faint, "files", &task.files),
        (Tone::Warning, "risks", &task.risks),
    ] {
        if task.state == TaskState::Open && !list.is_empty() {
            page.line(
                tone,
                format!("  {:key_width$}  {name}: {}", "", list.join(", ")),
            );
        }
    }
    page
}
