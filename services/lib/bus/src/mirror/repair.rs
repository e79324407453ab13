//! Comparing a server's store with the mirror, and filling either from the other. No service may be running.

use std::{collections::HashSet, fs, path::Path, time::Duration};

use anyhow::Result;
use tokio::time::timeout;

use super::{
    Contents, Mirror,
    file::{Records, Writer},
};
use crate::{
    Backup, Bus, Copied,
    backup::Record,
    blob_name,
    follow::Follower,
    streams::{BLOBS, DRAINS, JOBS, LIVE, LOG, PROVIDERS, RECALLS},
};

/// A server that meets a damaged message may say nothing, and deliver no more.
const STALL: Duration = Duration::from_secs(5);

/// What a store holds beside a mirror's contents.
#[derive(Default)]
pub struct Inspection {
    /// The two together have the log from its first entry to this one.
    pub entries: u64,
    /// The last entry that the store knows of, whether or not it can read it.
    pub store_end: u64,
    /// The store has all that the mirror has, and can read all that it has.
    pub is_whole: bool,
    /// The store has blobs that it cannot read.
    pub has_damaged_blobs: bool,
    /// The store holds another history than the mirror, and counts for nothing.
    pub is_foreign: bool,
    /// The blobs that only the store has.
    more_blobs: Vec<String>,
}

impl Bus {
    /// Reads every stored message.
    pub async fn inspect(&self, mirror: &Contents) -> Result<Inspection> {
        let mut found = Inspection {
            entries: mirror.entries,
            ..Inspection::default()
        };
        if let Ok(Some(last)) = self.record_at(mirror.entries.max(1)).await
            && mirror.last_entry.as_ref().is_some_and(|it| *it != last)
        {
            found.is_foreign = true;
            return Ok(found);
        }
        let streams = [LOG, BLOBS, LIVE, DRAINS, PROVIDERS].map(|name| self.can_read(name));
        let readable = futures::future::try_join_all(streams).await?;
        found.store_end = self.log_end().await?;
        found.has_damaged_blobs = !readable[1];
        if readable[0] {
            found.entries = found.entries.max(found.store_end);
        }
        while let Ok(Some(_)) = self.record_at(found.entries + 1).await {
            found.entries += 1;
        }
        let blobs = HashSet::from_iter(self.blob_names().await?);
        found.is_whole = !readable.contains(&false)
            && found.store_end >= mirror.entries
            && blobs.is_superset(&mirror.blobs);
        found.more_blobs = blobs.difference(&mirror.blobs).cloned().collect();
        Ok(found)
    }

    /// The server checks each message's checksum as it delivers it.
    async fn can_read(&self, stream: &'static str) -> Result<bool> {
        let found = self.jetstream.get_stream(stream).await?;
        let state = &found.cached_info().state;
        if [LOG, BLOBS].contains(&stream) && state.messages != state.last_sequence {
            return Ok(false);
        }
        let mut follower = Follower::new(self, stream, String::new(), 0);
        for _ in 0..state.messages {
            if timeout(STALL, follower.next()).await.is_err() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Drops every ticket, and what the queues know of them. Open jobs must then be requested anew.
    pub async fn empty_queues(&self) -> Result<()> {
        for stream in [JOBS, RECALLS] {
            self.jetstream.delete_stream(stream).await?;
        }
        crate::streams::open(&self.client, &self.jetstream, self.streams).await?;
        self.skip_relay(self.log_end().await?).await
    }

    /// Fills an empty store.
    pub async fn fill_from(&self, mirror: &Path, backlogs: &[crate::Backlog]) -> Result<()> {
        let mut records = Records::of(mirror)?;
        self.fill(|| Ok(records.next()?), backlogs).await.map(drop)
    }
}

impl Mirror {
    /// Cuts the damage off the file, and adds what only the store has. `store` is absent if it cannot be read.
    pub async fn complete(
        path: &Path,
        contents: &Contents,
        store: Option<(&Bus, &Inspection)>,
    ) -> Result<Self> {
        let entries = store.map_or(contents.entries, |(_, found)| found.entries);
        let mirror = Self::new(Writer::after(path, contents, entries)?);
        if let Some((bus, found)) = store {
            for name in &found.more_blobs {
                match bus.read_blob(name).await {
                    Ok(Some(bytes)) => mirror.add_blob(bytes).await?,
                    _ => tracing::warn!("the blob {name} is damaged, and has no other copy"),
                }
            }
            mirror.copy_up_to(bus, entries).await?;
        }
        Ok(mirror)
    }

    /// Writes a new file that holds what the backup does.
    pub fn write_from(path: &Path, mut backup: Backup) -> Result<Copied> {
        write_whole(path, || backup.next())
    }

    /// Writes the file anew with only the `needed` blobs, and returns how many others it had, and their bytes.
    pub fn keep_blobs(path: &Path, needed: &HashSet<String>) -> Result<(usize, u64)> {
        let (mut records, mut count, mut bytes) = (Records::of(path)?, 0, 0);
        write_whole(path, || {
            while let Some(record) = records.next()? {
                if !record.is_blob() || needed.contains(&blob_name(&record.bytes)) {
                    return Ok(Some(record));
                }
                (count, bytes) = (count + 1, bytes + record.bytes.len() as u64);
            }
            anyhow::ensure!(records.is_at_end(), "{} is damaged", path.display());
            Ok(None)
        })?;
        Ok((count, bytes))
    }
}

/// Replaces the file whole, or not at all.
fn write_whole(path: &Path, mut next: impl FnMut() -> Result<Option<Record>>) -> Result<Copied> {
    let draft = path.with_extension("draft");
    let mut write = || {
        let mut writer = Writer::after(&draft, &Contents::default(), 0)?;
        let mut copied = Copied::default();
        while let Some(record) = next()? {
            copied.count(&record);
            writer.add(&[record], false)?;
        }
        writer.add(&[], true)?;
        fs::rename(&draft, path)?;
        fs::File::open(path.parent().unwrap_or(path))?.sync_all()?;
        Ok(copied)
    };
    write().inspect_err(|_| drop(fs::remove_file(&draft)))
}
