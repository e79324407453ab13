//! What this host remembers of a conversation between its turns.

use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::{TurnRequest, Usage};

#[derive(Serialize, Deserialize)]
pub(super) struct Remembered {
    /// The program's own name for the conversation.
    pub thread: String,
    /// What its turns have used so far.
    pub totals: Usage,
    /// A conversation cannot go on with other rights, or in another worktree: its history is full
    /// of the first one's paths.
    setting: String,
}

pub(super) struct Memory {
    file: PathBuf,
    setting: String,
}

impl Memory {
    pub fn of(turn: &TurnRequest) -> io::Result<Memory> {
        let id = uuid::Uuid::parse_str(&turn.conversation).map_err(|_| {
            let cause = format!("the conversation {:?} is not a UUID", turn.conversation);
            io::Error::new(io::ErrorKind::InvalidInput, cause)
        })?;
        fs::create_dir_all(&turn.state)?;
        let (program, access) = (turn.agent.program, turn.access);
        Ok(Memory {
            file: turn.state.join(format!("{id}.json")),
            setting: format!("{program:?} {access:?} {}", turn.worktree.display()),
        })
    }

    pub fn recall(&self) -> Option<Remembered> {
        let remembered: Remembered = serde_json::from_slice(&fs::read(&self.file).ok()?).ok()?;
        (remembered.setting == self.setting).then_some(remembered)
    }

    /// A failure costs no more than a fresh start in the next turn.
    pub fn keep(&self, thread: &str, totals: Usage) {
        let remembered = Remembered {
            thread: thread.into(),
            totals,
            setting: self.setting.clone(),
        };
        let write = || fs::write(&self.file, serde_json::to_vec(&remembered)?);
        if let Err(error) = write() {
            tracing::warn!("cannot write {}: {error}", self.file.display());
        }
    }

    pub fn forget(&self) {
        let _ = fs::remove_file(&self.file);
    }
}
