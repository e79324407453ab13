//! How an agent's program is started, as its adapter puts it together.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::PathBuf;

use subcrew_sandbox::environment::{is_among, variable, withhold};
use tempfile::TempPath;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::{Access, TurnRequest};
use subcrew_sandbox::Sandbox;
use subcrew_sandbox::process::{Launch, Wiring};

pub(super) struct Start {
    pub launch: Launch,
    pub input: String,
    /// What [`Start::keep_input_open`] has set up.
    open_input: Option<UnboundedReceiver<Vec<u8>>>,
    /// The variables that the program needs for its provider, and that its commands must not get.
    pub keys: Vec<String>,
    /// Removed when the program has ended.
    files: Vec<TempPath>,
}

impl Start {
    /// `key_patterns` name the provider's variables.
    pub fn new(turn: &TurnRequest, key_patterns: &[String], input: String) -> Start {
        let mut env = turn.env.clone();
        let withheld = withhold(&mut env, |name| {
            is_among(&turn.allowed, name) || is_among(key_patterns, name)
        });
        let keys = withhold(&mut env.clone(), |name| !is_among(key_patterns, name));
        let mut start = Start {
            launch: Launch {
                argv: turn.agent.argv(),
                dir: turn.worktree.clone(),
                env,
                lock: turn.lock.clone(),
                sandbox: Some(turn.sandbox.clone()),
            },
            input,
            open_input: None,
            keys,
            files: Vec::new(),
        };
        start.sandbox().withheld = withheld;
        start.sandbox().network.web = turn.web;
        match turn.access {
            Access::Write => start.sandbox().writable.push(turn.worktree.clone()),
            Access::ReadOnly => {
                start
                    .sandbox()
                    .writable
                    .retain(|it| !it.starts_with(&turn.worktree));
                start.sandbox().readable.push(turn.worktree.clone());
            }
        }
        start
    }

    /// What is sent here follows `input` on the program's stdin, which closes when the sender is dropped.
    pub fn keep_input_open(&mut self) -> UnboundedSender<Vec<u8>> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let _ = sender.send(std::mem::take(&mut self.input).into_bytes());
        self.open_input = Some(receiver);
        sender
    }

    pub fn wiring(&mut self) -> Wiring {
        match self.open_input.take() {
            Some(input) => Wiring::Separate { input },
            None => {
                drop(self.keep_input_open());
                self.wiring()
            }
        }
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

    /// Sets a variable unless the user has.
    pub fn set_default(&mut self, name: &str, value: impl AsRef<OsStr>) {
        if variable(&self.launch.env, name).is_none() {
            self.set(name, value);
        }
    }

    /// A file for the program to read, which no other user can.
    pub fn file(&mut self, turn: &TurnRequest, content: &str) -> io::Result<PathBuf> {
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
