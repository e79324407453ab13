//! What every format is read into.

use std::sync::Arc;

use crate::{Format, brief::Library};

#[derive(Clone, Debug)]
pub struct Plan {
    pub format: Format,
    pub title: String,
    /// In file order, finished ones too. Out of place are only a test that is moved behind its
    /// code, and tasks that their priority orders.
    pub tasks: Vec<Task>,
    /// Each starts with its file and line.
    pub warnings: Vec<String>,
    /// The warnings that say why the plan may be misread. It has none once its format is given.
    pub doubts: Vec<String>,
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
    /// A person does it.
    pub manual: bool,
    /// It is skipped because its status, or that of a task that it depends on, is not for an agent.
    pub held: bool,
    /// From 1, the most urgent, to 5. 0 if the plan gives none.
    pub priority: u32,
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
    /// The plan says that it is code, however it sounds.
    pub(crate) for_an_agent: bool,
    /// The plan gives it a status, so it takes none from around it.
    pub(crate) has_status: bool,
    /// Its status in the plan's words, if that may keep it from running.
    pub(crate) holding_status: Option<String>,
    /// More words by which to search the library.
    pub(crate) topic: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TaskState {
    #[default]
    Open,
    Done,
    /// Cancelled or put off in the plan, held, or left out by [`Options::only`](crate::Options::only).
    Skipped,
}

impl Plan {
    /// What it says that it is for, in a paragraph. Empty if it does not.
    pub fn goal(&self) -> String {
        subcrew_analysis::purpose::goal(&self.context)
    }

    /// Why it may not run unseen, and what to do about that. None for a reading that is not in doubt.
    pub fn doubt(&self) -> Option<String> {
        let (format, doubts) = (self.format, self.doubts.join("\n"));
        (!self.doubts.is_empty()).then(|| {
            format!(
                "this reading of the plan is in doubt:\n{doubts}\n`subcrew plan check` shows its tasks. \
                 If they are right, `--format {format}` confirms them; if not, name another format, \
                 or use `subcrew plan convert --with-agent`"
            )
        })
    }
}

impl Task {
    pub fn is_open(&self) -> bool {
        self.state == TaskState::Open
    }
}
