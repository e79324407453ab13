//! Telling without git that nothing in a worktree was touched since its reset.
//!
//! The seal is a file that is written after the reset. Whatever changes a file, or the names in a
//! folder, gives it a later change time than the seal's, and no program can set that time back.
//! A broken seal proves nothing: git must then compare the files.

use std::{
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Origin, Worktree};
use crate::{disk, names::Sha};

/// How far two readings of [`clock`] may differ for no cause.
const JITTER: Duration = Duration::from_millis(2);

#[derive(Serialize, Deserialize)]
struct Seal {
    origin: Origin,
    clock: SystemTime,
}

/// The same in all of this process's seals, unless the system's clock is set. No other seal counts:
/// its times may be those of a copy, or hide what a power cut undid.
fn clock() -> SystemTime {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let elapsed = START.elapsed();
    SystemTime::now() - elapsed
}

impl Worktree<'_> {
    pub(super) fn seal_file(&self) -> PathBuf {
        self.state.join("seal")
    }

    /// Call this after a reset, before anything runs in the worktree.
    pub fn seal(&self, origin: &Origin) -> Result<()> {
        let (origin, clock) = (origin.clone(), clock());
        let seal = serde_json::to_vec(&Seal { origin, clock })?;
        Ok(fs::write(self.seal_file(), seal)?)
    }

    /// The last reset's origin, if that was to `commit` and only `.git` and caches may differ from it.
    pub(super) async fn untouched(&self, commit: &Sha) -> Option<Origin> {
        let seal: Seal = serde_json::from_slice(&fs::read(self.seal_file()).ok()?).ok()?;
        let drift = clock()
            .duration_since(seal.clock)
            .unwrap_or_else(|it| it.duration());
        if seal.origin.commit != *commit || drift > JITTER {
            return None;
        }
        let sealed = changed(&self.seal_file().metadata().ok()?);
        let caches: Vec<_> = seal
            .origin
            .caches
            .iter()
            .map(|it| self.root.join(it))
            .collect();
        let older = disk::off_thread(&self.root, move |root| is_older(root, &caches, sealed));
        older.await.ok()?.then_some(seal.origin)
    }
}

fn changed(found: &Metadata) -> (i64, i64) {
    (found.ctime(), found.ctime_nsec())
}

/// A time equal to the seal's may be a later one, on a file system whose clock is coarse.
fn is_older(root: &Path, caches: &[PathBuf], sealed: (i64, i64)) -> io::Result<bool> {
    let found = root.symlink_metadata()?;
    if !found.is_dir() || changed(&found) >= sealed {
        return Ok(false);
    }
    let (mut pending, agent_git) = (vec![root.to_owned()], root.join(".git"));
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let found = entry.metadata()?;
            if found.is_dir() {
                let path = entry.path();
                if path == agent_git {
                    continue;
                } else if !caches.contains(&path) {
                    pending.push(path);
                }
            }
            if changed(&found) >= sealed {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
