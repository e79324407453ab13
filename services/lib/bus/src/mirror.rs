//! A second copy of the log and the blobs in one file, for a NATS server that has no replicas.
//!
//! No command is answered before its entry is flushed there, whenever the server itself flushes. Either
//! copy can be made anew from the other.

mod file;
mod repair;

use std::{
    io,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{Bus, backup::Record};
pub use file::Contents;
use file::Writer;
pub use repair::Inspection;

const READS_AT_ONCE: usize = 32;
const ENTRIES_A_FLUSH: u64 = 256;

#[derive(Clone)]
pub struct Mirror {
    writer: Arc<Mutex<Writer>>,
    /// The last entry that is on the disk. Whoever copies more holds the lock.
    flushed: Arc<tokio::sync::Mutex<u64>>,
}

impl Mirror {
    /// Opens a file that was closed in good order, without reading it. None if its heading is damaged.
    pub fn open(path: &Path) -> Option<Self> {
        Writer::open(path).map(Self::new)
    }

    fn new(writer: Writer) -> Self {
        Self {
            flushed: Arc::new(writer.entries.into()),
            writer: Arc::new(Mutex::new(writer)),
        }
    }

    /// The position of its last entry.
    pub fn end(&self) -> u64 {
        self.writer().entries
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn write(
        &self,
        write: impl FnOnce(&mut Writer) -> io::Result<()> + Send + 'static,
    ) -> Result<()> {
        let mirror = self.clone();
        let written = tokio::task::spawn_blocking(move || write(&mut mirror.writer()));
        written.await?.context("cannot write the log's mirror")
    }

    /// It reaches the disk with the next entry, which is the first that can name it.
    pub(crate) async fn add_blob(&self, bytes: Vec<u8>) -> Result<()> {
        let record = Record::of_blob(bytes);
        self.write(|writer| writer.add(&[record], false)).await
    }

    /// Copies the log of `bus` up to `position`, other projects' entries too, and flushes it.
    async fn copy_up_to(&self, bus: &Bus, position: u64) -> Result<()> {
        let mut flushed = self.flushed.lock().await;
        while *flushed < position {
            let (first, last) = (*flushed + 1, position.min(*flushed + ENTRIES_A_FLUSH));
            let read = |position| async move {
                let found = bus.record_at(position).await?;
                found.with_context(|| format!("the log lacks entry {position}"))
            };
            let records = stream::iter(first..=last).map(read).buffered(READS_AT_ONCE);
            let records: Vec<_> = records.try_collect().await?;
            self.write(move |writer| {
                // An earlier caller may have left before it heard that its write was done.
                let known = (writer.entries + 1 - first) as usize;
                writer.add(records.get(known..).unwrap_or_default(), true)
            })
            .await?;
            *flushed = last;
        }
        Ok(())
    }
}

impl Bus {
    /// The mirror has this server's blobs, and a beginning of its log.
    pub fn with_mirror(self, mirror: Mirror) -> Self {
        let mirror = Some(mirror);
        Self { mirror, ..self }
    }

    /// Returns once the log up to `position` would outlast a power cut. Replicas see to that themselves.
    pub async fn flush_log(&self, position: u64) -> Result<()> {
        match &self.mirror {
            Some(mirror) => mirror.copy_up_to(self, position).await,
            None => Ok(()),
        }
    }
}
