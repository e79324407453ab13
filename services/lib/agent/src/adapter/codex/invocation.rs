//! Codex's arguments, environment and configuration.

use std::io;
use std::path::Path;

use subcrew_sandbox::{Environment, variable};
use toml::{Table, Value};

use crate::adapter::own_folder::OwnFolder;
use crate::adapter::start::Start;
use crate::{Access, TurnRequest};

pub(super) const FOLDER: OwnFolder = OwnFolder {
    variable: "CODEX_HOME",
    name: ".codex",
    login: ("auth.json", None),
};

/// Connectors and their like act outside any sandbox. A skill in the worktree would let a change write
/// to its own reviewer.
const TURNED_OFF: [&str; 9] = [
    "features.apps",
    "features.browser_use",
    "features.computer_use",
    "features.hooks",
    "features.plugins",
    "features.skill_mcp_dependency_install",
    "features.tool_suggest",
    "skills.bundled.enabled",
    "skills.include_instructions",
];

/// Where builds cache what they download, in the home folder. Codex's own sandbox must let them.
const CACHES: [&str; 12] = [
    ".bun/install",
    ".cache",
    ".cargo/git",
    ".cargo/registry",
    ".gradle",
    ".local/share/pnpm/.tools",
    ".local/share/pnpm/store",
    ".m2/repository",
    ".m2/wrapper",
    ".npm",
    ".yarn/berry",
    "go/pkg",
];

/// The user's settings that say how to reach a model. Hooks, MCP servers and trust stay behind.
const PASSED_ON: [&str; 10] = [
    "analytics",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_chatgpt_workspace_id",
    "forced_login_method",
    "model",
    "model_provider",
    "model_providers",
    "model_reasoning_effort",
    "openai_base_url",
];

/// Codex refuses a prompt of more characters.
const LONGEST_PROMPT: usize = 1 << 20;

pub(super) fn user_config(env: &Environment) -> io::Result<Table> {
    // The error's own text would quote the line, which may hold a key.
    let parse = |text: &str| text.parse::<Table>().map_err(|e| e.message().to_owned());
    let mut config = FOLDER.read(env, "config.toml", parse)?.unwrap_or_default();
    config.retain(|name, _| PASSED_ON.contains(&name));
    Ok(config)
}

pub(super) fn start(
    turn: &TurnRequest,
    config: &Table,
    is_sandboxed: bool,
    thread: Option<&str>,
    prompt: &str,
) -> io::Result<Start> {
    let mut start = Start::new(turn, &super::provider::key_patterns(config), prompt.into());
    if prompt.chars().count() > LONGEST_PROMPT {
        start.input = format!(
            "Your instructions are too long to send. Read all of this file, in parts, and follow \
             it: {}",
            start.file(turn, prompt)?.display()
        );
    }

    start.flag("exec");
    start.flag("--json");
    start.flag("--ignore-user-config");
    start.flag("--ignore-rules");
    start.flag("--skip-git-repo-check");
    start.option("--cd", &turn.worktree);
    let mut config = config.clone();
    if let Some(level) = &turn.agent.thinking {
        config.insert("model_reasoning_effort".into(), level.as_str().into());
    }
    move_secrets(&mut config, &mut start);
    for (name, value) in config {
        start.option("-c", format!("{name}={value}"));
    }
    start.option("-c", "approval_policy='never'");
    // It is on by default, for every role. The provider does the searching, so the sandbox stays closed.
    let search = if turn.web { "live" } else { "disabled" };
    start.option("-c", format!("web_search='{search}'"));
    start.sandbox().network.web = false;
    for setting in TURNED_OFF {
        start.option("-c", format!("{setting}=false"));
    }
    // Its commands get the program's variables, and the secrets were chosen before.
    start.option(
        "-c",
        "shell_environment_policy.ignore_default_excludes=true",
    );
    let keys = Value::from(start.keys.clone());
    start.option("-c", format!("shell_environment_policy.exclude={keys}"));
    if let Some(model) = &turn.agent.model {
        start.flag(&format!("--model={model}"));
    }
    // A resumed conversation does not remember any of this.
    let mode = match turn.access {
        Access::Write => {
            start.option("-c", "sandbox_workspace_write.network_access=true");
            let home = variable(&turn.env, "HOME").map(Path::new);
            let caches = home.iter().flat_map(|home| CACHES.map(|it| home.join(it)));
            let mut writable = vec![turn.worktree.join(".git")];
            if !is_sandboxed {
                writable.extend(caches.chain(turn.sandbox.writable.clone()));
            }
            for folder in writable.iter().filter(|path| path.is_dir()) {
                start.option("--add-dir", folder);
            }
            "workspace-write"
        }
        Access::ReadOnly => {
            // The change under review may have rewritten AGENTS.md.
            start.option("-c", "project_doc_max_bytes=0");
            "read-only"
        }
    };
    // Its own sandbox cannot start inside Landlock, and would cut its commands off from the proxy.
    start.option(
        "--sandbox",
        if is_sandboxed {
            "danger-full-access"
        } else {
            mode
        },
    );
    if let Some(thread) = thread {
        start.option("resume", thread);
    }
    start.flag("-");
    Ok(start)
}

/// Moves the providers' tokens and headers to the environment: any user can read a command line.
fn move_secrets(config: &mut Table, start: &mut Start) {
    let mut moved = 0;
    let mut variable = |value: Value| {
        moved += 1;
        let name = format!("CODEX_PROVIDER_SECRET_{moved}");
        start.set(&name, value.as_str().unwrap_or_default());
        start.keys.push(name.clone());
        Value::String(name)
    };
    let providers = config.get_mut("model_providers");
    let providers = providers
        .and_then(Value::as_table_mut)
        .into_iter()
        .flatten();
    for provider in providers.filter_map(|(_, provider)| provider.as_table_mut()) {
        if let Some(token) = provider.remove("experimental_bearer_token") {
            provider.entry("env_key").or_insert_with(|| variable(token));
        }
        if let Some(Value::Table(headers)) = provider.remove("http_headers") {
            let by_name = provider
                .entry("env_http_headers")
                .or_insert(Table::new().into());
            for (header, value) in headers {
                if let Value::Table(by_name) = by_name {
                    by_name.entry(header).or_insert_with(|| variable(value));
                }
            }
        }
    }
}
