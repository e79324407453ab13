//! The hosts that a project's own build uses, as this machine has learned them.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::{fmt, fs};

use super::Endpoint;

/// A text file: a host a line, and notes that start with `#` and say what has been looked at. Programs
/// that run at the same time share it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownHosts(pub PathBuf);

impl KnownHosts {
    pub fn read(&self) -> BTreeSet<Endpoint> {
        let text = fs::read_to_string(&self.0).unwrap_or_default();
        let hosts = text.lines().filter(|line| !line.starts_with('#'));
        hosts.flat_map(str::parse).collect()
    }

    pub fn add(&self, hosts: impl IntoIterator<Item = Endpoint>) -> io::Result<()> {
        let hosts = hosts.into_iter().filter(|host| !host.is_loopback());
        let hosts = BTreeSet::from_iter(hosts.map(|host| host.short()));
        (hosts.difference(&self.read())).try_for_each(|host| self.append(host))
    }

    pub fn has_note(&self, note: &str) -> bool {
        let text = fs::read_to_string(&self.0).unwrap_or_default();
        text.lines()
            .any(|line| line.strip_prefix("# ") == Some(note))
    }

    pub fn note(&self, note: &str) -> io::Result<()> {
        match self.has_note(note) {
            true => Ok(()),
            false => self.append(format!("# {note}")),
        }
    }

    fn append(&self, line: impl fmt::Display) -> io::Result<()> {
        let mut file = fs::File::options()
            .append(true)
            .create(true)
            .open(&self.0)?;
        file.write_all(format!("{line}\n").as_bytes())
    }
}
