//! Writes any plan as the Markdown plan.

use std::collections::HashSet;

use crate::{
    Plan, Task, TaskState,
    text::{layout::is_phase, paragraphs, references::task_heading},
};

impl Plan {
    /// The Markdown plan that reads back with the same tasks, order and briefs.
    ///
    /// Text from the source goes between `<!-- begin NAME -->` and `<!-- end NAME -->`, where its
    /// headings, fences and labels cannot be taken for the plan's own.
    pub fn to_markdown(&self) -> String {
        if let Some(source) = &self.markdown {
            return source.clone();
        }
        // A title may read like a task or a phase, and front matter can hold any.
        let plain = task_heading(&self.title).is_none() && !is_phase(&self.title);
        let title = if plain {
            format!("# {}", self.title)
        } else {
            format!("---\ntitle: \"{}\"\n---", self.title)
        };
        let mut parts = vec![title, verbatim("context", &self.context)];
        let mut previous: Option<&Task> = None;
        for task in &self.tasks {
            if previous
                .is_none_or(|last| last.phase != task.phase || last.background != task.background)
            {
                parts.push(section_heading(task.phase.as_deref()));
                parts.push(verbatim("background", &paragraphs(&task.background)));
            }
            parts.extend([
                format!("### {}: {}", name(&task.key), task.title),
                fields(task),
                verbatim("text", &task.text),
                verbatim("acceptance", &task.acceptance),
                verbatim("requirements", &paragraphs(&task.requirements)),
                verbatim("design", &self.design(task)),
                verbatim("note", &task.note),
            ]);
            previous = Some(task);
        }
        paragraphs(parts) + "\n"
    }
}

fn section_heading(phase: Option<&str>) -> String {
    match phase {
        None => "## Tasks".to_owned(),
        Some(name) if is_phase(name) && !name.starts_with("Phase: ") => format!("## {name}"),
        Some(name) => format!("## Phase: {name}"),
    }
}

fn name(key: &str) -> String {
    let plain = pattern!(r"^T?\d+(?:\.\d+)*[a-z]?$").is_match(key);
    if plain {
        format!("Task {key}")
    } else {
        format!("Task `{key}`")
    }
}

fn fields(task: &Task) -> String {
    let waits: Vec<String> = task.blocked_by.iter().map(|key| name(key)).collect();
    let waits = if waits.is_empty() {
        "none".to_owned()
    } else {
        waits.join(", ")
    };
    let mut lines = vec![format!("**Depends on:** {waits}")];
    match task.state {
        TaskState::Open => {}
        TaskState::Done => lines.push("**Status:** done".to_owned()),
        TaskState::Skipped if task.held => lines.push("**Status:** skipped (held)".to_owned()),
        TaskState::Skipped => lines.push("**Status:** skipped".to_owned()),
    }
    if !task.risks.is_empty() {
        lines.push(format!("**Risk:** {}", task.risks.join(", ")));
    }
    for (is, kind) in [(task.research, "research"), (task.manual, "manual")] {
        lines.extend(is.then(|| format!("**Kind:** {kind}")));
    }
    if task.priority > 0 {
        lines.push(format!("**Priority:** {}", task.priority));
    }
    if task.optional {
        lines.push("**Optional:** yes".to_owned());
    }
    if !task.files.is_empty() {
        lines.push("**Files:**".to_owned());
        lines.extend(task.files.iter().map(|file| format!("- `{file}`")));
    }
    lines.join("\n")
}

/// The text between marks that it does not hold itself.
fn verbatim(name: &str, text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let taken: HashSet<&str> = text
        .lines()
        .filter(|line| line.starts_with("<!-- end "))
        .map(str::trim_end)
        .collect();
    let mut mark = name.to_owned();
    for number in 2.. {
        if !taken.contains(format!("<!-- end {mark} -->").as_str()) {
            break;
        }
        mark = format!("{name} {number}");
    }
    format!("<!-- begin {mark} -->\n{text}\n<!-- end {mark} -->")
}
