//! What every format is read into.

use std::sync::Arc;

use crate::{Format, brief::Library};

#[derive(Clone, Debug)]
pub struct Plan {
    pub format: Format,
    pub title: String,
    /// In file order, finished ones too. Only a test that is moved behind its code is out of place.
    pub tasks: Vec<Task>,
    /// Each starts with its file and line.
    pub warnings: Vec<String>,
    /// How many dependencies the plan states, those of containers too, before any is dropped as
    /// implied by others.
    pub stated_dependencies: usize,
    /// The issues that it says it closes, such as `#12`.
    pub closes: Vec<String>,
    /// What every brief says about the plan.
    pub(crate) context: String,
    /// Design text, of which each brief gets the part that concerns its task.
    pub(crate) library: Library,
    /// The source, when it already is this plan as Markdown.
    pub(crate) markdown: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Task {
    pub key: String,
    pub title: String,
    pub state: TaskState,
    pub phase: Option<String>,
    /// Relative paths, folders or globs.
    pub files: Vec<String>,
    /// Keys, in file order: stated and implied order, without what other entries imply. A finished
    /// task implies nothing, so an open task also lists the open ones that it waits for through it.
    pub blocked_by: Vec<String>,
    /// Keys, in file order: what the plan states that this task waits for.
    pub depends_on: Vec<String>,
    /// For a test that the plan wants to fail at first, or a task that runs it: the keys of the tasks
    /// with its code. It runs after these, whatever the plan states.
    pub moved_behind: Arc<[String]>,
    /// Lower case.
    pub risks: Vec<String>,
    pub research: bool,
    /// The plan marks it as optional. It runs like any other task.
    pub optional: bool,
    /// The task's own text, byte for byte, with `\n` for line ends.
    pub text: String,
    /// The part of `text` that says when the task is done; empty if all of it does.
    pub(crate) acceptance: String,
    /// Keys of what contains it: a parent task, an epic, a user story.
    pub(crate) groups: Vec<String>,
    /// The introductions of what contains it, outermost first.
    pub(crate) background: Vec<Arc<str>>,
    pub(crate) requirements: Vec<Arc<str>>,
    /// Design text that comes with the task, in place of a search of the library.
    pub(crate) design: Option<String>,
    /// What its brief says about tests that were moved.
    pub(crate) note: Arc<str>,
    /// `plan convert` wrote it, so its place and its note are settled.
    pub(crate) converted: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TaskState {
    #[default]
    Open,
    Done,
    /// Cancelled or put off in the plan, or left out by [`Options::only`](crate::Options::only).
    Skipped,
}

impl Plan {
    /// What it says that it is for, in a paragraph. Empty if it does not.
    pub fn goal(&self) -> String {
        subcrew_analysis::purpose::goal(&self.context)
    }
}

impl Task {
    pub fn is_open(&self) -> bool {
        self.state == TaskState::Open
    }
}

impl TaskState {
    /// The state that a writer's line starts with, as in `✅ Done (last week)`.
    pub(crate) fn from_phrase(phrase: &str) -> Option<Self> {
        let start = phrase.trim_start_matches(|c: char| !c.is_alphanumeric());
        let word = pattern!(r"[^\w -]| - ").split(start).next();
        Self::from_word(word.unwrap_or(start).trim_matches('_'))
    }

    /// The state that a tracker's or a writer's word stands for.
    pub(crate) fn from_word(word: &str) -> Option<Self> {
        let word = word.trim().to_lowercase().replace(['_', ' '], "-");
        Some(match word.as_str() {
            "done" | "complete" | "completed" | "closed" | "finished" => Self::Done,
            "skipped" | "cancelled" | "canceled" | "deferred" | "wontfix" => Self::Skipped,
            "" | "open" | "pending" | "todo" | "in-progress" | "blocked" | "review" | "hooked"
            | "not-started" | "ready" => Self::Open,
            _ => return None,
        })
    }
}
