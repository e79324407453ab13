//! The log and its blobs as one file, and back. All else in NATS follows from them, or soon expires.
//!
//! The file is [`HEADING`], records that each follow their length, and the SHA-256 of all before it.

use std::{
    fs::File,
    io::{BufReader, BufWriter, Read, Seek, Write},
};

use anyhow::{Context, Result, ensure};
use async_nats::{HeaderMap, header::NATS_EXPECTED_LAST_SEQUENCE};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use prost::Message;
use sha2::{Digest, Sha256};

use crate::{
    Bus,
    streams::{LOG, LOG_PREFIX},
    through_election,
    wire::BLOB,
};

const HEADING: &[u8] = b"subcrew backup 1\n";
const DIGEST_BYTES: u64 = 32;
const ENTRIES_AT_ONCE: usize = 32;

/// A blob, or a message of the log as it was stored, so that fields of a later version survive.
#[derive(PartialEq, Message)]
pub(crate) struct Record {
    /// Empty for a blob.
    #[prost(string, tag = "1")]
    pub project: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub bytes: Bytes,
    /// The blob that holds an entry too big for a message.
    #[prost(string, tag = "3")]
    pub blob: String,
}

impl Record {
    pub fn of_blob(bytes: Vec<u8>) -> Self {
        Self {
            bytes: bytes.into(),
            ..Self::default()
        }
    }

    pub fn is_blob(&self) -> bool {
        self.project.is_empty()
    }
}

#[derive(Default)]
pub struct Copied {
    pub entries: u64,
    pub blobs: u64,
    /// Names under which only other bytes are stored, and which are left out.
    pub damaged: Vec<String>,
}

impl Copied {
    pub(crate) fn count(&mut self, record: &Record) {
        match record.is_blob() {
            true => self.blobs += 1,
            false => self.entries += 1,
        }
    }
}

impl Bus {
    /// Writes the log as it is now, and its blobs, while runs go on. With `before_ms`, only those that
    /// [`Bus::needed_blobs`] names.
    pub async fn back_up(&self, file: &File, before_ms: Option<i64>) -> Result<Copied> {
        // A blob is stored before whatever names it, so those up to this end are all listed below.
        let end = self.log_end().await?;
        let (mut out, mut digest) = (BufWriter::new(file), Sha256::new_with_prefix(HEADING));
        out.write_all(HEADING)?;
        let mut write = |record: Record| {
            let length = (record.encoded_len() as u64).to_be_bytes();
            let framed = [&length[..], &record.encode_to_vec()].concat();
            digest.update(&framed);
            out.write_all(&framed)
        };
        let mut copied = Copied::default();
        let mut names = self.blob_names().await?;
        if let Some(before_ms) = before_ms {
            let needed = self.needed_blobs(end, before_ms).await?;
            names.retain(|name| needed.contains(name));
        }
        for name in names {
            let Some(bytes) = through_election(|| self.read_blob(&name)).await? else {
                copied.damaged.push(name);
                continue;
            };
            write(Record::of_blob(bytes))?;
            copied.blobs += 1;
        }
        // A consumer would need a scheduler to make it.
        let read = |position| through_election(move || self.record_at(position));
        let mut log = stream::iter(1..=end).map(read).buffered(ENTRIES_AT_ONCE);
        while let Some(found) = log.try_next().await? {
            let Some(record) = found else { continue };
            write(record)?;
            copied.entries += 1;
        }
        out.write_all(&digest.finalize())?;
        out.flush()?;
        Ok(copied)
    }

    pub(crate) async fn record_at(&self, position: u64) -> Result<Option<Record>> {
        let found = self.message_at(LOG, position).await?;
        Ok(found.and_then(|message| {
            let blob = message.headers.get(BLOB);
            Some(Record {
                project: message.subject.strip_prefix(LOG_PREFIX)?.into(),
                blob: blob.map_or("", |name| name.as_str()).into(),
                bytes: message.payload,
            })
        }))
    }

    /// Fills an empty log from a backup. The queues stay empty: the jobs that were open must be
    /// requested anew.
    pub async fn restore(&self, mut backup: Backup) -> Result<Copied> {
        self.fill(|| backup.next(), &[]).await
    }

    pub(crate) async fn fill(
        &self,
        mut next: impl FnMut() -> Result<Option<Record>>,
        backlogs: &[crate::Backlog],
    ) -> Result<Copied> {
        ensure!(
            self.log_end().await? == 0,
            "this log is not empty, and a backup can be restored only into an empty one"
        );
        let (mut copied, mut last) = (Copied::default(), 0);
        while let Some(record) = next()? {
            copied.count(&record);
            if record.is_blob() {
                self.put_blob(&record.bytes).await?;
            } else {
                // A subscription starts where the log ends when it is made.
                for backlog in backlogs.iter().filter(|it| it.after == last) {
                    self.subscribe(&backlog.name).await;
                }
                let stored = self.restore_entry(record, last).await;
                last = stored.context("cannot append to the log; is a service running?")?;
            }
        }
        self.skip_relay(last).await?;
        Ok(copied)
    }

    async fn restore_entry(&self, record: Record, last: u64) -> Result<u64> {
        let mut headers = HeaderMap::new();
        headers.insert(NATS_EXPECTED_LAST_SEQUENCE, last.to_string());
        if !record.blob.is_empty() {
            headers.insert(BLOB, record.blob);
        }
        let subject = format!("{LOG_PREFIX}{}", record.project);
        Ok(self.store(subject, headers, record.bytes).await?)
    }
}

/// The records of a backup that is known to be whole.
pub struct Backup(std::io::Take<BufReader<File>>);

impl Backup {
    pub fn verify(file: File) -> Result<Self> {
        let heading = HEADING.len() as u64;
        let records = (file.metadata()?.len()).saturating_sub(heading + DIGEST_BYTES);
        let (mut file, mut found) = (BufReader::new(file), Vec::new());
        file.by_ref().take(heading).read_to_end(&mut found)?;
        ensure!(found.starts_with(b"subcrew backup "), "it is no backup");
        ensure!(
            found == HEADING,
            "its format is from a newer subcrew; upgrade subcrew"
        );
        let mut digest = Sha256::new_with_prefix(HEADING);
        std::io::copy(&mut file.by_ref().take(records), &mut digest)?;
        found.clear();
        file.read_to_end(&mut found)?;
        ensure!(found == digest.finalize()[..], "it is damaged or cut short");
        file.seek(std::io::SeekFrom::Start(heading))?;
        Ok(Self(file.take(records)))
    }

    pub(crate) fn next(&mut self) -> Result<Option<Record>> {
        if self.0.limit() == 0 {
            return Ok(None);
        }
        let (mut length, mut bytes) = ([0; 8], Vec::new());
        self.0.read_exact(&mut length)?;
        let mut record = self.0.by_ref().take(u64::from_be_bytes(length));
        record.read_to_end(&mut bytes)?;
        Ok(Some(Record::decode(Bytes::from(bytes))?))
    }
}
