//! The files that stay in a worktree, and out of its commit, because they hold a secret.
//!
//! The manager notes their paths, so that they outlast a reset for the same task. It also notes the
//! values that it found: the worktree is saved once more before it is freed, when the run's environment
//! is long gone. The note holds nothing that the worktree does not, and goes with the worktree's files.

use std::{
    fs, io,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Secrets, Worktree, leftovers::rename, search::Findings};
use crate::{disk, git};

const NOTE: &str = "withheld.json";

/// As bytes, because JSON holds only UTF-8.
#[derive(Default, Serialize, Deserialize)]
struct Note {
    paths: Vec<Vec<u8>>,
    values: Vec<Vec<u8>>,
}

impl Note {
    fn read(folder: &Path) -> Result<Self> {
        match fs::read(folder.join(NOTE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        }
    }

    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.paths.iter().map(|path| git::path(path))
    }
}

impl Worktree<'_> {
    pub(super) async fn note_withheld(&self, found: &Findings) -> Result<()> {
        if found.is_empty() {
            return self.forget_withheld().await;
        }
        let paths = found.files().into_iter();
        let values = found.known_values().into_iter();
        let note = Note {
            paths: paths.map(|it| it.into_os_string().into_vec()).collect(),
            values: values.filter(|it| !it.is_empty()).map(Vec::from).collect(),
        };
        let note = serde_json::to_vec(&note)?;
        disk::replace(&self.state.join(NOTE), &self.state, &note)
    }

    pub(super) async fn forget_withheld(&self) -> Result<()> {
        disk::remove(&self.state.join(NOTE)).await
    }

    /// `secrets`, and the values that were found here before.
    pub(super) fn with_withheld_values(&self, secrets: &Secrets) -> Result<Secrets> {
        let (values, mut all) = (Note::read(&self.state)?.values, secrets.clone());
        if !values.is_empty() {
            all.mask = all.mask.with_values(values.into_iter().collect());
        }
        Ok(all)
    }

    pub(super) fn put_withheld_away(&self, away: &Path) -> Result<()> {
        let note = Note::read(&self.state)?;
        for (number, path) in note.paths().enumerate().filter(|(_, it)| self.is_file(it)) {
            rename(&self.root.join(path), &away.join(number.to_string()))?;
        }
        if away.exists() {
            fs::copy(self.state.join(NOTE), away.join(NOTE))?;
        }
        Ok(())
    }

    /// They take the place of what the commit has at their paths.
    pub(super) async fn put_withheld_back(&self, away: &Path) -> Result<()> {
        if !away.exists() {
            return Ok(());
        }
        for (number, path) in Note::read(away)?.paths().enumerate() {
            let kept = away.join(number.to_string());
            if kept.symlink_metadata().is_ok() && !disk::is_obstructed(&self.root, &path) {
                disk::remove(&self.root.join(&path)).await?;
                rename(&kept, &self.root.join(path))?;
            }
        }
        Ok(fs::rename(away.join(NOTE), self.state.join(NOTE))?)
    }
}
