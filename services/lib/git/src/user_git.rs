//! Git as the user would run it, for the command line. These calls block.

use std::{
    ffi::OsString,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use crate::{Git, Output, Sha, Update, push};

/// The first with `merge-tree --write-tree`.
const OLDEST: (u32, u32) = (2, 38);

#[derive(Debug, thiserror::Error)]
pub enum UserGitError {
    /// The program is missing or too old.
    #[error("{0}")]
    Install(String),
    #[error("this folder is not in a git repository")]
    NoRepository,
    /// Git could not answer, as when a name is wrong.
    #[error("{0}")]
    Query(String),
    /// A change has failed, by no fault of the user's input.
    #[error("{0}")]
    Change(String),
}

type Result<T> = std::result::Result<T, UserGitError>;

#[derive(Clone)]
pub struct UserGit {
    dir: PathBuf,
    isolated: bool,
}

impl UserGit {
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

    pub fn in_folder(&self, dir: &Path) -> Self {
        Self {
            dir: dir.into(),
            ..self.clone()
        }
    }

    /// Runs a command whose filters and hooks get the user's variables unchanged. It may have failed.
    pub fn as_user(&self, args: &[&str]) -> Result<Output> {
        self.output(args, &[])
    }

    fn output(&self, args: &[&str], variables: &[(&str, &str)]) -> Result<Output> {
        let git = Git::in_folder(&self.dir, self.isolated, args[0]).args(&args[1..]);
        let git = variables
            .iter()
            .fold(git, |git, (name, value)| git.env(name, value));
        (git.blocking_output())
            .map_err(|error| UserGitError::Install(format!("cannot run git: {error}")))
    }

    pub fn bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        // With optional locks, `git status` would refresh the index.
        let mut output = self.output(args, &[("GIT_OPTIONAL_LOCKS", "0"), ("LC_ALL", "C")])?;
        if output.code() == Some(0) {
            output.stdout.pop_if(|byte| *byte == b'\n');
            return Ok(output.stdout);
        }
        let words = output.stderr.trim_start_matches("fatal: ");
        // Git has one exit code for all that is fatal.
        Err(match words.starts_with("not a git repository") {
            true => UserGitError::NoRepository,
            false => UserGitError::Query(format!("git {}: {words}", args[0])),
        })
    }

    /// The output, without its last line break.
    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args)?).into_owned())
    }

    /// The output of a command that fails, or prints nothing, when there is no such thing.
    pub fn find(&self, args: &[&str]) -> Option<String> {
        self.text(args).ok().filter(|text| !text.is_empty())
    }

    /// Runs a command that changes something.
    pub fn change(&self, args: &[&str]) -> Result<()> {
        self.bytes(args)
            .map(drop)
            .map_err(|error| UserGitError::Change(error.to_string()))
    }

    /// Changes one ref of `origin`, with the user's own credentials and hooks.
    pub fn push(&self, name: String, update: Update) -> Result<()> {
        let args = push::args("origin", &[(name, update)]);
        let args = ["push", "--quiet"]
            .into_iter()
            .chain(args.iter().map(String::as_str));
        self.change(&Vec::from_iter(args))
    }

    /// Moves a ref of `origin` forward with the user's credentials, for a checkout whose hooks cannot be trusted.
    pub fn push_without_hooks(&self, name: String, to: &Sha) -> Result<()> {
        // Git LFS would have done this from a hook.
        let has_large_files = self.path("--git-common-dir")?.join("lfs/objects").is_dir();
        if has_large_files && which::which("git-lfs").is_ok() {
            self.change(&["lfs", "push", "origin", to.as_str()])?;
        }
        let args = push::args("origin", &[(name, Update::FastForward(to))]);
        let git =
            Git::in_folder(&self.dir, self.isolated, "push").setting("core.hooksPath=/dev/null");
        match git.arg("--quiet").args(args).blocking_output() {
            Ok(output) if output.code() == Some(0) => Ok(()),
            Ok(output) => Err(UserGitError::Change(format!("git push: {}", output.stderr))),
            Err(error) => Err(UserGitError::Install(format!("cannot run git: {error}"))),
        }
    }

    /// The commit that a ref or a SHA names, if this repository has it.
    pub fn commit(&self, name: &str) -> Option<String> {
        self.find(&[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
    }

    /// The branch that is checked out.
    pub fn branch(&self) -> Option<String> {
        let name = self.find(&["symbolic-ref", "HEAD"])?;
        name.strip_prefix("refs/heads/").map(String::from)
    }

    pub fn origin(&self) -> Option<String> {
        self.find(&["config", "--get", "remote.origin.url"])
    }

    /// Whether `earlier` is `later` or one of its ancestors.
    pub fn contains(&self, later: &str, earlier: &str) -> bool {
        self.text(&[
            "merge-base",
            "--is-ancestor",
            "--end-of-options",
            earlier,
            later,
        ])
        .is_ok()
    }

    /// The ref of a branch that a user has named.
    pub fn branch_ref(&self, branch: &str) -> Result<String> {
        let name = format!("refs/heads/{branch}");
        match self.text(&["check-ref-format", &name]) {
            Ok(_) => Ok(name),
            Err(_) => Err(UserGitError::Query(format!(
                "{branch:?} is no branch's name"
            ))),
        }
    }

    /// The canonical form of the path that `rev-parse` gives for `option`.
    pub fn path(&self, option: &str) -> Result<PathBuf> {
        let path = OsString::from_vec(self.bytes(&["rev-parse", option])?);
        let path = self.dir.join(path);
        let lost = |error| UserGitError::Query(format!("cannot find {}: {error}", path.display()));
        path.canonicalize().map_err(lost)
    }

    /// The version, if it is new enough.
    pub fn version(&self) -> Result<String> {
        let text = self.text(&["version"])?;
        let version = text.trim_start_matches("git version ");
        if major_minor(version).is_none_or(|found| found < OLDEST) {
            return Err(UserGitError::Install(format!("git {version} is too old")));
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
