//! The system's live processes, as `/proc` shows them.

use std::collections::HashMap;
use std::fs;

use rustix::process::{Pid, Signal};

/// Elsewhere the table is empty, and a tree is no more than a process group.
pub(crate) const AVAILABLE: bool = cfg!(target_os = "linux");

#[derive(Clone, Copy)]
pub(crate) struct Process {
    pub pid: Pid,
    pub parent: Option<Pid>,
    pub group: i32,
    /// Tells this process from a later one with the same pid.
    started: u64,
}

/// The fields of `/proc/PID/stat` that follow the program's name, which may hold any bytes.
fn stat(pid: Pid) -> Option<Vec<String>> {
    let stat = fs::read(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
    let fields = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    Some(fields.split_whitespace().map(Into::into).collect())
}

impl Process {
    pub fn of(pid: Pid) -> Option<Process> {
        let fields = stat(pid)?;
        let (state, parent) = (fields.first()?, fields.get(1)?);
        let (threads, started) = (fields.get(17)?, fields.get(19)?);
        // A process whose first thread has exited looks like a zombie while its others run.
        if state == "Z" && threads == "1" {
            return None;
        }
        Some(Process {
            pid,
            parent: Pid::from_raw(parent.parse().ok()?),
            group: fields.get(2)?.parse().ok()?,
            started: started.parse().ok()?,
        })
    }

    pub fn is(&self, other: &Process) -> bool {
        (self.pid, self.started) == (other.pid, other.started)
    }

    /// Whether it was started with this `NAME=value` in its environment.
    pub fn has(&self, variable: &str) -> bool {
        fs::read(format!("/proc/{}/environ", self.pid.as_raw_nonzero()))
            .is_ok_and(|all| all.split(|b| *b == 0).any(|one| one == variable.as_bytes()))
    }

    /// Signals this process, and never a later one with its pid. A stopped one is woken for it.
    pub fn signal(&self, signal: Signal) {
        // Opened before the comparison, the handle names the process that was compared.
        #[cfg(target_os = "linux")]
        let handle = rustix::process::pidfd_open(self.pid, rustix::process::PidfdFlags::empty());
        if !Process::of(self.pid).is_some_and(|now| now.is(self)) {
            return;
        }
        for signal in [signal, Signal::CONT] {
            #[cfg(target_os = "linux")]
            if let Ok(handle) = &handle {
                let _ = rustix::process::pidfd_send_signal(handle, signal);
                continue;
            }
            // Some containers refuse the handle.
            let _ = rustix::process::kill_process(self.pid, signal);
        }
    }
}

/// The processes that `chosen` picks, and all their descendants.
pub(crate) fn family(chosen: impl Fn(&Process) -> bool) -> Vec<Process> {
    let all = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = all.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let mut family = Vec::new();
    let mut others: HashMap<Option<Pid>, Vec<Process>> = HashMap::new();
    for process in all.filter_map(Process::of) {
        if chosen(&process) {
            family.push(process);
        } else {
            others.entry(process.parent).or_default().push(process);
        }
    }
    let mut next = 0;
    while let Some(parent) = family.get(next) {
        family.extend(others.remove(&Some(parent.pid)).unwrap_or_default());
        next += 1;
    }
    family
}

/// Whether a process, which may have exited, is a descendant of `ancestor`.
pub(crate) fn descends_from(pid: Pid, ancestor: Pid) -> bool {
    let parent = |pid: &Pid| Pid::from_raw(stat(*pid)?.get(1)?.parse().ok()?);
    std::iter::successors(parent(&pid), parent).any(|above| above == ancestor)
}
