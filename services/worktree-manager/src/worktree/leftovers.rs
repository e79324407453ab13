//! Finding all that a turn has written, also where git does not look.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use subcrew_domain::leftovers::{CACHE_MARKERS, Declared};
use subcrew_proto as pb;

use super::{Worktree, excludes::is_named_cache};
use crate::{disk, git::Files};

/// What tells a turn's work from the rest of its worktree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    files: Vec<String>,
    directory: String,
    cache: Vec<String>,
    pub may_be_large: bool,
}

impl Scope {
    pub fn of(task: &pb::ImplementJob, workspace: &pb::Workspace) -> Self {
        Self {
            files: task.files.clone(),
            directory: workspace.directory.clone(),
            cache: workspace.cache.clone(),
            may_be_large: task.may_be_large,
        }
    }

    /// For what a person has done, which needs no one's leave.
    pub fn by_hand() -> Self {
        Self {
            may_be_large: true,
            ..Self::default()
        }
    }

    pub(super) fn declared(&self) -> Declared<'_> {
        Declared::new(&self.files, &self.directory)
    }
}

#[derive(Default)]
pub struct Leftovers {
    /// The files that were written since the turn began, outside the debris.
    pub written: Vec<PathBuf>,
    /// The folders that hold no work.
    pub debris: BTreeSet<PathBuf>,
}

impl Leftovers {
    pub fn is_debris(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.debris.contains(above))
    }
}

impl Worktree<'_> {
    /// `start` is what the worktree was made from. A folder with files of it is source, whatever its name.
    pub(super) async fn leftovers(&self, start: &Files, scope: &Scope) -> Result<Leftovers> {
        let source = start.keys().flat_map(|path| path.ancestors());
        let source: BTreeSet<_> = source.collect();
        let source: BTreeSet<_> = source.into_iter().map(Path::to_owned).collect();
        let changed = |found: fs::Metadata| (found.ctime(), found.ctime_nsec());
        let began = self.excludes().metadata().map(changed).ok();
        let scope = scope.clone();
        let walk = move |root: &Path| {
            let (mut found, mut pending) = (Leftovers::default(), vec![PathBuf::new()]);
            while let Some(folder) = pending.pop() {
                // Git has failed already if a folder that it needs cannot be read.
                for entry in fs::read_dir(root.join(&folder)).into_iter().flatten() {
                    let entry = entry?;
                    let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
                    if entry.file_name() == ".git" {
                        continue;
                    } else if kind.is_dir()
                        && !source.contains(&path)
                        && is_debris(root, &path, &scope)
                    {
                        found.debris.insert(path);
                    } else if kind.is_dir() {
                        pending.push(path);
                    } else if (kind.is_file() || kind.is_symlink())
                        && began.is_some_and(|began| {
                            entry.metadata().is_ok_and(|it| changed(it) > began)
                        })
                    {
                        found.written.push(path);
                    }
                }
            }
            Ok(found)
        };
        Ok(disk::off_thread(&self.root, walk).await?)
    }
}

fn is_debris(root: &Path, folder: &Path, scope: &Scope) -> bool {
    let is_marked = (CACHE_MARKERS.iter()).any(|marker| root.join(folder).join(marker).exists());
    let is_cache = is_named_cache(folder, &scope.cache);
    (scope.declared()).is_debris_folder(&folder.to_string_lossy(), is_marked, is_cache)
}
