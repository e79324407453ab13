//! What a plan is read from, and how.

use std::{fmt, str::FromStr};

/// Its path is relative, with `/`.
pub use subcrew_proto::plan_source::Document;

/// The plan file first, then its companions (`spec.md`, `design.md`...); or the files of a folder
/// of slices.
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
    Speckit,
    Kiro,
    Taskmaster,
    Beads,
    Slices,
    Checklist,
}

impl Format {
    pub const ALL: [Format; 7] = [
        Self::Markdown,
        Self::Speckit,
        Self::Kiro,
        Self::Taskmaster,
        Self::Beads,
        Self::Slices,
        Self::Checklist,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Markdown => "markdown",
            Self::Speckit => "speckit",
            Self::Kiro => "kiro",
            Self::Taskmaster => "taskmaster",
            Self::Beads => "beads",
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
            .or((name == "superpowers").then_some(Self::Markdown))
            .ok_or_else(|| {
                let known = Self::ALL.map(Self::name).join(", ");
                format!("{word:?} is not a plan format; use one of {known}")
            })
    }
}
