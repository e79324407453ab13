//! Names that are safe in a ref, a path and an argument.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};
pub use subcrew_git::Sha;

use crate::fault::needs_person;

/// The id of a project, a run or a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Id(String);

impl Id {
    pub fn parse(text: &str) -> Result<Self> {
        if is_plain(text) {
            return Ok(Self(text.into()));
        }
        Err(needs_person(format!("{text:?} is not a valid id")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The whole ref of a branch.
pub fn branch_ref(branch: &str) -> Result<String> {
    if branch.split('/').all(is_plain) {
        return Ok(format!("refs/heads/{branch}"));
    }
    let cause = format!("{branch:?} is not a valid name for a branch");
    Err(needs_person(cause))
}

/// What the transit refs of a run begin with.
pub fn transit_prefix(run: &Id) -> String {
    format!("refs/subcrew/{run}/")
}

pub fn transit_ref(run: &Id, node: &Id, lease: u32) -> String {
    format!("{}{node}/{lease}", transit_prefix(run))
}

/// What follows a transit ref's name in that of its hand-off note.
pub const HAND_OFF: &str = "-handoff";

fn is_plain(text: &str) -> bool {
    let word = |part: &str| {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
        !part.is_empty() && part.bytes().all(plain)
    };
    text.len() <= 128 && text.split('.').all(word) && !text.ends_with(".lock")
}
