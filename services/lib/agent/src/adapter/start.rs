//! How an agent's program is started, as its adapter puts it together.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::PathBuf;

use tempfile::TempPath;

use crate::process::Launch;
use crate::{Access, Sandbox, Turn};

pub(super) struct Start {
    pub launch: Launch,
    pub input: String,
    /// Folders that start empty in the sandbox, and are thrown away.
    pub scratch: Vec<PathBuf>,
    /// Removed when the program has ended.
    files: Vec<TempPath>,
}

impl Start {
    pub fn new(turn: &Turn, input: String) -> Start {
        let mut start = Start {
            launch: Launch {
                argv: turn.agent.argv(),
                dir: turn.worktree.clone(),
                env: turn.env.clone(),
                lock: turn.lock.clone(),
                sandbox: Some(turn.sandbox.clone()),
            },
            input,
            scratch: Vec::new(),
            files: Vec::new(),
        };
        match turn.access {
            Access::Write => start.sandbox().writable.push(turn.worktree.clone()),
            Access::ReadOnly => start.sandbox().protected.push(turn.worktree.clone()),
        }
        start
    }

    pub fn sandbox(&mut self) -> &mut Sandbox {
        self.launch.sandbox.get_or_insert_default()
    }

    pub fn flag(&mut self, flag: &str) {
        self.launch.argv.push(flag.into());
    }

    pub fn option(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.launch.argv.extend([name.into(), (&value).into()]);
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.launch.env.push((name.into(), (&value).into()));
    }

    /// A file for the program to read, which no other user can.
    pub fn file(&mut self, turn: &Turn, content: &str) -> io::Result<PathBuf> {
        std::fs::create_dir_all(&turn.state)?;
        // Named so that it goes with its conversation, should a crash leave it.
        let prefix = format!("{}.", turn.conversation);
        let mut file = tempfile::NamedTempFile::with_prefix_in(prefix, &turn.state)?;
        file.write_all(content.as_bytes())?;
        let path = file.path().to_owned();
        self.files.push(file.into_temp_path());
        self.sandbox().readable.push(path.clone());
        Ok(path)
    }
}
