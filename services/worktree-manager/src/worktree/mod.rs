//! The files of one worktree.
//!
//! The manager works on them with the clone as its git directory, and an index of its own that lies
//! outside. It uses plumbing only: `git add` and `git status` would run git inside a nested
//! repository, with that repository's configuration.

mod agent_git;
mod borrowed_cache;
mod bulk;
mod conversions;
mod copy;
mod corrections;
mod excludes;
mod history;
mod leftovers;
mod listing;
mod own_files;
mod reset;
mod saved_cache;
mod search;
mod secrets;
mod snapshot;
mod stage;
mod submodules;
mod withheld;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    disk,
    git::{Git, Repository},
    names::Sha,
};

pub use borrowed_cache::Saved;
pub use leftovers::Scope;
pub use secrets::Secrets;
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
    /// The tree that this merge came to, with any conflict markers.
    #[serde(default)]
    merged: Option<Sha>,
    /// The files that had conflicts in that merge.
    pub conflicts: Vec<String>,
    /// The copied files and folders, which no commit may hold.
    private: Vec<PathBuf>,
    /// The tree as `setup` left it, which may have changed tracked files.
    prepared: Option<Sha>,
    /// The reset left no untracked file but the copied ones.
    #[serde(default)]
    is_bare: bool,
}

impl Origin {
    /// What the worktree's files were made from.
    fn tree(&self) -> &Sha {
        self.merged.as_ref().unwrap_or(&self.commit)
    }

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

    /// It runs no filter, so to it a filtered file whose times have changed looks edited.
    fn git(&self, verb: &'static str) -> Git {
        let git = self
            .repository
            .user
            .with_attributes(self.repository.git(verb));
        git.on_files(&self.root, &self.index())
    }

    /// For a git that writes the files of a commit.
    fn filtering_git(&self, verb: &'static str) -> Git {
        let user = &self.repository.user;
        user.with_filters(self.git(verb), &user.checkout)
    }

    /// `entries` are input for `update-index -z --index-info`.
    async fn set_entries(&self, entries: Vec<u8>) -> Result<()> {
        let git = self.git("update-index").args(["-z", "--index-info"]);
        git.input(entries).run().await.map(drop)
    }

    /// What is at a path of the worktree. A link is not followed.
    fn found(&self, path: &Path) -> Option<std::fs::Metadata> {
        self.root.join(path).symlink_metadata().ok()
    }

    async fn unlock_index(&self) -> Result<()> {
        disk::clear_stale_lock(&self.state.join("index.lock")).await
    }

    fn exists(&self) -> bool {
        self.root.symlink_metadata().is_ok_and(|root| root.is_dir())
    }
}
