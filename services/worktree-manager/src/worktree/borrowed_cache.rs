//! Starting a worktree's caches from those that another worktree's check has saved.
//!
//! Only what works at any path is taken: the package caches, and Cargo's builds. The builds are made to look
//! older than every source file, so Cargo keeps the dependencies and builds the project's own code again.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::Result;
use walkdir::WalkDir;

use super::{
    Worktree,
    saved_cache::{HOME, HOME_STAMP, STAMP, TREE, copy},
};
use crate::disk::{self, Guard};

/// Has the size of both copies, and then the folders of the builds among them, one a line.
const SUMMARY: &str = "saved-summary";
/// How deep in a project Cargo's `target` is looked for.
const DEEPEST: usize = 4;

/// The caches that a worktree for checks has saved.
pub struct Saved {
    /// The manager's folder about that worktree.
    pub state: PathBuf,
    pub time: SystemTime,
    pub bytes: u64,
    builds: Vec<PathBuf>,
}

impl Saved {
    pub fn find(state: PathBuf) -> Option<Self> {
        let summary = state.join(SUMMARY);
        let text = fs::read_to_string(&summary).ok()?;
        let mut lines = text.lines();
        Some(Self {
            bytes: lines.next()?.parse().ok()?,
            builds: lines.map(Into::into).collect(),
            time: summary.metadata().ok()?.modified().ok()?,
            state,
        })
    }

    pub async fn await_saving(state: &Path) -> Result<()> {
        Guard::share(&guard(state)).await.map(drop)
    }

    pub fn has_builds(&self) -> bool {
        !self.builds.is_empty()
    }

    /// Keeps the copies as they are. None if they have been given up meanwhile.
    async fn hold(&self) -> Result<Option<(Guard, Self)>> {
        let guard = Guard::share(&guard(&self.state)).await?;
        Ok(Self::find(self.state.clone()).map(|saved| (guard, saved)))
    }

    /// Copies those of the builds that `to` lacks. No source file there is older than `sources`.
    async fn copy_builds(&self, to: &Path, sources: SystemTime) -> io::Result<()> {
        let back = self.time.duration_since(sources).unwrap_or_default() + Duration::from_secs(2);
        for build in &self.builds {
            let (from, into) = (self.state.join(TREE).join(build), to.join(build));
            if into.symlink_metadata().is_err() && !disk::is_obstructed(to, build) {
                disk::off_thread(&from, move |from| copy_folder(from, &into, back)).await?;
            }
        }
        Ok(())
    }
}

fn guard(state: &Path) -> PathBuf {
    state.join("saved.guard")
}

/// With each file's time put `back`. The folder appears whole or not at all.
fn copy_folder(from: &Path, to: &Path, back: Duration) -> io::Result<()> {
    let parent = to.parent().unwrap_or(to);
    fs::create_dir_all(parent)?;
    let unfinished = tempfile::tempdir_in(parent)?;
    // The compiler's own notes are large, and hold only at their path.
    let is_useful = |it: &walkdir::DirEntry| back.is_zero() || it.file_name() != "incremental";
    for entry in WalkDir::new(from)
        .min_depth(1)
        .into_iter()
        .filter_entry(is_useful)
    {
        let (entry, root) = (entry?, unfinished.path());
        let (found, target) = (
            entry.metadata()?,
            root.join(entry.path().strip_prefix(from).unwrap_or(from)),
        );
        match found.is_dir() {
            true => fs::create_dir(&target)?,
            false => copy(entry.path(), &target, &found)?,
        }
        if found.is_file() && !back.is_zero() {
            File::open(&target)?.set_modified(found.modified()? - back)?;
        }
    }
    fs::rename(unfinished.keep(), to)
}

impl Worktree<'_> {
    /// Keeps other worktrees from borrowing the saved caches until [`Self::lend_saved`] offers them again.
    /// While the guard is held, they wait for that.
    pub(super) async fn withdraw_saved(&self) -> Result<Guard> {
        let unused = Guard::take(&guard(&self.state)).await?;
        disk::remove(&self.state.join(SUMMARY))
            .await
            .map(|()| unused)
    }

    pub(super) fn lend_saved(&self, bytes: u64) -> Result<()> {
        let tree = self.state.join(TREE);
        let is_built = |it: &walkdir::DirEntry| it.path().join(".rustc_info.json").is_file();
        let mut entries = WalkDir::new(&tree).max_depth(DEEPEST).into_iter();
        let mut summary = format!("{bytes}\n");
        while let Some(Ok(entry)) = entries.next().filter(|_| self.state.join(STAMP).exists()) {
            let is_folder = entry.file_type().is_dir();
            if is_folder && is_built(&entry) {
                summary += &format!("{}\n", entry.path().strip_prefix(&tree)?.display());
            }
            if is_folder && (is_built(&entry) || entry.file_name() == "node_modules") {
                entries.skip_current_dir();
            }
        }
        disk::replace(&self.state.join(SUMMARY), &self.state, summary.as_bytes())
    }

    /// For a check's worktree that has saved nothing yet: takes `other`'s caches as its own saved ones.
    pub async fn borrow_saved(&self, other: &Saved, first_used: SystemTime) -> Result<()> {
        let (own, borrowed) = (
            self.state.join(SUMMARY),
            self.state.join("saved-is-borrowed"),
        );
        let has_own = own.exists() || borrowed.exists() || self.state.join(STAMP).exists();
        let (false, Some((_held, other))) = (has_own, other.hold().await?) else {
            return Ok(());
        };
        for name in [HOME_STAMP, HOME, TREE] {
            disk::remove(&self.state.join(name)).await?;
        }
        disk::remove(&self.home()).await?;
        let home = self.state.join(HOME);
        disk::off_thread(&other.state.join(HOME), move |from| {
            copy_folder(from, &home, Duration::ZERO)
        })
        .await?;
        fs::write(self.state.join(HOME_STAMP), "equal")?;
        if other.has_builds() {
            other
                .copy_builds(&self.state.join(TREE), first_used)
                .await?;
            fs::copy(other.state.join(STAMP), self.state.join(STAMP))?;
        }
        Ok(fs::write(borrowed, "")?)
    }

    /// For an implementer's worktree: gives it the builds of `other` that it lacks.
    pub async fn borrow_builds(&self, other: &Saved, first_used: SystemTime) -> Result<()> {
        if let (true, Some((_held, other))) = (other.has_builds(), other.hold().await?) {
            other.copy_builds(&self.root, first_used).await?;
        }
        Ok(())
    }
}
