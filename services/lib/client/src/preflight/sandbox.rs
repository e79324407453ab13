//! What will contain a run's agents and checks, and what they will lack.

use std::path::Path;

use subcrew_proto as pb;
use subcrew_sandbox::{Kind, environment::is_among};

use crate::error::{Result, usage};

pub const SANDBOX_REMEDY: &str = "install bubblewrap (`sudo apt-get install bubblewrap`) and allow \
    unprivileged user namespaces, or use Linux 6.2 or later with Landlock. On macOS, use a Linux \
    virtual machine or container";

pub enum Contained {
    By(Kind),
    /// No sandbox holds, and the configuration goes on without one. This says why.
    Not(String),
    Off,
}

pub async fn sandbox(mode: pb::SandboxMode) -> Result<Contained> {
    if mode == pb::SandboxMode::Off {
        return Ok(Contained::Off);
    }
    match subcrew_sandbox::probe().await {
        Ok(kind) => Ok(Contained::By(kind)),
        Err(why) if mode == pb::SandboxMode::Auto => Ok(Contained::Not(format!(
            "agents and checks run without a sandbox: {why}"
        ))),
        Err(why) => Err(usage!("no sandbox holds on this machine: {why}")
            .hint(SANDBOX_REMEDY)
            .hint(
                "or, to let agents read, change and send all that you can, set \
                 `sandbox.mode = \"auto\"` in subcrew.toml",
            )),
    }
}

/// Returns a warning for each path of `sandbox.readable` that does not exist.
pub fn readable_paths(workspace: &pb::Workspace, root: &Path) -> Vec<String> {
    let missing = workspace
        .readable
        .iter()
        .filter(|path| !root.join(path).exists());
    let warn = |path| format!("`sandbox.readable` names {path}, which does not exist");
    missing.map(warn).collect()
}

/// Says which of this shell's variables agents and checks will not have.
pub fn withheld(config: &pb::Config) -> Vec<String> {
    let mut env = std::env::vars_os().collect();
    let (mut secrets, mut keys) = subcrew_host::withhold_from_checks(&mut env, config);
    let named = config.workspace.as_ref().map_or(&[][..], |it| &it.env);
    // A `command` agent gets no key by itself.
    if config
        .agents
        .iter()
        .all(|it| it.program() == pb::Program::Command)
    {
        secrets.extend(keys.extract_if(.., |name| !is_among(named, name)));
    }
    secrets.retain(|name| !subcrew_host::OWN_SECRETS.contains(&name.as_str()));
    let lines = [
        (
            secrets,
            "Withheld from agents and checks, unless `env` in subcrew.toml names them",
        ),
        (keys, "Given to the agent's program alone, never to a check"),
    ];
    let lines = lines.into_iter().filter(|(names, _)| !names.is_empty());
    lines
        .map(|(names, words)| format!("{words}: {}.", names.join(", ")))
        .collect()
}
