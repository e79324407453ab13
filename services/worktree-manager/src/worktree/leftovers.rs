//! Finding all that a turn has written, also where git does not look.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use subcrew_analysis::leftovers::{CACHE_MARKERS, Declared, MANIFESTS, has_debris_name, is_code};
use subcrew_proto as pb;
use walkdir::WalkDir;

use super::{Worktree, excludes::is_named_cache};
use crate::disk::{self, change_time};

const AWAY: &str = "put-away";
/// Its folders.
const WITHHELD: &str = "withheld";
const OTHERS: &str = "others";
const CLOCK_STEP: Duration = Duration::from_millis(20);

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
    debris: BTreeSet<PathBuf>,
    /// Those that only have a cache's name, in a cache's place.
    caches: BTreeSet<PathBuf>,
}

impl Leftovers {
    /// `is_added`: the agent has given the file to its git.
    pub fn is_debris(&self, path: &Path, is_added: bool) -> bool {
        let is_in = |folders: &BTreeSet<PathBuf>| path.ancestors().any(|it| folders.contains(it));
        is_in(&self.debris)
            || is_in(&self.caches) && !(is_added && is_code(&path.to_string_lossy()))
    }
}

impl Worktree<'_> {
    /// A folder with any of the `tracked` files is source, whatever its name.
    pub(super) async fn leftovers(
        &self,
        tracked: impl Iterator<Item = &PathBuf>,
        scope: &Scope,
    ) -> Result<Leftovers> {
        let source = BTreeSet::from_iter(tracked.flat_map(|path| path.ancestors()));
        let source = BTreeSet::from_iter(source.into_iter().map(Path::to_owned));
        let began = self.excludes().metadata().ok().map(|it| change_time(&it));
        let scope = scope.clone();
        let walk = move |root: &Path| {
            let (declared, mut found) = (scope.declared(), Leftovers::default());
            let has = |folder: &Path, names: &[&str]| {
                names.iter().any(|it| root.join(folder).join(it).exists())
            };
            let mut entries = WalkDir::new(root).min_depth(1).into_iter();
            while let Some(entry) = entries.next() {
                // Git has failed already if a folder that it needs cannot be read.
                let Ok(entry) = entry else { continue };
                let path = entry.path().strip_prefix(root).map_err(io::Error::other)?;
                let (name, kind) = (path.to_string_lossy(), entry.file_type());
                let folder = path.parent().unwrap_or(path);
                // In a cache only the source right in it is looked at, which no build leaves there.
                let is_skipped = entry.file_name() == ".git"
                    || found.caches.contains(folder) && (kind.is_dir() || !is_code(&name));
                if !kind.is_dir() {
                    let is_new = |it| began.is_some_and(|began| change_time(&it) > began);
                    let is_file = kind.is_file() || kind.is_symlink();
                    if !is_skipped && is_file && entry.metadata().is_ok_and(is_new) {
                        found.written.push(path.into());
                    }
                    continue;
                }
                let is_suspect = !source.contains(path) && declared.may_be_debris(&name);
                let is_at_a_top = || entry.depth() == 1 || has(folder, MANIFESTS);
                if is_skipped {
                    entries.skip_current_dir();
                } else if is_suspect && (has_debris_name(&name) || has(path, CACHE_MARKERS)) {
                    found.debris.insert(path.into());
                    entries.skip_current_dir();
                } else if is_suspect && is_named_cache(path, &scope.cache) && is_at_a_top() {
                    found.caches.insert(path.into());
                }
            }
            Ok(found)
        };
        Ok(disk::off_thread(&self.root, walk).await?)
    }

    /// Moves what may be work, and is in no commit, out of the way of a reset: ignored files, those that hold
    /// a secret, and the folders and files that were `too_large`. [`Self::put_back`] returns them.
    pub async fn put_away(&self, scope: &Scope, too_large: &[&str]) -> Result<Vec<PathBuf>> {
        let away = self.state.join(AWAY);
        disk::remove(&away).await?;
        self.put_withheld_away(&away.join(WITHHELD))?;
        let away = away.join(OTHERS);
        let Ok(listing) = self.survey().await else {
            return Ok(Vec::new());
        };
        let tracked = listing.tracked.iter().map(|entry| &entry.path);
        let written = self.leftovers(tracked.clone(), scope).await?.written;
        let (tracked, new) = (
            BTreeSet::from_iter(tracked),
            BTreeSet::from_iter(&listing.new),
        );
        let declared = scope.declared();
        let is_wanted = |path: &PathBuf| match new.contains(path) {
            true => too_large
                .iter()
                .any(|it| *it == "." || path.starts_with(it)),
            false => {
                !path.ancestors().any(|it| tracked.contains(&it.to_owned()))
                    && declared.may_be_work(&path.to_string_lossy())
            }
        };
        let wanted = Vec::from_iter(written.into_iter().filter(is_wanted));
        for path in &wanted {
            rename(&self.root.join(path), &away.join(path))?;
        }
        Ok(wanted)
    }

    /// They count as written by the turn that has just begun, so its implementer is told of them.
    pub async fn put_back(&self, paths: &[PathBuf]) -> Result<()> {
        let away = self.state.join(AWAY);
        let began = self.excludes().metadata()?.modified()?;
        // A file system's clock moves in steps of some milliseconds.
        while !paths.is_empty() && began.elapsed().is_ok_and(|age| age < CLOCK_STEP) {
            tokio::time::sleep(CLOCK_STEP).await;
        }
        for path in paths {
            let is_free = self.found(path).is_none();
            if is_free && !disk::is_obstructed(&self.root, path) {
                rename(&away.join(OTHERS).join(path), &self.root.join(path))?;
            }
        }
        self.put_withheld_back(&away.join(WITHHELD)).await?;
        disk::remove(&away).await
    }
}

pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(from, to)
}
