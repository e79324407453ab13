//! The folder in which an agent's program keeps the user's settings, login and conversations.
//!
//! The sandbox hides it, for it holds other projects' conversations and what the user's own sessions
//! will run. Each conversation gets a folder in its place, with the login alone.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;
use subcrew_sandbox::environment::set;
use subcrew_sandbox::{Environment, variable};

use super::login::Login;
use crate::TurnRequest;

pub(super) struct OwnFolder {
    /// The variable that moves it, and its usual name in the home folder.
    pub variable: &'static str,
    pub name: &'static str,
    /// The file of the login, and the one field of it that counts, if it holds others too.
    pub login: (&'static str, Option<&'static str>),
}

impl OwnFolder {
    pub fn path(&self, env: &Environment) -> Option<PathBuf> {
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

    /// The texts in `settings` and in the login, each under its own name, for a mask to choose from.
    pub fn texts(&self, env: &Environment, settings: &Value) -> Environment {
        let login = self.read(env, self.login.0, str::parse::<Value>);
        let mut named = Environment::new();
        strings("", settings, &mut named);
        strings("", &login.ok().flatten().unwrap_or_default(), &mut named);
        named
    }

    /// Gives the turn its conversation's folder in place of the user's.
    pub fn replace(&self, turn: &mut TurnRequest) -> io::Result<Login> {
        let users = self.path(&turn.env).unwrap_or_default().join(self.login.0);
        let fields = self.login.1.map(|field| vec![field.into()]);
        let login = Login::share(users, fields, &turn.state.join("logins"))?;
        let folder = turn.folder();
        fs::create_dir_all(&folder)?;
        set(&mut turn.env, self.variable, &folder);
        turn.sandbox.writable.extend([folder, login.folder()]);
        Ok(login)
    }
}

/// Writes a file in a folder that an agent can change. A link in its place is replaced, not followed.
pub(super) fn put(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}

/// Adds each text in `value` to `named`, under the name of its field.
pub(super) fn strings(name: &str, value: &Value, named: &mut Environment) {
    match value {
        Value::String(text) => named.push((name.into(), text.into())),
        Value::Object(fields) => fields.iter().for_each(|(k, v)| strings(k, v, named)),
        _ => {}
    }
}
