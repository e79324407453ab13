//! The `git` program, as the commands use it.

use std::{
    ffi::OsString,
    os::unix::ffi::OsStringExt,
    path::PathBuf,
    process::{Command, Output, Stdio},
};

use crate::error::{Error, Result};

/// The first with `merge-tree --write-tree`.
const OLDEST: (u32, u32) = (2, 38);
const INSTALL: &str = "install git 2.38 or later: `sudo apt-get install git` or `brew install git`";

#[derive(Clone)]
pub struct Git {
    dir: PathBuf,
    isolated: bool,
}

impl Git {
    /// Git as the user would run it in the current folder.
    pub fn here() -> Self {
        Self {
            dir: ".".into(),
            isolated: false,
        }
    }

    /// Git in `dir`, without the user's configuration and variables.
    pub fn isolated(dir: PathBuf) -> Self {
        Self {
            dir,
            isolated: true,
        }
    }

    fn output(&self, args: &[&str]) -> Result<Output> {
        let mut command = Command::new("git");
        if self.isolated {
            command
                .env_clear()
                .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
                .env("GIT_CONFIG_NOSYSTEM", "1");
        }
        command
            .args(args)
            .current_dir(&self.dir)
            // Otherwise `git status` refreshes the index.
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .output()
            .map_err(|error| Error::usage(format!("cannot run git: {error}")).hint(INSTALL))
    }

    fn bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        let mut output = self.output(args)?;
        if !output.status.success() {
            let words = String::from_utf8_lossy(&output.stderr);
            let words = words.trim().trim_start_matches("fatal: ");
            return Err(Error::usage(format!("git {}: {words}", args[0])));
        }
        output.stdout.pop_if(|byte| *byte == b'\n');
        Ok(output.stdout)
    }

    /// The output, without its last line break.
    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args)?).into_owned())
    }

    /// The output of a command that fails, or prints nothing, when there is no such thing.
    pub fn find(&self, args: &[&str]) -> Option<String> {
        self.text(args).ok().filter(|text| !text.is_empty())
    }

    /// The canonical form of the path that `rev-parse` gives for `option`.
    pub fn path(&self, option: &str) -> Result<PathBuf> {
        let path = OsString::from_vec(self.bytes(&["rev-parse", option])?);
        let path = self.dir.join(path);
        path.canonicalize().map_err(Error::file("find", &path))
    }

    /// The version, if it is new enough.
    pub fn version(&self) -> Result<String> {
        let text = self.text(&["version"])?;
        let version = text.trim_start_matches("git version ");
        if major_minor(version).is_none_or(|found| found < OLDEST) {
            return Err(Error::usage(format!("git {version} is too old")).hint(INSTALL));
        }
        Ok(version.into())
    }
}

pub fn major_minor(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split('.').map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        assert_eq!(major_minor("2.39.5 (Apple Git-154)"), Some((2, 39)));
        assert!(major_minor("2.9.5") < Some(OLDEST));
        assert_eq!(major_minor("unknown"), None);
    }
}
