//! How worktrees are prepared: `setup`, `format`, `copy`, `cache`, `env` and `[sandbox]`.

use std::{env, path::Path};

use subcrew_proto::{self as pb, SandboxMode};

use crate::{
    ConfigError,
    document::{Table, Value},
};

/// Folders that their tools check against the sources, so that a stale one cannot pass a check.
const CACHES: &[&str] = &[
    "target/",
    "node_modules/",
    ".venv/",
    "venv/",
    ".tox/",
    ".gradle/",
    ".mypy_cache/",
    ".ruff_cache/",
];

const MODES: &[(&str, SandboxMode)] = &[
    ("required", SandboxMode::Required),
    ("auto", SandboxMode::Auto),
    ("off", SandboxMode::Off),
];

const OPEN: &str = "open";
/// A worktree lies only so deep in its project's own folder.
const MOST_STEPS_UP: usize = 2;

pub fn read(
    top: &Table,
    directory: &str,
    check_timeout_ms: u32,
) -> Result<pb::Workspace, ConfigError> {
    let sandbox = top.table("sandbox")?;
    sandbox.allow(&["mode", "readable", "writable", "network"])?;
    let mode = sandbox.get("mode").map(|value| value.choice(MODES));
    let setup = top.get("setup").map(|value| value.text()).transpose()?;
    let format = top.get("format").map(|value| value.text()).transpose()?;
    let mut cache: Vec<_> = CACHES.iter().map(|pattern| pattern.to_string()).collect();
    let own = each(top, "cache", Value::word)?.into_iter();
    cache.extend(own.flat_map(|pattern| crate::from_root_and(directory, pattern)));
    let is_open = |value: Value| {
        value
            .text()
            .is_ok_and(|it| it.trim().eq_ignore_ascii_case(OPEN))
    };
    let open_network = sandbox.get("network").is_some_and(is_open);
    Ok(pb::Workspace {
        setup: setup.unwrap_or_default().into(),
        format: format.unwrap_or_default().trim().into(),
        copy: each(top, "copy", |value| copied(value, directory))?,
        directory: directory.into(),
        cache,
        sandbox: mode.transpose()?.unwrap_or(SandboxMode::Required).into(),
        writable: each(&sandbox, "writable", writable)?,
        readable: each(&sandbox, "readable", |value| readable(value, directory))?,
        network: match open_network {
            true => Vec::new(),
            false => each(&sandbox, "network", host)?,
        },
        open_network,
        env: each(top, "env", variable)?,
        check_timeout_ms,
        ..pb::Workspace::default()
    })
}

fn each<'a>(
    table: &Table<'a>,
    key: &str,
    read: impl Fn(&Value<'a>) -> Result<String, ConfigError>,
) -> Result<Vec<String>, ConfigError> {
    table.list(key)?.iter().map(read).collect()
}

/// A path that is written from the project's folder, as one from the root without `.` and `..`.
fn copied(value: &Value, directory: &str) -> Result<String, ConfigError> {
    let path = value.word()?;
    let refuse = |fault: &str| {
        let error = value.error(format!("has {path:?}, which {fault}"));
        error.try_this("name a file relative to the project's folder, such as \".env\"")
    };
    if path.starts_with('/') || path.starts_with("~/") {
        return Err(refuse("is absolute"));
    }
    let mut parts = Vec::new();
    for part in directory.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop().ok_or_else(|| refuse("leaves the repository"))?,
            _ if part.eq_ignore_ascii_case(".git") => return Err(refuse("belongs to git")),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() {
        return Err(refuse("is the whole repository"));
    }
    Ok(parts.join("/"))
}

/// An absolute path, or one from the repository's root that has `..` only at its start.
fn readable(value: &Value, directory: &str) -> Result<String, ConfigError> {
    let path = expand_home(value)?;
    if Path::new(&path).is_absolute() {
        return Ok(path);
    }
    let mut parts = Vec::new();
    for part in directory.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let fault = match parts.iter().filter(|part| **part == "..").count() {
        _ if path.starts_with('~') => "is not a path inside your home folder",
        up if up == parts.len() => "holds the whole repository",
        up if up > MOST_STEPS_UP => "leads too far above the repository",
        _ if parts.iter().any(|part| part.eq_ignore_ascii_case(".git")) => "belongs to git",
        _ => return Ok(parts.join("/")),
    };
    let error = value.error(format!("has {path:?}, which {fault}"));
    Err(error
        .try_this("name the folder that is needed, such as \"../shared\", or write its whole path"))
}

fn host(value: &Value) -> Result<String, ConfigError> {
    let typed = value.word()?;
    let host = match typed.eq_ignore_ascii_case(OPEN) {
        true => Err("stands alone, without the list's brackets"),
        false => typed.parse::<subcrew_sandbox::Endpoint>(),
    };
    host.map(|host| host.to_string()).map_err(|fault| {
        let error = value.error(format!("has {typed:?}, which {fault}"));
        error.try_this(r#"write ["api.example.com", "*.example.org", "localhost:5432"], or "open""#)
    })
}

fn variable(value: &Value) -> Result<String, ConfigError> {
    let name = value.word()?;
    let start = name.strip_suffix('*').unwrap_or(&name);
    if !start.is_empty() && start.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Ok(name);
    }
    // Not quoted: it may be NAME=SECRET.
    let error = value.error("has an entry that is no variable's name");
    Err(error.try_this(
        r#"list names alone, as in ["DATABASE_URL", "AWS_*"]; the values come from your shell"#,
    ))
}

fn writable(value: &Value) -> Result<String, ConfigError> {
    let path = expand_home(value)?;
    if !Path::new(&path).is_absolute() {
        let error = value.error(format!("has {path:?}, which is relative"));
        return Err(error.try_this("start it with / or ~/; the worktree is writable already"));
    }
    Ok(path)
}

/// The value as a path, with the home folder in place of the `~` of a leading `~/`.
pub fn expand_home(value: &Value) -> Result<String, ConfigError> {
    let path = value.word()?;
    let Some(rest) = path.strip_prefix("~/") else {
        return Ok(path);
    };
    let home = env::home_dir().ok_or_else(|| {
        let error = value.error("starts with ~/, but there is no home folder");
        error.try_this("set HOME, or write the whole path")
    })?;
    Ok(home.join(rest).display().to_string())
}
