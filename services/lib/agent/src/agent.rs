//! The kinds of agent, and what each can do.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use subcrew_sandbox::{Environment, process};

use crate::adapter::{claude, codex};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Claude,
    Codex,
    Command,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// The program itself can be kept from writing, with no sandbox around it.
    pub read_only: bool,
    /// A turn reports the lines that the agent read.
    pub reports_reads: bool,
    pub reports_cost: bool,
}

impl Program {
    pub fn capabilities(self) -> Capabilities {
        Capabilities {
            read_only: self != Program::Command,
            reports_reads: self == Program::Claude,
            reports_cost: self == Program::Claude,
        }
    }

    /// The names, which may end in `*`, of the variables that hold its provider's keys.
    pub fn key_patterns(self, env: &Environment) -> Vec<String> {
        match self {
            Program::Claude => claude::key_patterns(env),
            Program::Codex => codex::key_patterns(env),
            Program::Command => Vec::new(),
        }
    }

    /// The texts in the user's login and settings for it, each under its own name.
    pub fn login_texts(self, env: &Environment) -> Environment {
        match self {
            Program::Claude => claude::login_texts(env),
            Program::Codex => codex::login_texts(env),
            Program::Command => Environment::new(),
        }
    }

    fn install_hint(self) -> &'static str {
        match self {
            Program::Claude => "install it with `npm install -g @anthropic-ai/claude-code`",
            Program::Codex => "install it with `npm install -g @openai/codex`",
            Program::Command => "set the agent's `command` in subcrew.toml to an executable file",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    pub program: Program,
    /// The program and its leading arguments. Empty means `claude` or `codex` from `PATH`.
    pub command: Vec<String>,
    pub model: Option<String>,
    /// How hard the model thinks, in a word that both programs know.
    pub thinking: Option<String>,
}

impl Agent {
    /// The file that a turn would start, or why there is none and how to get it.
    pub fn locate(&self, env: &Environment) -> Result<PathBuf, String> {
        let here = std::env::current_dir().unwrap_or_default();
        self.locate_from(env, &here)
    }

    pub(crate) fn locate_from(&self, env: &Environment, dir: &Path) -> Result<PathBuf, String> {
        // Installing the usual program does not bring one that the configuration names.
        let wanted = match self.command.as_slice() {
            [] => self.program,
            _ => Program::Command,
        };
        process::locate(&self.argv(), env, dir)
            .map_err(|error| format!("{error}; {}", wanted.install_hint()))
    }

    pub(crate) fn argv(&self) -> Vec<OsString> {
        match (self.program, self.command.as_slice()) {
            (Program::Claude, []) => vec!["claude".into()],
            (Program::Codex, []) => vec!["codex".into()],
            (_, command) => command.iter().map(OsString::from).collect(),
        }
    }
}
