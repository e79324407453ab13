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
#[derive(Message)]
struct Record {
    /// Empty for a blob.
    #[prost(string, tag = "1")]
    project: String,
    #[prost(bytes = "bytes", tag = "2")]
    bytes: Bytes,
    /// The blob that holds an entry too big for a message.
    #[prost(string, tag = "3")]
    blob: String,
}

#[derive(Default)]
pub struct Copied {
    pub entries: u64,
    pub blobs: u64,
    /// Names under which only other bytes are stored, and which are left out.
    pub damaged: Vec<String>,
}

impl Bus {
    /// Writes the log as it is now, and its blobs, while runs go on.
    pub async fn back_up(&self, file: &File) -> Result<Copied> {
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
        for name in self.blob_names().await? {
            let Some(bytes) = through_election(|| self.read_blob(&name)).await? else {
                copied.damaged.push(name);
                continue;
            };
            write(Record {
                bytes: bytes.into(),
                ..Record::default()
            })?;
            copied.blobs += 1;
        }
        // A consumer would need a scheduler to make it.
        let read = |position| through_election(move || self.message_at(LOG, position));
        let mut log = stream::iter(1..=end).map(read).buffered(ENTRIES_AT_ONCE);
        while let Some(found) = log.try_next().await? {
            let Some(message) = found else { continue };
            let Some(project) = message.subject.strip_prefix(LOG_PREFIX) else {
                continue;
            };
            let blob = message.headers.get(BLOB);
            write(Record {
                project: project.into(),
                blob: blob.map_or("", |name| name.as_str()).into(),
                bytes: message.payload,
            })?;
            copied.entries += 1;
        }
        out.write_all(&digest.finalize())?;
        out.flush()?;
        Ok(copied)
    }

    /// Fills an empty log from a backup. The queues stay empty: the jobs that were open must be
    /// requested anew, by releasing their hosts.
    pub async fn restore(&self, backup: Backup) -> Result<Copied> {
        ensure!(
            self.log_end().await? == 0,
            "this log is not empty, and a backup can be restored only into an empty one"
        );
        let mut records = backup.0;
        let (mut copied, mut last) = (Copied::default(), 0);
        while records.limit() > 0 {
            let mut length = [0; 8];
            records.read_exact(&mut length)?;
            let mut bytes = Vec::new();
            let mut record = records.by_ref().take(u64::from_be_bytes(length));
            record.read_to_end(&mut bytes)?;
            let record = Record::decode(Bytes::from(bytes))?;
            if record.project.is_empty() {
                self.put_blob(&record.bytes).await?;
                copied.blobs += 1;
            } else {
                let stored = self.restore_entry(record, last).await;
                last = stored.context("cannot append to the log; is a service running?")?;
                copied.entries += 1;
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
}
