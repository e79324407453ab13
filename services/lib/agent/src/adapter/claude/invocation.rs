//! Claude Code's arguments, environment and settings.

use std::io;
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::adapter::instructions;
use crate::adapter::own_folder::OwnFolder;
use crate::adapter::start::Start;
use crate::{Access, TurnRequest};
use subcrew_sandbox::environment::{Environment, set};

pub(super) const FOLDER: OwnFolder = OwnFolder {
    variable: "CLAUDE_CONFIG_DIR",
    name: ".claude",
    // The file also holds the logins of the user's MCP servers.
    login: (".credentials.json", Some("claudeAiOauth")),
};

/// The user's settings that say how to reach a model, how to sign commits, and how long to keep their
/// conversations. Hooks, plugins and permissions stay behind.
const PASSED_ON: [&str; 14] = [
    "apiKeyHelper",
    "attribution",
    "awsAuthRefresh",
    "awsCredentialExport",
    "cleanupPeriodDays",
    "customHeadersHelper",
    "env",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "gcpAuthRefresh",
    "includeCoAuthoredBy",
    "model",
    "modelOverrides",
    "proxyAuthHelper",
];

/// Set when a run is started from inside Claude Code; they would tie the agent to that session.
const OF_A_PARENT: [&str; 9] = [
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
];

/// Their variables move to `env`, where the same rules hold for them as for the shell's.
pub(super) fn user_settings(env: &mut Environment) -> io::Result<Value> {
    let settings = FOLDER.read(env, "settings.json", str::parse::<Map<_, _>>)?;
    let mut settings = settings.unwrap_or_default();
    settings.retain(|name, _| PASSED_ON.contains(&name.as_str()));
    if let Some(Value::Object(variables)) = settings.remove("env") {
        for (name, value) in variables {
            set(
                env,
                &name,
                value.as_str().map_or(value.to_string(), Into::into),
            );
        }
    }
    Ok(settings.into())
}

pub(super) fn start(
    turn: &TurnRequest,
    settings: &Value,
    thread: Option<&str>,
    prompt: &str,
) -> io::Result<Start> {
    // `client_composed` keeps `@file` and a leading `/command` from being expanded.
    let message = json!({"role": "user", "content": prompt});
    let input = json!({"type": "user", "client_composed": true, "message": message});
    let mut start = Start::new(
        turn,
        &super::provider::key_patterns(&turn.env),
        format!("{input}\n"),
    );
    // Claude Code runs this before each of the agent's commands.
    let is_a_name = |key: &&String| key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let unset = start
        .keys
        .iter()
        .filter(is_a_name)
        .map(|key| format!("unset {key}\n"));
    let unset = start.file(turn, &unset.collect::<String>())?;
    start.set("CLAUDE_ENV_FILE", unset);

    start.flag("--print");
    start.flag("--verbose");
    start.option("--input-format", "stream-json");
    start.option("--output-format", "stream-json");
    // A long answer is then a sign of life while it is being written.
    start.flag("--include-partial-messages");
    if let Some(usd) = turn.meter.allowance_usd {
        start.flag(&format!("--max-budget-usd={usd}"));
    }
    start.flag("--strict-mcp-config");
    start.flag("--disable-slash-commands");
    start.option("--setting-sources", "");
    // In a file, because they can hold keys, and any user can read a command line.
    let settings = start.file(turn, &settings.to_string())?;
    start.option("--settings", settings);
    if let Some(model) = &turn.agent.model {
        start.flag(&format!("--model={model}"));
    }
    if let Some(level) = &turn.agent.thinking {
        start.flag(&format!("--effort={level}"));
    }
    if let Some(thread) = thread {
        start.flag(&format!("--resume={thread}"));
    }
    match turn.access {
        Access::Write => {
            start.option("--permission-mode", "acceptEdits");
            start.option("--tools", "Bash,Read,Edit,Write,Grep,Glob");
            start.option("--allowedTools", "Bash");
            // The project's CLAUDE.md without its settings. A reviewer does without: the change
            // under review may have rewritten it.
            start.option("--add-dir", &turn.worktree);
            start.set("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1");
            if let more = more_instructions(&turn.worktree)
                && !more.is_empty()
            {
                let more = start.file(turn, &more)?;
                start.option("--append-system-prompt-file", more);
            }
            // By itself it ends a command after two minutes, or ten at most, and the check may need more.
            for name in ["BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS"] {
                start.set_default(name, turn.command_timeout.as_millis().to_string());
            }
        }
        Access::ReadOnly => {
            start.flag("--restricted");
            start.option("--permission-mode", "dontAsk");
            if turn.web {
                start.option("--tools", "Read,Grep,Glob,WebFetch,WebSearch");
                start.option("--allowedTools", "WebFetch,WebSearch");
            } else {
                start.option("--tools", "Read,Grep,Glob");
            }
            start.set("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1");
        }
    }

    (start.launch.env).retain(|(name, _)| !OF_A_PARENT.iter().any(|parents| name == parents));
    // Its memory is kept by folder, and worktrees are reused: the next task's agent must be fresh.
    start.set("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
    // Nothing outlives the turn.
    start.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    start.set("DISABLE_AUTOUPDATER", "1");
    // By itself it retries for minutes, holding a slot; longer waits are the scheduler's.
    start.set_default("CLAUDE_CODE_MAX_RETRIES", "3");
    Ok(start)
}

/// Without the project's settings it loads neither a folder's own `CLAUDE.md` nor a rule for some paths.
fn more_instructions(worktree: &Path) -> String {
    let is_a_rule = |path: &Path| {
        path.extension().is_some_and(|it| it == "md")
            && path.ancestors().any(|it| it.ends_with(".claude/rules"))
    };
    let wanted = |path: &Path| path.ends_with("CLAUDE.md") || is_a_rule(path);
    instructions::gather(worktree, wanted, |path, text| {
        let is_at_the_top = path.starts_with(".claude") || path == "CLAUDE.md";
        let head = text
            .strip_prefix("---")
            .and_then(|rest| rest.split("\n---").next());
        !is_at_the_top || is_a_rule(path) && head.is_some_and(|head| head.contains("\npaths:"))
    })
}
