//! Why a plan cannot be read.

use std::fmt;

/// A place in a plan's documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place<'a> {
    pub file: &'a str,
    /// Counted from 1.
    pub line: usize,
}

impl Place<'_> {
    pub fn error(self, cause: impl Into<String>, hint: impl Into<String>) -> PlanError {
        let mut error = PlanError::new(self, cause).with_hint(hint);
        error.line = Some(self.line);
        error
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Displays as `file:line: cause`, or as `file: cause` when no line is to blame.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct PlanError {
    place: String,
    line: Option<usize>,
    cause: String,
    hint: Option<String>,
}

impl PlanError {
    pub(crate) fn new(place: impl fmt::Display, cause: impl Into<String>) -> Self {
        Self {
            place: place.to_string(),
            line: None,
            cause: cause.into(),
            hint: None,
        }
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// The line that is to blame, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// The next thing to try.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}
