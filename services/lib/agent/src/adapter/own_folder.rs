//! The folder in which an agent's program keeps the user's settings, login and conversations.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::start::Start;
use crate::{Environment, SandboxMode, Turn, variable};

const SCRIPT_ENDINGS: [&str; 6] = [".sh", ".py", ".js", ".mjs", ".ts", ".config.toml"];

/// The folder must be writable, or a renewed login would be lost. What the program would later run
/// or obey outside the sandbox is kept from the agent.
pub(super) struct OwnFolder {
    /// The variable that moves it, and its usual name in the home folder.
    pub variable: &'static str,
    pub name: &'static str,
    /// Read-only. Those that are missing are created, with this content, or an agent could.
    pub files: &'static [(&'static str, &'static str)],
    pub folders: &'static [&'static str],
    /// Read-only if they exist, like any script in the folder.
    pub others: &'static [&'static str],
    /// What the user's running sessions load; each turn gets empty ones.
    pub scratch: &'static [&'static str],
}

impl OwnFolder {
    fn path(&self, env: &Environment) -> Option<PathBuf> {
        let usual = || Some(Path::new(variable(env, "HOME")?).join(self.name));
        variable(env, self.variable).map(Into::into).or_else(usual)
    }

    /// One of the user's files; `None` if it is missing or blank.
    pub fn read<T, E: std::fmt::Display>(
        &self,
        env: &Environment,
        name: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> io::Result<Option<T>> {
        let Some(path) = self.path(env).map(|folder| folder.join(name)) else {
            return Ok(None);
        };
        let failed = |cause: &dyn std::fmt::Display| {
            io::Error::other(format!("{} needs repair: {cause}", path.display()))
        };
        match fs::read_to_string(&path) {
            Ok(text) => match text.trim_start_matches('\u{feff}') {
                text if text.trim().is_empty() => Ok(None),
                text => parse(text).map(Some).map_err(|error| failed(&error)),
            },
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failed(&error)),
        }
    }

    /// Adds the secrets in `settings` and in the program's `login` file to the turn's mask.
    pub fn mask(&self, turn: &mut Turn, settings: &Value, login: &str) {
        let login = self.read(&turn.env, login, str::parse::<Value>);
        let mut named = Environment::new();
        strings("", settings, &mut named);
        strings("", &login.ok().flatten().unwrap_or_default(), &mut named);
        turn.mask = turn.mask.and(&named);
    }

    pub fn open_to(&self, start: &mut Start) {
        let Some(folder) = self.path(&start.launch.env) else {
            return;
        };
        if start.sandbox().mode == SandboxMode::Off {
            return;
        }
        // What the user cannot create, the agent cannot either.
        let _ = fs::create_dir_all(&folder);
        for name in self.folders.iter().chain(self.scratch) {
            let _ = fs::create_dir(folder.join(name));
        }
        for (name, content) in self.files {
            let created = File::create_new(folder.join(name));
            let _ = created.and_then(|mut file| file.write_all(content.as_bytes()));
        }
        let files = self.files.iter().map(|(name, _)| name);
        let named = files.chain(self.folders).chain(self.others);
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let scripts = entries.map(|entry| entry.path()).filter(|p| may_be_run(p));
        let guarded = named.map(|name| folder.join(name)).chain(scripts);
        start.sandbox().protected.extend(guarded);
        (start.scratch).extend(self.scratch.iter().map(|name| folder.join(name)));
        start
            .sandbox()
            .writable
            .extend(folder.is_dir().then_some(folder));
    }
}

fn may_be_run(path: &Path) -> bool {
    let name = path.to_string_lossy();
    let executable = |file: fs::Metadata| file.is_file() && file.permissions().mode() & 0o100 != 0;
    SCRIPT_ENDINGS.iter().any(|ending| name.ends_with(ending))
        // Some file systems call every file executable, and the login must stay writable.
        || (path.extension().is_none() && path.metadata().is_ok_and(executable))
}

fn strings(name: &str, value: &Value, named: &mut Environment) {
    match value {
        Value::String(text) => named.push((name.into(), text.into())),
        Value::Object(fields) => fields.iter().for_each(|(k, v)| strings(k, v, named)),
        _ => {}
    }
}
