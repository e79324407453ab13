//! What a plan is read from, and how.

use std::{fmt, str::FromStr};

/// Its path is relative, with `/`.
pub use subcrew_proto::plan_source::Document;

/// The plan file first, then its companions (`spec.md`, `design.md`...); or the files of a folder
/// that has one for each task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub documents: Vec<Document>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// By default the content decides.
    pub format: Option<Format>,
    /// Which of a Task Master file's task lists to read.
    pub tag: Option<String>,
    /// Keys of tasks, or phases, to keep. The other open tasks are skipped.
    pub only: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Markdown,
    Phases,
    Speckit,
    Kiro,
    Openspec,
    Gsd,
    Cursor,
    Taskmaster,
    Ralph,
    Beads,
    Backlog,
    Slices,
    Checklist,
}

impl Format {
    pub const ALL: [Format; 13] = [
        Self::Markdown,
        Self::Phases,
        Self::Speckit,
        Self::Kiro,
        Self::Openspec,
        Self::Gsd,
        Self::Cursor,
        Self::Taskmaster,
        Self::Ralph,
        Self::Beads,
        Self::Backlog,
        Self::Slices,
        Self::Checklist,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Markdown => "markdown",
            Self::Phases => "phases",
            Self::Speckit => "speckit",
            Self::Kiro => "kiro",
            Self::Openspec => "openspec",
            Self::Gsd => "gsd",
            Self::Cursor => "cursor",
            Self::Taskmaster => "taskmaster",
            Self::Ralph => "ralph",
            Self::Beads => "beads",
            Self::Backlog => "backlog",
            Self::Slices => "slices",
            Self::Checklist => "checklist",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let name = word.to_lowercase().replace(['-', '_', ' '], "");
        Self::ALL
            .into_iter()
            .find(|format| format.name() == name)
            .or(match &*name {
                "superpowers" => Some(Self::Markdown),
                "steps" => Some(Self::Phases),
                "backlog.md" => Some(Self::Backlog),
                _ => None,
            })
            .ok_or_else(|| {
                let known = Self::ALL.map(Self::name).join(", ");
                format!("{word:?} is not a plan format; use one of {known}")
            })
    }
}
