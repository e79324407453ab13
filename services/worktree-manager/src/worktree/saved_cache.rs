//! The caches of a worktree in which checks run.
//!
//! A check runs the task's own code, which can write anything into `target/`, `node_modules/` or the
//! package caches in its home folder. So the worktree has a saved copy of both, as the last trusted commit
//! left them, and goes back to that before each check. Only the files that differ are copied.

use std::{
    collections::BTreeSet,
    fs::{self, Metadata},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use subcrew_analysis::leftovers::states_python_requirements;
use subcrew_host::is_python_environment;

use super::{Worktree, listing::Listing};
use crate::{
    assignment::Assignment,
    disk::{self, change_time},
    names::Sha,
};

/// In the manager's folder about a worktree: the two copies, and their stamps.
pub(super) const TREE: &str = "saved-cache";
pub(super) const STAMP: &str = "saved-cache-stamp";
pub(super) const HOME: &str = "saved-home";
pub(super) const HOME_STAMP: &str = "saved-home-stamp";

impl Worktree<'_> {
    fn saved_cache(&self) -> PathBuf {
        self.state.join(TREE)
    }

    /// Names the commit that the copy is of. It is written once the copy is whole, and again whenever
    /// the caches are equal to it.
    fn stamp(&self) -> PathBuf {
        self.state.join(STAMP)
    }

    /// The home folder of this worktree's checks.
    pub fn home(&self) -> PathBuf {
        self.state.join("home")
    }

    /// Saves the caches as the check of the `trusted` commit, which was the last one here, has left them.
    pub async fn save_caches(&self, trusted: &Sha, job: &Assignment) -> Result<()> {
        let _saving = self.withdraw_saved().await?;
        let bytes = self.save_cache(trusted, &job.workspace.cache).await;
        let bytes =
            bytes.inspect_err(|error| tracing::warn!("cannot save the check's cache: {error:#}"));
        match self.mirror_home(true).await? {
            Some(of_home) => self.lend_saved(bytes.unwrap_or(0) + of_home),
            None => Ok(()),
        }
    }

    /// Resets the worktree to `commit`, with the saved caches.
    pub async fn reset_for_check(&self, commit: &Sha, job: &Assignment) -> Result<()> {
        self.mirror_home(false).await?;
        let listing = self.restore_cache(commit, &job.workspace.cache).await?;
        self.complete(listing, commit, None, job).await?;
        Ok(self.add_remotes()?)
    }

    /// Makes the saved home folder equal to the one in use or, to restore that, the reverse. Returns
    /// its size, unless that failed.
    async fn mirror_home(&self, saves: bool) -> Result<Option<u64>> {
        let [saved, stamp] = [HOME, HOME_STAMP].map(|it| self.state.join(it));
        let mirror = Mirror {
            equal_at: stamp.metadata().ok().map(|it| change_time(&it)),
            ..Mirror::default()
        };
        // A copy that was cut short is of no use.
        if mirror.equal_at.is_none() {
            disk::remove(&saved).await?;
        }
        if saves {
            disk::remove(&stamp).await?;
        }
        let home = self.home();
        let mirrored = disk::off_thread(&home, move |home| {
            fs::create_dir_all(&saved).and(fs::create_dir_all(home))?;
            match saves {
                true => mirror.run(home, &saved, home),
                false => mirror.run(&saved, home, home),
            }
        });
        match mirrored.await {
            Ok(bytes) => Ok(fs::write(stamp, "equal").map(|()| Some(bytes))?),
            Err(error) => {
                tracing::warn!("the check starts with no package cache: {error}");
                if !saves {
                    self.withdraw_saved().await?;
                }
                disk::remove(&stamp).await?;
                disk::remove(&home).await.map(|()| None)
            }
        }
    }

    /// The index still holds `commit`. After a failure there is no stamp, so the copy is not used.
    async fn save_cache(&self, commit: &Sha, cache: &[String]) -> Result<u64> {
        let equal_at = self.equal_at();
        disk::remove(&self.stamp()).await?;
        ensure!(self.exists(), "its worktree is gone");
        let (listing, _) = self.clean(cache).await?;
        if !listing.has_untracked() {
            return Ok(0);
        }
        let (copy, saved) = (Mirror::new(&listing, equal_at), self.saved_cache());
        fs::create_dir_all(&saved)?;
        let bytes = disk::off_thread(&self.root, move |root| copy.run(root, &saved, root)).await?;
        fs::write(self.stamp(), commit.as_str())?;
        Ok(bytes)
    }

    /// Leaves the files of `commit`, and of the caches just what was saved.
    async fn restore_cache(&self, commit: &Sha, cache: &[String]) -> Result<Listing> {
        let Ok(saved_for) = Sha::read(&fs::read(self.stamp()).unwrap_or_default()) else {
            // A copy that was cut short is of no use.
            disk::remove(&self.saved_cache()).await?;
            return self.check_out(commit, &[]).await;
        };
        let copy = Mirror::new(&self.check_out(commit, cache).await?, self.equal_at());
        let saved = self.saved_cache();
        let restored = disk::off_thread(&self.root, move |root| copy.run(&saved, root, root));
        if let Err(error) = restored.await {
            tracing::warn!("the check starts with no cache: {error}");
            self.withdraw_saved().await?;
            disk::remove(&self.stamp()).await?;
            return self.check_out(commit, &[]).await;
        }
        fs::write(self.stamp(), saved_for.as_str())?;
        // The copy also has the folders of its own commit, and what an earlier run counted as a cache.
        let (listing, _) = self.clean(cache).await?;
        (self.drop_outdated_environments(&listing, &saved_for, commit)).await?;
        Ok(listing)
    }

    /// pip never removes a package that is no longer asked for, so its environments do not outlast a
    /// change to the requirements.
    async fn drop_outdated_environments(
        &self,
        listing: &Listing,
        saved_for: &Sha,
        commit: &Sha,
    ) -> Result<()> {
        let folders = listing.nested.iter();
        let is_environment =
            |folder: &PathBuf| folder.ends_with(".tox") || is_python_environment(folder);
        let environments =
            Vec::from_iter(folders.map(|it| self.root.join(it)).filter(is_environment));
        if environments.is_empty() {
            return Ok(());
        }
        let changed = self.repository.changed_files(saved_for, commit).await;
        if changed.is_ok_and(|files| {
            !files
                .iter()
                .any(|file| states_python_requirements(&file.path))
        }) {
            return Ok(());
        }
        for environment in environments {
            disk::remove(&environment).await?;
        }
        Ok(())
    }

    fn equal_at(&self) -> Option<(i64, i64)> {
        self.stamp().metadata().ok().map(|it| change_time(&it))
    }
}

/// Makes the untracked files of one folder equal to those of another.
#[derive(Default)]
struct Mirror {
    /// What the commit tracks, and the folders that hold it.
    files: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
    /// When both were last equal.
    equal_at: Option<(i64, i64)>,
}

impl Mirror {
    fn new(listing: &Listing, equal_at: Option<(i64, i64)>) -> Self {
        // A submodule's files are made anew in any case, and may have caches among them.
        let files = listing.tracked.iter().filter(|it| it.gitlink().is_none());
        Self {
            files: (files.map(|entry| entry.path.clone()).chain([".git".into()])).collect(),
            folders: listing.folders().into_iter().map(Into::into).collect(),
            equal_at,
        }
    }

    /// `worktree` is one of the two. Returns the size of those files.
    fn run(&self, from: &Path, to: &Path, worktree: &Path) -> io::Result<u64> {
        let (mut pending, mut bytes) = (vec![PathBuf::new()], 0);
        while let Some(folder) = pending.pop() {
            let mut names = BTreeSet::new();
            for side in [from, to].map(|side| side.join(&folder)) {
                if side.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                    for entry in fs::read_dir(side)? {
                        names.insert(entry?.file_name());
                    }
                }
            }
            for path in names.into_iter().map(|name| folder.join(name)) {
                let (source, target) = (from.join(&path), to.join(&path));
                let is_projects = self.files.contains(&path);
                if is_projects && to == worktree {
                    continue;
                }
                let wanted = source.symlink_metadata().ok().filter(|_| !is_projects);
                bytes += wanted.as_ref().map_or(0, Metadata::len);
                let is_folder =
                    |found: &Option<Metadata>| found.as_ref().is_some_and(Metadata::is_dir);
                let present = target.symlink_metadata().ok();
                if is_folder(&wanted) || self.folders.contains(&path) {
                    if !is_folder(&present) {
                        remove(&target, &present)?;
                        fs::create_dir(&target)?;
                    } else if present.is_some_and(|it| it.mode() & 0o700 != 0o700) {
                        // Go makes the folders of its modules read-only.
                        fs::set_permissions(&target, fs::Permissions::from_mode(0o755))?;
                    }
                    pending.push(path);
                } else if !self.is_same(&wanted, &present, to == worktree) {
                    remove(&target, &present)?;
                    wanted.map_or(Ok(()), |found| copy(&source, &target, &found))?;
                }
            }
        }
        Ok(bytes)
    }

    /// A program can put a file's time back after writing it, but not the time of that change.
    fn is_same(
        &self,
        wanted: &Option<Metadata>,
        present: &Option<Metadata>,
        restores: bool,
    ) -> bool {
        let (Some(wanted), Some(present)) = (wanted, present) else {
            return false;
        };
        let in_worktree = if restores { present } else { wanted };
        let looks = |it: &Metadata| {
            (
                it.mode(),
                it.len(),
                it.modified().ok().filter(|_| it.is_file()),
            )
        };
        looks(wanted) == looks(present)
            && self
                .equal_at
                .is_some_and(|at| change_time(in_worktree) < at)
    }
}

fn remove(path: &Path, found: &Option<Metadata>) -> io::Result<()> {
    match found {
        Some(found) if found.is_dir() => disk::remove_folder(path),
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    }
}

pub(super) fn copy(source: &Path, target: &Path, found: &Metadata) -> io::Result<()> {
    if found.is_symlink() {
        return symlink(fs::read_link(source)?, target);
    } else if found.is_file() {
        disk::copy_with_time(source, target)?;
    }
    Ok(())
}
