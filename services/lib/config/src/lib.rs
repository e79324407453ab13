//! `subcrew.toml`: reading it into a run's configuration, and writing a first one for a project.
//!
//! The crate only reads files. It starts no program, and touches neither git nor the bus.

mod agents;
mod document;
mod error;
mod forge;
mod gates;
mod limits;
mod prices;
mod prompts;
mod template;
#[cfg(test)]
mod tests;
mod workspace;

use std::{fs, io, path::Path};

use subcrew_proto as pb;

use document::{Document, Table};
pub use error::ConfigError;
pub use forge::ForgeSettings;
pub use template::{Template, is_project, template};

/// What a configuration file says.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Has every default filled in, and an agent for every role. The checkout and the author are
    /// empty: they come from the repository, not from the file.
    pub config: pb::Config,
    pub remote: Option<String>,
    pub forge: ForgeSettings,
}

const KEYS: &[&str] = &[
    "check", "setup", "format", "finish", "copy", "cache", "env", "prompts", "remote", "agent",
    "roles", "limits", "gates", "sandbox", "prices", "forge", "evidence",
];

const CHECK_HINT: &str = "give the command that runs the project's tests, as in \
    check = \"make test\", or check = false if it has none";

/// Reads a configuration file, and the prompt templates that it names. `directory` is the project's
/// folder, from the repository's root.
pub fn load(path: &Path, directory: &str) -> Result<Settings, ConfigError> {
    read(path, directory, true)
}

/// The same for a run that changes no code, where `check` may be missing.
pub fn load_without_check(path: &Path, directory: &str) -> Result<Settings, ConfigError> {
    read(path, directory, false)
}

/// What such a run gets where there is no file.
pub fn defaults() -> Result<Settings, ConfigError> {
    let path = Path::new("");
    settings(Document { path, text: "" }, path, "", false)
}

fn read(path: &Path, directory: &str, needs_check: bool) -> Result<Settings, ConfigError> {
    let unreadable = |error: io::Error| {
        let hint = match error.kind() {
            io::ErrorKind::NotFound => "`subcrew init` writes one",
            io::ErrorKind::InvalidData => "save the file as UTF-8",
            _ => "check that it is a file and that you may read it",
        };
        ConfigError::new(path, None, format!("cannot read it: {error}")).try_this(hint)
    };
    let text = read_text(path).map_err(unreadable)?;
    let absolute = std::path::absolute(path).map_err(unreadable)?;
    let folder = absolute.parent().unwrap_or(&absolute);
    settings(
        Document { path, text: &text },
        folder,
        directory,
        needs_check,
    )
}

fn settings(
    document: Document,
    folder: &Path,
    directory: &str,
    needs_check: bool,
) -> Result<Settings, ConfigError> {
    let parsed = document.parse()?;
    let top = document.top(&parsed);

    top.allow(KEYS)?;
    let (limits, check_timeout_ms) = limits::read(&top)?;
    let config = pb::Config {
        workspace: Some(workspace::read(&top, directory, check_timeout_ms)?),
        agents: agents::read(&top, folder)?,
        limits: Some(limits),
        prompts: prompts::read(&top, folder)?,
        prices: prices::read(&top)?,
        gates: gates::read(&top, directory)?,
        history: history(&top)?.into(),
        evidence: evidence(&top)?,
        // Last, so that a `check` written under a table is reported there and not as missing.
        check: check(&top, needs_check)?,
    };
    let remote = top.get("remote").map(|value| value.word()).transpose()?;
    let forge = forge::read(&top)?;
    Ok(Settings {
        config,
        remote,
        forge,
    })
}

fn history(top: &Table) -> Result<pb::History, ConfigError> {
    let finish = top.table("finish")?;
    finish.allow(&["history"])?;
    let choices = [
        ("tasks", pb::History::Tasks),
        ("squash", pb::History::Squash),
        ("merges", pb::History::Merges),
    ];
    let chosen = finish.get("history").map(|value| value.choice(&choices));
    Ok(chosen.transpose()?.unwrap_or_default())
}

/// The default is left out, so that writing it down amends no run.
fn evidence(top: &Table) -> Result<Option<bool>, ConfigError> {
    let Some(value) = top.get("evidence") else {
        return Ok(None);
    };
    let is_on = value.boolean();
    let is_on = is_on.ok_or_else(|| value.error("must be true or false, without quotes"))?;
    Ok((!is_on).then_some(false))
}

fn check(top: &Table, needed: bool) -> Result<String, ConfigError> {
    let command = match top.get("check") {
        None if !needed => Ok(String::new()),
        None => Err(top.error("`check` is missing")),
        Some(value) => match value.boolean() {
            Some(false) => Ok(String::new()),
            Some(true) => Err(value.error("= true names no command")),
            None => value.word(),
        },
    };
    command.map_err(|error| error.try_this(CHECK_HINT))
}

/// A file's text, without the byte-order mark and the CRLF line ends that some editors write.
fn read_text(path: &Path) -> io::Result<String> {
    let text = fs::read_to_string(path)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// A pattern as in `.gitignore`, and the same from the project's folder if that makes a difference.
fn from_root_and(directory: &str, pattern: String) -> Vec<String> {
    let is_anchored = pattern.trim_end_matches('/').contains('/');
    let inside = format!("{directory}/{}", pattern.trim_start_matches('/'));
    let inside = (is_anchored && !directory.is_empty()).then_some(inside);
    [pattern].into_iter().chain(inside).collect()
}
