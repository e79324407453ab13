//! The one error type, and the exit codes.

use std::{fmt::Display, io, path::Path};

use serde::{Deserialize, Serialize};
use subcrew_git::UserGitError;

/// [`Error::usage`] with a formatted cause.
#[macro_export]
macro_rules! usage {
    ($($cause:tt)+) => { $crate::error::Error::usage(format!($($cause)+)) };
}

/// [`Error::failed`] with a formatted cause.
#[macro_export]
macro_rules! failed {
    ($($cause:tt)+) => { $crate::error::Error::failed(format!($($cause)+)) };
}

pub use {failed, usage};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Waiting = 3,
    Interrupted = 130,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Usage,
    /// A reference names nothing, or several things.
    Lookup,
    Failed,
    Interrupted,
    ClosedPipe,
}

/// It is serialised to carry the background process's failure to the command that started it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub kind: Kind,
    pub cause: String,
    pub hints: Vec<String>,
}

impl Error {
    pub fn new(kind: Kind, cause: impl Display) -> Self {
        Self {
            kind,
            cause: format!("{cause:#}"),
            hints: Vec::new(),
        }
    }

    /// A bad argument, id, plan or configuration. Nothing was started.
    pub fn usage(cause: impl Display) -> Self {
        Self::new(Kind::Usage, cause)
    }

    pub fn failed(cause: impl Display) -> Self {
        Self::new(Kind::Failed, cause)
    }

    pub fn interrupted(cause: impl Display) -> Self {
        Self::new(Kind::Interrupted, cause)
    }

    /// Nobody reads the output any more, which is no fault.
    pub fn closed_pipe() -> Self {
        Self::new(Kind::ClosedPipe, "")
    }

    /// For `map_err`: "cannot `verb` `path`: why".
    pub fn file(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::failed(format!("cannot {verb} {}: {error}", path.display()))
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        self.hints([hint])
    }

    pub fn hints(mut self, hints: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.hints.extend(hints.into_iter().map(Into::into));
        self
    }

    pub fn exit(&self) -> Exit {
        match self.kind {
            Kind::Usage | Kind::Lookup => Exit::Usage,
            Kind::Failed => Exit::Failed,
            Kind::Interrupted => Exit::Interrupted,
            Kind::ClosedPipe => Exit::Done,
        }
    }

    /// For a program to read.
    pub fn with_hints(&self) -> String {
        let hints = self.hints.iter().map(|hint| format!("\nTry: {hint}"));
        self.cause.clone() + &hints.collect::<String>()
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::failed(error)
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::failed(causes(&error))
    }
}

/// The chain of causes, each once: some errors quote their source as well as naming it.
pub fn causes(error: &anyhow::Error) -> String {
    let mut text = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !text.ends_with(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

impl From<subcrew_git::NotASha> for Error {
    fn from(error: subcrew_git::NotASha) -> Self {
        anyhow::Error::from(error).into()
    }
}

impl From<UserGitError> for Error {
    fn from(error: UserGitError) -> Self {
        match error {
            UserGitError::Install(_) => Self::usage(error).hint(subcrew_git::INSTALL),
            UserGitError::NoRepository => Self::usage(error)
                .hint("change to your project's folder, or make one with `git init`"),
            UserGitError::Query(_) => Self::usage(error),
            UserGitError::Change(_) => Self::failed(error),
        }
    }
}

impl From<subcrew_plan::PlanError> for Error {
    fn from(error: subcrew_plan::PlanError) -> Self {
        Self::usage(&error).hints(error.hint())
    }
}
