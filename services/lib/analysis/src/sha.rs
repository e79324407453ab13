//! The names of git's objects.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a whole commit id")]
pub struct NotASha(String);

/// The whole name of a git object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sha(Arc<str>);

impl Sha {
    pub fn parse(text: &str) -> Result<Self, NotASha> {
        let hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        if matches!(text.len(), 40 | 64) && text.bytes().all(hex) {
            return Ok(Self(text.into()));
        }
        Err(NotASha(text.into()))
    }

    /// From a line that git wrote.
    pub fn read(line: &[u8]) -> Result<Self, NotASha> {
        Self::parse(&String::from_utf8_lossy(line.trim_ascii()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_sha256(&self) -> bool {
        self.0.len() == 64
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Git's null id, which names no object.
impl Default for Sha {
    fn default() -> Self {
        Self("0".repeat(40).into())
    }
}

impl PartialEq<String> for Sha {
    fn eq(&self, other: &String) -> bool {
        *self.0 == **other
    }
}
