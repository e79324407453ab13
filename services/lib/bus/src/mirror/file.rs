//! The mirror's file: a heading, and then records that each follow their length and their checksum.
//!
//! The heading names the last entry that was flushed, so a file that is cut short shows what it lacks.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
};

use bytes::Bytes;
use prost::Message;
use sha2::{Digest, Sha256};

use crate::{backup::Record, blob_name};

const MARK: &[u8; 16] = b"subcrew mirror 1";
const HEADING_BYTES: u64 = 32;
const FRAME_BYTES: u64 = 16;

fn checksum(bytes: &[u8]) -> [u8; 8] {
    let digest = Sha256::digest(bytes);
    std::array::from_fn(|index| digest[index])
}

fn heading(flushed: u64) -> Vec<u8> {
    let text = [&MARK[..], &flushed.to_be_bytes()].concat();
    [&text[..], &checksum(&text)].concat()
}

/// None if the heading is damaged.
fn flushed(file: &File) -> Option<u64> {
    let mut found = [0; HEADING_BYTES as usize];
    file.read_exact_at(&mut found, 0).ok()?;
    let flushed = u64::from_be_bytes(*found[MARK.len()..].first_chunk()?);
    (found[..] == heading(flushed)).then_some(flushed)
}

/// A file's records, up to the first that is damaged.
pub(crate) struct Records {
    file: BufReader<File>,
    /// Where the next one begins.
    offset: u64,
    length: u64,
}

impl Records {
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        Ok(Self {
            length: file.metadata()?.len(),
            offset: file.seek(SeekFrom::Start(HEADING_BYTES))?,
            file: BufReader::new(file),
        })
    }

    pub fn is_at_end(&self) -> bool {
        self.offset == self.length
    }

    /// An error is the disk's own.
    pub fn next(&mut self) -> io::Result<Option<Record>> {
        let Some(room) = self.length.checked_sub(self.offset + FRAME_BYTES) else {
            return Ok(None);
        };
        let (mut length, mut sum) = ([0; 8], [0; 8]);
        self.file.read_exact(&mut length)?;
        self.file.read_exact(&mut sum)?;
        let length = u64::from_be_bytes(length);
        // A damaged length must not fill the memory.
        if length > room.min(4 * subcrew_proto::MAX_MESSAGE_BYTES as u64) {
            return Ok(None);
        }
        let mut bytes = vec![0; length as usize];
        self.file.read_exact(&mut bytes)?;
        if checksum(&bytes) != sum {
            return Ok(None);
        }
        self.offset += FRAME_BYTES + length;
        Ok(Record::decode(Bytes::from(bytes)).ok())
    }
}

/// What a mirror's file holds before any damage.
#[derive(Default)]
pub struct Contents {
    /// It has the log from its first entry to this one.
    pub entries: u64,
    /// The last entry that it has ever flushed. None: its heading is damaged, or there is no file.
    pub flushed: Option<u64>,
    /// It has records, and they reach to its end.
    pub is_unbroken: bool,
    pub(crate) blobs: HashSet<String>,
    pub(crate) last_entry: Option<Record>,
    length: u64,
}

impl Contents {
    /// Reads and checks all of the file.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut records = match Records::of(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            records => records?,
        };
        let mut contents = Self {
            flushed: flushed(records.file.get_ref()),
            ..Self::default()
        };
        while let Some(record) = records.next()? {
            if record.is_blob() {
                contents.blobs.insert(blob_name(&record.bytes));
            } else {
                contents.entries += 1;
                contents.last_entry = Some(record);
            }
        }
        contents.length = records.offset;
        contents.is_unbroken = records.is_at_end() && records.length > HEADING_BYTES;
        Ok(contents)
    }

    pub fn is_whole(&self) -> bool {
        let is_empty = self.flushed == Some(0) && self.entries == 0;
        is_empty || self.is_unbroken && self.flushed <= Some(self.entries)
    }
}

/// The end of a file that is being written.
pub(crate) struct Writer {
    file: File,
    length: u64,
    /// The position of its last entry.
    pub entries: u64,
    /// The heading never goes back below this.
    expected: u64,
}

impl Writer {
    /// For a file that was closed in good order. None if its heading is damaged.
    pub fn open(path: &Path) -> Option<Self> {
        let file = File::options().read(true).write(true).open(path).ok()?;
        Some(Self {
            length: file.metadata().ok()?.len(),
            entries: flushed(&file)?,
            expected: 0,
            file,
        })
    }

    /// Makes the file if need be, and cuts off all but `contents`. It is to be filled up to `expected`.
    pub fn after(path: &Path, contents: &Contents, expected: u64) -> io::Result<Self> {
        let mut options = File::options();
        let options = options.write(true).create(true).mode(0o600);
        let writer = Self {
            file: options.truncate(false).open(path)?,
            length: contents.length.max(HEADING_BYTES),
            entries: contents.entries,
            expected,
        };
        writer.file.write_all_at(&heading(expected), 0)?;
        writer.file.set_len(writer.length)?;
        writer.file.sync_all()?;
        File::open(path.parent().unwrap_or(path))?.sync_all()?;
        Ok(writer)
    }

    /// Adds all of the records, or none. With `flush`, they and all before them are then on the disk.
    pub fn add(&mut self, records: &[Record], flush: bool) -> io::Result<()> {
        let mut bytes = Vec::new();
        for record in records.iter().map(Record::encode_to_vec) {
            bytes.extend((record.len() as u64).to_be_bytes());
            bytes.extend(checksum(&record));
            bytes.extend(record);
        }
        let written = self.file.write_all_at(&bytes, self.length);
        if let Err(error) = written.and_then(|()| flush.then(|| self.file.sync_data()).transpose())
        {
            let _ = self.file.set_len(self.length);
            return Err(error);
        }
        self.length += bytes.len() as u64;
        self.entries += records.iter().filter(|it| !it.is_blob()).count() as u64;
        if flush {
            // Only now, or a power cut could leave a heading that names what was never flushed.
            let flushed = self.entries.max(self.expected);
            self.file.write_all_at(&heading(flushed), 0)?;
            self.file.sync_data()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn every_cut_and_every_wrong_byte_is_noticed_and_what_comes_before_is_kept() -> io::Result<()> {
        let dir = tempfile::tempdir()?;
        let path = dir.path().join("mirror");
        let entry = |text: &'static str| Record {
            project: "p".into(),
            bytes: text.into(),
            ..Record::default()
        };
        let mut writer = Writer::after(&path, &Contents::default(), 0)?;
        writer.add(&[entry("one")], true)?;
        let first_end = writer.length as usize;
        writer.add(&[Record::of_blob(b"brief".to_vec()), entry("two")], true)?;
        let whole = fs::read(&path)?;
        let read = |bytes: &[u8]| fs::write(&path, bytes).and_then(|()| Contents::read(&path));

        let found = read(&whole)?;
        assert!(found.is_whole() && found.blobs.contains(&blob_name(b"brief")));
        assert_eq!((found.entries, found.flushed), (2, Some(2)));
        for place in 0..whole.len() {
            let mut wrong = whole.clone();
            wrong[place] ^= 1;
            let (cut, wrong) = (read(&whole[..place])?, read(&wrong)?);
            assert!(!cut.is_whole(), "{place}");
            assert_eq!(cut.entries, u64::from(place >= first_end));
            match place < HEADING_BYTES as usize {
                true => assert_eq!((wrong.entries, wrong.flushed), (2, None)),
                false => assert!(!wrong.is_whole() && wrong.entries == cut.entries),
            }
        }
        Ok(())
    }
}
