//! Lays out a git directory. Without `git init` it costs no process, and takes nothing from the
//! user's templates and defaults.

use std::{fs, io, path::Path};

use serde::{Deserialize, Serialize};

use super::Git;
use crate::names::Sha;

/// Who commits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Author {
    name: String,
    email: String,
}

impl Author {
    pub fn new(name: &str, email: &str) -> Self {
        let clean = |text: &str, default: &str| {
            let text = text.replace(|c: char| c.is_control() || c == '<' || c == '>', "");
            let usable = text.chars().any(char::is_alphanumeric);
            if usable { text } else { default.into() }
        };
        Self {
            name: clean(name, "subcrew"),
            email: clean(email, "subcrew@localhost"),
        }
    }

    pub fn signs(&self, git: Git) -> Git {
        git.by(&self.name, &self.email)
    }

    pub fn ident(&self) -> String {
        format!("{} <{}>", self.name, self.email)
    }

    /// As a section of a configuration file.
    pub fn section(&self) -> String {
        let (name, email) = (quoted(&self.name), quoted(&self.email));
        format!("[user]\n\tname = {name}\n\temail = {email}\n")
    }
}

/// As a value in a configuration file.
pub fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('\n', "\\n"))
}

/// Makes an empty repository for objects named like `sample`, with `config` in its configuration.
pub fn create(dir: &Path, sample: &Sha, branch: &str, config: &str) -> io::Result<()> {
    for folder in ["objects/info", "objects/pack", "refs/heads", "info"] {
        fs::create_dir_all(dir.join(folder))?;
    }
    fs::write(dir.join("HEAD"), format!("ref: refs/heads/{branch}\n"))?;
    let ignores_case = dir.join("head").exists();
    let format = match sample.is_sha256() {
        true => "1\n[extensions]\n\tobjectFormat = sha256",
        false => "0",
    };
    let config = format!(
        "[core]\n\tfileMode = true\n\tignoreCase = {ignores_case}\n\tprecomposeUnicode = true\n\
         \trepositoryFormatVersion = {format}\n{config}"
    );
    fs::write(dir.join("config"), config)
}
