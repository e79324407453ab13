//! The `git` program: one runner, and one way to push.
//!
//! The crate knows no run, task or worktree pool, and does not touch the bus.

mod command;
mod merge;
mod push;
mod remote;
mod user_git;

pub use command::{Git, MayBeDamaged, Output, fields, is_disk_full, longest_silence};
pub use merge::{Merge, as_if_merged, merge};
pub use push::{Rejected, Update};
pub use remote::Remote;
pub use subcrew_analysis::sha::{NotASha, Sha};
pub use user_git::{UserGit, UserGitError, major_minor};

pub const INSTALL: &str =
    "install git 2.38 or later: `sudo apt-get install git` or `brew install git`";

/// A failure that trying again cannot mend. Its text says what can.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NeedsPerson(String);

pub fn needs_person(cause: impl Into<String>) -> anyhow::Error {
    NeedsPerson(cause.into()).into()
}
