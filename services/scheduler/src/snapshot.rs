//! Every board in one file, so that a start need not replay the whole log.
//!
//! The file is only a shortcut. One that is missing, damaged, or of other rules or another log is
//! passed over.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use subcrew_bus::Bus;
use subcrew_domain::{Board, RULES};

/// A log that is shorter replays in the time that it takes to look for a snapshot.
const FEWEST_ENTRIES: u64 = 2000;
/// The share of the log, as 1 in this many entries, that a start may have to replay.
const TAIL: u64 = 16;

#[derive(Default)]
pub struct Snapshot {
    /// Each board holds its entries up to here, and perhaps later ones.
    pub position: u64,
    pub boards: BTreeMap<String, Board>,
}

/// The position at which the next snapshot is due.
pub fn due_after(position: u64) -> u64 {
    position + FEWEST_ENTRIES.max(position / TAIL)
}

/// It binds the bytes to the rules that they were written under.
fn seal(body: &[u8]) -> [u8; 32] {
    Sha256::new()
        .chain_update(RULES)
        .chain_update(body)
        .finalize()
        .into()
}

impl Snapshot {
    pub async fn load(path: &Path, bus: &Bus) -> Self {
        if !path.exists() {
            return Self::default();
        }
        let loaded = Self::read(path.into(), bus).await;
        let loaded = loaded.inspect(|found| {
            tracing::info!("starting from a snapshot at entry {}", found.position)
        });
        loaded.unwrap_or_else(|why| {
            tracing::info!("replaying the log, because the snapshot is of no use: {why:#}");
            Self::default()
        })
    }

    async fn read(path: PathBuf, bus: &Bus) -> Result<Self> {
        let decode = move || {
            let bytes = fs::read(path)?;
            let (sealed, body) = bytes.split_first_chunk().context("it is cut short")?;
            ensure!(
                *sealed == seal(body),
                "it is damaged, or of another version"
            );
            let (position, boards) = serde_json::from_slice(body)?;
            Ok(Self { position, boards })
        };
        let snapshot = tokio::task::spawn_blocking(decode).await??;
        let newest = snapshot
            .boards
            .values()
            .max_by_key(|board| board.position());
        let newest = newest
            .filter(|board| board.position() > 0)
            .context("it is empty")?;
        let last = bus.entry_at(newest.position()).await?;
        let is_ours = last.is_some_and(|last| newest.ends_with(newest.position(), &last));
        ensure!(is_ours, "it is of another log");
        Ok(snapshot)
    }

    pub async fn save(self, path: PathBuf) -> Result<()> {
        let write = move || {
            let body = serde_json::to_vec(&(self.position, &self.boards))?;
            let folder = path.parent().context("it has no folder")?;
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&seal(&body))?;
            file.write_all(&body)?;
            file.persist(&path)?;
            Ok(())
        };
        tokio::task::spawn_blocking(write).await?
    }
}
