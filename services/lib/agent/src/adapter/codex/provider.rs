//! What Codex needs to reach its model: keys, hosts and the file of a login.

use std::{fs, io};

use subcrew_sandbox::{Endpoint, Environment, variable};
use toml::{Table, Value};

use super::invocation::FOLDER;
use crate::TurnRequest;
use crate::adapter::login::Login;
use crate::adapter::own_folder::put;

const HOSTS: [&str; 3] = ["*.openai.com", "chatgpt.com", "*.chatgpt.com"];
const STORE: &str = "cli_auth_credentials_store";

fn provider(config: &Table) -> Option<&Value> {
    let name = config.get("model_provider")?.as_str()?;
    config.get("model_providers")?.get(name)
}

pub(crate) fn key_patterns(config: &Table) -> Vec<String> {
    let field = |name| provider(config)?.get(name);
    let headers = field("env_http_headers").and_then(Value::as_table);
    let named = headers
        .into_iter()
        .flat_map(Table::values)
        .chain(field("env_key"));
    let patterns = ["OPENAI_*", "CODEX_*"].into_iter();
    let patterns = patterns.chain(named.filter_map(Value::as_str));
    patterns.map(Into::into).collect()
}

pub(super) fn hosts(env: &Environment, config: &Table) -> Vec<Endpoint> {
    let settings = ["openai_base_url", "chatgpt_base_url"].map(|name| config.get(name));
    let settings = settings
        .into_iter()
        .chain([provider(config).and_then(|it| it.get("base_url"))]);
    let variables = [
        "OPENAI_BASE_URL",
        "CODEX_OSS_BASE_URL",
        "CODEX_REFRESH_TOKEN_URL_OVERRIDE",
    ];
    let variables = variables
        .into_iter()
        .filter_map(|name| variable(env, name)?.to_str());
    // The providers for a model on this machine are built in, with their addresses.
    let local = match config.get("model_provider").and_then(Value::as_str) {
        Some("ollama") => Some("localhost:11434"),
        Some("lmstudio") => Some("localhost:1234"),
        _ => None,
    };
    let all = settings
        .flatten()
        .filter_map(Value::as_str)
        .chain(variables);
    all.chain(HOSTS).chain(local).flat_map(str::parse).collect()
}

/// Gives a sandboxed turn the user's login, and their own instructions.
pub(super) fn share_login(turn: &mut TurnRequest, config: &mut Table) -> io::Result<Login> {
    let in_keyring = config
        .remove(STORE)
        .is_some_and(|store| store.as_str() == Some("keyring"));
    if in_keyring && variable(&turn.env, "CODEX_API_KEY").is_none() {
        return Err(io::Error::other(format!(
            "Codex's login is in your keyring, which holds all your passwords, so the sandbox hides \
             it; set `{STORE} = \"file\"` in Codex's config.toml, and run `codex login`"
        )));
    }
    let instructions = FOLDER
        .path(&turn.env)
        .map(|it| fs::read(it.join("AGENTS.md")));
    let login = FOLDER.replace(turn)?;
    if let Some(Ok(instructions)) = instructions {
        put(&turn.folder().join("AGENTS.md"), &instructions)?;
    }
    let link = turn.folder().join(FOLDER.login.0);
    let _ = fs::remove_file(&link);
    std::os::unix::fs::symlink(login.copy(), link)?;
    Ok(login)
}
