//! An agent as a role has it, and what it can do.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use subcrew_proto::{self as pb, Program, Tier};
use subcrew_sandbox::{Environment, process};

use crate::Access;
use crate::adapter::{self, Adapter};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    /// The program itself can be kept from writing, with no sandbox around it.
    pub read_only: bool,
    /// A turn reports the files or the lines that the agent read.
    pub reports_reads: bool,
    pub reports_cost: bool,
    pub reports_tokens: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    pub program: Program,
    /// The program and its leading arguments. Empty means the kind's usual program, from `PATH`.
    pub command: Vec<String>,
    pub model: Option<String>,
    /// How hard the model thinks, in a word that the programs know.
    pub thinking: Option<String>,
}

impl Agent {
    /// A role's agent, with the model of a tier.
    pub fn configured(agent: &pb::Agent, tier: Tier) -> Agent {
        let model = match tier {
            Tier::Strong => &agent.strong_model,
            Tier::Small => &agent.small_model,
            Tier::Standard | Tier::Unspecified => &agent.standard_model,
        };
        Agent {
            program: match agent.program() {
                Program::Unspecified => Program::Claude,
                program => program,
            },
            command: agent.command.clone(),
            model: Some(model.clone()).filter(|model| !model.is_empty()),
            thinking: None,
        }
    }

    /// An agent of each kind that needs no `command`.
    pub fn usual() -> impl Iterator<Item = Agent> {
        let all = Program::all().map(|program| Agent {
            program,
            command: Vec::new(),
            model: None,
            thinking: None,
        });
        all.filter(|agent| agent.adapter().package().is_some())
    }

    pub(crate) fn adapter(&self) -> &'static dyn Adapter {
        adapter::of(self.program)
    }

    pub fn capabilities(&self) -> Capabilities {
        self.adapter().capabilities(self)
    }

    /// Says why it must not have such a role, and what to do.
    pub fn can_have(&self, access: Access, is_sandboxed: bool) -> Result<(), String> {
        match access == Access::ReadOnly
            && !is_sandboxed
            && self.adapter().reads_only_in_a_sandbox()
        {
            false => Ok(()),
            true => Err(format!(
                "only a sandbox can keep `{}` from writing, and there is none; give the read-only roles to \
                 another kind of agent, or use a sandbox",
                self.command_line()
            )),
        }
    }

    /// The name under which agents share rate limits.
    pub fn provider(&self) -> String {
        self.adapter().provider(self)
    }

    /// The model that a turn uses, where the configuration or the user's own settings name it.
    pub fn model_in(&self, env: &Environment) -> Option<String> {
        (self.model.clone()).or_else(|| self.adapter().default_model(self, env))
    }

    /// The names, which may end in `*`, of the variables that hold its provider's keys.
    pub fn key_patterns(&self, env: &Environment) -> Vec<String> {
        self.adapter().key_patterns(self, env)
    }

    /// The texts in the user's login and settings for it, each under its own name.
    pub fn login_texts(&self, env: &Environment) -> Environment {
        self.adapter().login_texts(self, env)
    }

    /// The file that a turn would start, or why there is none and how to get it.
    pub fn locate(&self, env: &Environment) -> Result<PathBuf, String> {
        let here = std::env::current_dir().unwrap_or_default();
        self.locate_from(env, &here)
    }

    pub(crate) fn locate_from(&self, env: &Environment, dir: &Path) -> Result<PathBuf, String> {
        // Installing the usual program does not bring one that the configuration names.
        let remedy = match self.adapter().package().filter(|_| self.command.is_empty()) {
            Some(package) => format!("install it with `npm install -g {}`", package.name),
            None => "set the agent's `command` in subcrew.toml to an executable file".into(),
        };
        process::locate(&self.argv(), env, dir).map_err(|error| format!("{error}; {remedy}"))
    }

    /// For people to recognise it by. A later argument may hold a key.
    pub(crate) fn command_line(&self) -> String {
        let argv = self.argv();
        let words = argv.iter().take(2).map(|word| word.to_string_lossy());
        let more = if argv.len() > 2 { " ..." } else { "" };
        Vec::from_iter(words).join(" ") + more
    }

    pub(crate) fn argv(&self) -> Vec<OsString> {
        match (self.adapter().package(), self.command.as_slice()) {
            (Some(package), []) => vec![package.program.into()],
            (_, command) => command.iter().map(OsString::from).collect(),
        }
    }
}
