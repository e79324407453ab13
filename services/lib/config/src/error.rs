//! The crate's one error.

use std::path::Path;

/// Why a configuration cannot be used. It is displayed as `file:line: cause`.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct ConfigError {
    place: String,
    cause: String,
    hint: Option<String>,
}

impl ConfigError {
    pub(crate) fn new(path: &Path, line: Option<usize>, cause: impl Into<String>) -> Self {
        let path = path.display();
        Self {
            place: line.map_or_else(|| path.to_string(), |line| format!("{path}:{line}")),
            cause: cause.into(),
            hint: None,
        }
    }

    pub(crate) fn try_this(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// The next thing to try.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}
