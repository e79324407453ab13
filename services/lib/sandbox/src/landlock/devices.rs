//! Terminals and shared memory under Landlock.
//!
//! `/dev/pts` and `/dev/shm` also hold the user's entries, which Landlock cannot tell from the sandbox's.
//! So both are denied, and the guard opens the sandbox's entries on its behalf.

use std::collections::HashMap;
use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use rustix::fs::{MemfdFlags, Mode, OFlags};

use super::calls::Answer;

/// Each takes a handle of the launching process.
const MOST_SHARED: usize = 128;

/// The sandbox's private `/dev/shm`: files in memory, by name.
#[derive(Default)]
pub(super) struct SharedMemory(HashMap<Vec<u8>, OwnedFd>);

impl SharedMemory {
    pub fn name(path: &[u8]) -> Option<&[u8]> {
        path.strip_prefix(b"/dev/shm/")
            .filter(|name| !name.is_empty())
    }

    pub fn open(&mut self, name: &[u8], flags: OFlags) -> Answer {
        match (self.0.contains_key(name), flags.contains(OFlags::CREATE)) {
            (true, true) if flags.contains(OFlags::EXCL) => return Answer::Fail(libc::EEXIST),
            (true, _) => {}
            (false, false) => return Answer::Fail(libc::ENOENT),
            (false, true) => {
                let memory = rustix::fs::memfd_create("shared", MemfdFlags::CLOEXEC);
                if let refusal @ Answer::Fail(_) = self.add(name, memory.ok()) {
                    return refusal;
                }
            }
        }
        let path = format!("/proc/self/fd/{}", self.0[name].as_raw_fd());
        open(&path, flags)
    }

    pub fn link(&mut self, old: &[u8], new: &[u8]) -> Answer {
        match self.0.get(old) {
            None => Answer::Fail(libc::ENOENT),
            Some(_) if self.0.contains_key(new) => Answer::Fail(libc::EEXIST),
            Some(memory) => self.add(new, memory.try_clone().ok()),
        }
    }

    pub fn unlink(&mut self, name: &[u8]) -> Answer {
        self.0
            .remove(name)
            .map_or(Answer::Fail(libc::ENOENT), |_| Answer::Done)
    }

    fn add(&mut self, name: &[u8], memory: Option<OwnedFd>) -> Answer {
        match memory.filter(|_| self.0.len() < MOST_SHARED) {
            Some(memory) => {
                self.0.insert(name.into(), memory);
                Answer::Done
            }
            None => Answer::Fail(libc::ENOSPC),
        }
    }
}

/// The number of the terminal whose controlling end is this entry of `/proc/PID/fdinfo`.
pub(super) fn terminal_of(info: &Path) -> Option<u32> {
    let info = fs::read_to_string(info).ok()?;
    let number = info
        .lines()
        .find_map(|line| line.strip_prefix("tty-index:"))?;
    number.trim().parse().ok()
}

pub(super) fn open_terminal(number: u32, flags: OFlags) -> Answer {
    open(&format!("/dev/pts/{number}"), flags)
}

fn open(path: &str, flags: OFlags) -> Answer {
    let passed = flags & (OFlags::ACCMODE | OFlags::NONBLOCK | OFlags::TRUNC);
    match rustix::fs::open(
        path,
        passed | OFlags::CLOEXEC | OFlags::NOCTTY,
        Mode::empty(),
    ) {
        Ok(file) => Answer::Handle(file, flags.contains(OFlags::CLOEXEC)),
        Err(error) => Answer::Fail(error.raw_os_error()),
    }
}
