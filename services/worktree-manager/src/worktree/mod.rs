//! The files of one worktree.
//!
//! The manager works on them with the clone as its git directory, and an index of its own that lies
//! outside. It uses plumbing only: `git add` and `git status` would run git inside a nested
//! repository, with that repository's configuration.

mod agent_git;
mod copy;
mod excludes;
mod listing;
mod reset;
mod seal;
mod snapshot;
mod submodules;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    disk,
    git::{Git, Repository},
    names::Sha,
};

pub use snapshot::Snapshot;

pub struct Worktree<'a> {
    repository: &'a Repository,
    root: PathBuf,
    /// The manager's own files about this worktree.
    state: PathBuf,
}

/// How a worktree was handed out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub commit: Sha,
    /// A merge of this commit was begun.
    pub merging: Option<Sha>,
    /// The files that had conflicts in that merge.
    pub conflicts: Vec<String>,
    /// The copied files and folders, which no commit may hold.
    private: Vec<PathBuf>,
    /// The tree as `setup` left it, which may have changed tracked files.
    prepared: Option<Sha>,
    /// The reset left no untracked file but the copied ones.
    #[serde(default)]
    is_bare: bool,
    /// The cache folders that the reset left.
    #[serde(default)]
    caches: Vec<PathBuf>,
}

impl Origin {
    fn is_private(&self, path: &Path) -> bool {
        self.private.iter().any(|private| path.starts_with(private))
    }
}

impl<'a> Worktree<'a> {
    pub fn new(repository: &'a Repository, root: PathBuf, state: PathBuf) -> Self {
        Self {
            repository,
            root,
            state,
        }
    }

    fn index(&self) -> PathBuf {
        self.state.join("index")
    }

    fn git(&self, verb: &'static str) -> Git {
        let git = self.repository.git(verb);
        git.on_files(&self.root, &self.index())
    }

    async fn unlock_index(&self) -> Result<()> {
        disk::clear_stale_lock(&self.state.join("index.lock")).await
    }

    fn exists(&self) -> bool {
        self.root.symlink_metadata().is_ok_and(|root| root.is_dir())
    }
}
