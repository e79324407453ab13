//! The live processes that a world has brought about.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use super::World;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    /// Its arguments, joined by spaces.
    pub command: String,
    /// It is an agent, or was started by one.
    pub is_agent: bool,
}

pub fn signal(pid: u32, signal: Signal) {
    // It may have ended by itself meanwhile.
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

impl World {
    /// Those whose arguments or environment name this world's own folder.
    pub fn processes(&self) -> Vec<Process> {
        let mark = self.dir.path().to_str().unwrap();
        let process = |entry: fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let read = |name| {
                Some(
                    String::from_utf8_lossy(&fs::read(entry.path().join(name)).ok()?)
                        .replace('\0', " "),
                )
            };
            let (command, environment) = (read("cmdline")?, read("environ")?);
            (command.contains(mark) || environment.contains(mark)).then(|| Process {
                pid,
                command,
                is_agent: environment.contains("SUBCREW_ROLE="),
            })
        };
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(process)
            .collect()
    }

    pub fn agents(&self) -> Vec<Process> {
        self.processes()
            .into_iter()
            .filter(|process| process.is_agent)
            .collect()
    }

    /// Local mode's `nats-server`.
    pub fn nats(&self) -> Process {
        let is_nats = |command: &str| command.split(' ').next().unwrap().ends_with("nats-server");
        let mut all = self.processes().into_iter();
        all.find(|process| is_nats(&process.command)).unwrap()
    }

    /// Local mode's contact file: `address`, `token`, `pid` and `version`.
    pub fn contact(&self) -> serde_json::Value {
        serde_json::from_slice(&fs::read(self.path("state/local.json")).unwrap()).unwrap()
    }

    /// Ends local mode's background process as a crash would.
    pub fn crash(&self) {
        let pid = self.contact()["pid"].as_u64().unwrap() as u32;
        signal(pid, Signal::KILL);
        super::until("it is gone", || {
            self.processes().iter().all(|process| process.pid != pid)
        });
    }
}
