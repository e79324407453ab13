//! How worktrees are prepared: `setup`, `copy`, `cache` and `[sandbox]`.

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
    ("auto", SandboxMode::Auto),
    ("required", SandboxMode::Required),
    ("off", SandboxMode::Off),
];

pub fn read(
    top: &Table,
    directory: &str,
    check_timeout_ms: u32,
) -> Result<pb::Workspace, ConfigError> {
    let sandbox = top.table("sandbox")?;
    sandbox.allow(&["mode", "writable"])?;
    let mode = sandbox.get("mode").map(|value| value.choice(MODES));
    let setup = top.get("setup").map(|value| value.text()).transpose()?;
    let mut cache: Vec<_> = CACHES.iter().map(|pattern| pattern.to_string()).collect();
    let own = each(top, "cache", Value::word)?.into_iter();
    cache.extend(own.flat_map(|pattern| crate::from_root_and(directory, pattern)));
    Ok(pb::Workspace {
        setup: setup.unwrap_or_default().into(),
        copy: each(top, "copy", |value| copied(value, directory))?,
        directory: directory.into(),
        cache,
        sandbox: mode.transpose()?.unwrap_or(SandboxMode::Auto).into(),
        writable: each(&sandbox, "writable", writable)?,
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
