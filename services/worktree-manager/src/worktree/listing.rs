//! What the manager's index holds, and how the files differ from it.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::Worktree;
use crate::{
    git::{Git, Object, fields, path},
    names::Sha,
};

pub struct Entry {
    pub path: PathBuf,
    pub object: Object,
    pub unmerged: bool,
}

impl Entry {
    /// For a submodule: its commit.
    pub fn gitlink(&self) -> Option<&Sha> {
        (self.object.mode == Object::SUBMODULE).then_some(&self.object.object)
    }
}

#[derive(Default)]
pub struct Listing {
    pub tracked: Vec<Entry>,
    /// Tracked files that were edited or deleted. Submodules never count.
    pub changed: Vec<PathBuf>,
    /// Files that are neither tracked nor ignored.
    pub new: Vec<PathBuf>,
    /// Folders that git does not look into: repositories or, with `--directory`, all untracked ones.
    pub nested: Vec<PathBuf>,
}

impl Listing {
    /// `git` is an `ls-files`.
    pub async fn read(git: Git) -> Result<Self> {
        let mut listing = Self::default();
        let output = git.args(["-z", "-t", "--stage"]).output().await?;
        // To git this is only a warning, and the folder's files would be lost.
        if output.says(&["could not open directory", "cannot lstat"]) {
            return Err(output.error());
        }
        for line in fields(&output.success()?) {
            let (tag, rest) = line.split_at_checked(2).context("git listed no file")?;
            if tag == b"? " {
                match rest.strip_suffix(b"/") {
                    Some(folder) => listing.nested.push(path(folder)),
                    None => listing.new.push(path(rest)),
                }
                continue;
            }
            let entry = entry(rest).context("git listed a file in an unknown form")?;
            if tag != b"C " {
                listing.tracked.push(entry);
            } else if entry.gitlink().is_none() {
                listing.changed.push(entry.path);
            }
        }
        Ok(listing)
    }

    /// The folders that hold tracked files, at any depth.
    pub fn folders(&self) -> BTreeSet<&Path> {
        let mut parents: Vec<_> = self.tracked.iter().flat_map(|e| e.path.parent()).collect();
        parents.dedup_by_key(|parent| parent.as_os_str());
        parents.into_iter().flat_map(Path::ancestors).collect()
    }

    pub fn has_untracked(&self) -> bool {
        !self.new.is_empty() || !self.nested.is_empty()
    }

    pub fn tracks_under(&self, path: &Path) -> bool {
        self.tracked
            .iter()
            .any(|entry| entry.path.starts_with(path))
    }
}

/// Reads `<mode> <object> <stage>\t<path>`.
fn entry(line: &[u8]) -> Option<Entry> {
    let tab = line.iter().position(|byte| *byte == b'\t')?;
    let (path, object) = Object::read(line, 1)?;
    Some(Entry {
        path,
        object,
        unmerged: !line[..tab].ends_with(b"0"),
    })
}

impl Worktree<'_> {
    pub(super) async fn tracked(&self) -> Result<Listing> {
        Listing::read(self.git("ls-files")).await
    }

    /// The tracked files, and all that differs.
    pub(super) async fn survey(&self) -> Result<Listing> {
        let git = self.git("ls-files");
        let git = self.with_excludes(git.args(["--modified", "--others"]));
        Listing::read(git).await
    }
}
