//! Reading files and git's objects for secrets, a piece at a time, and what was found.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, BufRead, BufReader},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use subcrew_proto::{self as pb, UnsavedCause};
use subcrew_sandbox::{Mask, Secret};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::stage::MOST_NAMED;
use crate::git::{self, Repository};

/// The values that are held in memory, and how much of each. Past that, a place counts as leaking
/// whatever the base holds.
const MOST_VALUES: usize = 50_000;
const LONGEST_VALUE: usize = 256;
const KNOWN_VALUE: &str = "a secret of the run's environment or of a copied file";

/// Where a secret is.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    File(PathBuf),
    CommittedFile(PathBuf),
    CommittedName,
    Message,
}

struct Sighting {
    /// 0 in a name.
    line: u64,
    kind: Option<&'static str>,
}

/// By place and value. The empty value stands for those that were too many.
#[derive(Default)]
pub struct Findings(BTreeMap<(Place, Vec<u8>), Sighting>);

/// As much of a value as tells it from others.
pub fn identity(value: &[u8]) -> &[u8] {
    &value[..value.len().min(LONGEST_VALUE)]
}

impl Findings {
    pub fn add(&mut self, place: &Place, Secret { value, kind, line }: Secret) {
        let mut key = (place.clone(), identity(&value).to_vec());
        if self.0.len() >= MOST_VALUES && !self.0.contains_key(&key) {
            key.1.clear();
        }
        self.0.entry(key).or_insert(Sighting { line, kind });
    }

    pub fn extend(&mut self, more: Self) {
        for ((place, value), Sighting { line, kind }) in more.0 {
            self.add(&place, Secret { value, kind, line });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn values(&self) -> BTreeSet<Vec<u8>> {
        let values = self.0.keys().map(|(_, value)| value);
        values.filter(|it| !it.is_empty()).cloned().collect()
    }

    pub fn retain(&mut self, values: &BTreeSet<Vec<u8>>) {
        (self.0).retain(|(_, value), _| value.is_empty() || values.contains(value));
    }

    /// The values that cannot be told by their look.
    pub fn known_values(&self) -> BTreeSet<&[u8]> {
        let known = self.0.iter().filter(|(_, seen)| seen.kind.is_none());
        known.map(|((_, value), _)| &value[..]).collect()
    }

    /// The worktree's files among the places.
    pub fn files(&self) -> BTreeSet<PathBuf> {
        let files = self.0.keys().filter_map(|(place, _)| match place {
            Place::File(path) => Some(path.clone()),
            _ => None,
        });
        files.collect()
    }

    /// The first line of each kind of secret in each place. The paths are not masked.
    pub fn unsaved(&self) -> Vec<pb::Unsaved> {
        let (files, mut first) = (self.files(), BTreeMap::new());
        for ((place, _), seen) in &self.0 {
            let line = first.entry((place, seen.kind)).or_insert(seen.line);
            *line = seen.line.min(*line);
        }
        let mut unsaved = Vec::new();
        for (&(place, kind), &line) in &first {
            let past = UnsavedCause::SecretInHistory;
            let (path, line, cause) = match place {
                Place::File(path) => (path.to_string_lossy(), line, UnsavedCause::Secret),
                Place::CommittedFile(path) if files.contains(path) => continue,
                Place::CommittedFile(path) => (path.to_string_lossy(), line, past),
                Place::CommittedName => ("a file's name".into(), 0, past),
                Place::Message => ("a commit message".into(), 0, past),
            };
            // A known value that is a key as well is named as the key.
            let mut others = first.range((place, kind)..).skip(1);
            let is_same = |other: (&(&Place, _), &u64)| other.0.0 == place && *other.1 == line;
            if kind.is_none() && others.next().is_some_and(is_same) {
                continue;
            }
            unsaved.push(pb::Unsaved {
                path: path.into(),
                cause: cause.into(),
                line,
                kind: kind.unwrap_or(KNOWN_VALUE).into(),
                ..Default::default()
            });
        }
        unsaved.truncate(MOST_NAMED);
        unsaved
    }
}

pub fn in_name(path: &Path, mask: &Mask) -> impl Iterator<Item = Secret> + use<> {
    let found = mask.find(path.as_os_str().as_bytes()).into_iter();
    found.map(|secret| Secret { line: 0, ..secret })
}

/// A link is not followed: its target is what a commit holds.
pub fn in_file(path: &Path, mask: &Mask, mut take: impl FnMut(Secret)) -> io::Result<()> {
    let (kind, mut search) = (path.symlink_metadata()?.file_type(), mask.search());
    if kind.is_symlink() {
        let found = search.push(fs::read_link(path)?.as_os_str().as_bytes());
        found.into_iter().for_each(&mut take);
    } else if kind.is_file() {
        let mut file = BufReader::with_capacity(256 << 10, File::open(path)?);
        while let length @ 1.. = file.fill_buf()?.len() {
            search.push(file.buffer()).into_iter().for_each(&mut take);
            file.consume(length);
        }
    }
    search.finish().into_iter().for_each(take);
    Ok(())
}

pub async fn in_stream(
    mut stream: impl AsyncBufRead + Unpin,
    mask: &Mask,
    mut take: impl FnMut(Secret),
) -> Result<()> {
    let mut search = mask.search();
    while let piece @ [_, ..] = stream.fill_buf().await? {
        let length = piece.len();
        search.push(piece).into_iter().for_each(&mut take);
        stream.consume(length);
    }
    search.finish().into_iter().for_each(take);
    Ok(())
}

/// Each line of `objects` names one of the clone's, and may go on with a space and its path.
pub async fn in_objects(
    repository: &Repository,
    objects: Vec<u8>,
    mask: &Mask,
    mut take: impl FnMut(&Place, Secret),
) -> Result<()> {
    if objects.is_empty() {
        return Ok(());
    }
    let git = repository.git("cat-file").input(objects);
    let git = git.args(["--buffer", "--batch=%(objecttype) %(objectsize) %(rest)"]);
    let read = git.stream(|mut output| async move {
        let mut head = Vec::new();
        while output.read_until(b'\n', &mut head).await? > 0 {
            let (place, size) = read_head(&head).context("git lacks an object of the work")?;
            in_stream((&mut output).take(size), mask, |it| take(&place, it)).await?;
            output.read_u8().await?;
            head.clear();
        }
        Ok(())
    });
    read.await
}

fn read_head(head: &[u8]) -> Option<(Place, u64)> {
    let mut words = head.strip_suffix(b"\n")?.splitn(3, |byte| *byte == b' ');
    let (kind, size, path) = (words.next()?, words.next()?, words.next()?);
    let place = match kind {
        b"blob" => Place::CommittedFile(git::path(path)),
        b"tree" => Place::CommittedName,
        _ => Place::Message,
    };
    Some((place, str::from_utf8(size).ok()?.parse().ok()?))
}
