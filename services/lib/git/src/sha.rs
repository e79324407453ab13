//! The names of git's objects.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::needs_person;

/// The whole name of a git object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sha(String);

impl Sha {
    pub fn parse(text: &str) -> Result<Self> {
        let hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        if matches!(text.len(), 40 | 64) && text.bytes().all(hex) {
            return Ok(Self(text.into()));
        }
        Err(needs_person(format!("{text:?} is not a whole commit id")))
    }

    /// From a line that git wrote.
    pub fn read(line: &[u8]) -> Result<Self> {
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
