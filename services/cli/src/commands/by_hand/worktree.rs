//! The worktree in which a person does a task. It holds an agent's work, which may have changed the
//! project's hooks, so no command here runs one.

use std::{
    fs,
    path::{Path, PathBuf},
};

use subcrew_client::home::Home;
use subcrew_git::UserGit;
use subcrew_proto as pb;

use crate::{
    error::{Error, Result},
    project::{Repository, utf8},
    remote::Remote,
    terminal,
    view::short,
};

const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];

fn folder() -> Result<PathBuf> {
    Ok(Home::locate()?.prepare()?.path().join("taken"))
}

/// Whether the path leads into a worktree that holds a task's work, a person's or an agent's.
pub fn is_in_a_worktree(path: &Path) -> Result<bool> {
    let (taken, path) = (folder()?, path.canonicalize().unwrap_or(path.into()));
    let places = [taken.with_file_name("hosts"), taken];
    let mut places = places.iter().flat_map(|place| place.canonicalize());
    Ok(places.any(|place| path.starts_with(place)))
}

/// Removes the repository's worktrees that hold nothing but what was submitted for one of these
/// runs, and says how many that were.
pub fn remove_submitted(repository: &Repository, runs: &[&str]) -> Result<usize> {
    let mut removed = 0;
    for run in runs {
        for entry in fs::read_dir(folder()?.join(run)).into_iter().flatten() {
            let worktree = Worktree::of(repository, run, &entry?.file_name().to_string_lossy())?;
            // Git refuses to remove one that has changes.
            let remove = ["worktree", "remove", &utf8(&worktree.path)?];
            removed +=
                usize::from(worktree.is_submitted() && repository.git.change(&remove).is_ok());
        }
    }
    Ok(removed)
}

pub struct Worktree {
    pub path: PathBuf,
    git: UserGit,
    owner: UserGit,
    /// What the names of the refs that keep its submitted commits begin with.
    refs: String,
}

impl Worktree {
    pub fn of(repository: &Repository, run: &str, node: &str) -> Result<Self> {
        let path = folder()?.join(run).join(node);
        Ok(Self {
            git: repository.git.in_folder(&path),
            owner: repository.git.clone(),
            refs: format!("refs/subcrew/{run}/{node}/submitted-"),
            path,
        })
    }

    pub fn exists(&self) -> bool {
        self.path.join(".git").exists()
    }

    fn change(&self, arguments: &[&str]) -> Result<()> {
        let is_known = self.git.find(&["var", "GIT_COMMITTER_IDENT"]).is_some();
        let anyone = [
            "-c",
            "user.name=subcrew",
            "-c",
            "user.email=subcrew@localhost",
        ];
        let identity = if is_known { &[][..] } else { &anyone };
        Ok(self
            .git
            .change(&[&NO_HOOKS, identity, arguments].concat())?)
    }

    fn is_merging(&self) -> bool {
        self.git.commit("MERGE_HEAD").is_some()
    }

    fn is_submitted(&self) -> bool {
        let head = self.git.commit("HEAD").filter(|_| self.exists());
        head.is_some_and(|head| {
            self.git
                .commit(&format!("{}{}", self.refs, short(&head)))
                .is_some()
        })
    }

    /// Makes it hold the task's work. What a person has left here from an earlier time stays.
    pub fn fill(&self, out: &pb::WorkHandedOut) -> Result<()> {
        let commit = out.commit.as_str();
        if !self.exists() {
            let add = [
                "worktree",
                "add",
                "--quiet",
                "--force",
                "--detach",
                &utf8(&self.path)?,
                commit,
            ];
            self.owner.change(&[&NO_HOOKS[..], &add].concat())?;
        } else if !self.git.contains("HEAD", commit) {
            let is_saved = self.is_submitted() || self.git.contains(commit, "HEAD");
            if !is_saved || self.git.find(&["status", "--porcelain"]).is_some() {
                terminal::warn(format!(
                    "the worktree still holds your earlier changes; `git merge {}` there adds the task's latest work",
                    short(commit)
                ));
                return Ok(());
            }
            self.change(&["checkout", "--quiet", "--detach", commit])?;
        }
        if self.git.contains("HEAD", &out.base) || self.is_merging() {
            return Ok(());
        }
        match self.change(&["merge", "--quiet", "--no-ff", "--no-commit", &out.base]) {
            Err(error) if !self.is_merging() => return Err(error),
            Err(_) => terminal::warn(
                "the work conflicts with what was merged meanwhile; `git status` there lists the files",
            ),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Commits whatever is not committed, but for the `private` paths, and returns the head.
    pub fn commit(&self, title: &str, private: &[String]) -> Result<String> {
        self.change(&["add", "--all"])?;
        for path in private {
            self.change(&[
                "--literal-pathspecs",
                "reset",
                "--quiet",
                "HEAD",
                "--",
                path,
            ])?;
        }
        let staged = self.git.find(&["diff", "--cached", "--name-status"]);
        if staged.is_some() || self.is_merging() {
            self.change(&[
                "commit",
                "--quiet",
                "--allow-empty-message",
                "--message",
                title,
            ])?;
            terminal::say(format!(
                "Committed what was left in the worktree:\n{}",
                staged.unwrap_or_default()
            ));
        }
        self.git
            .commit("HEAD")
            .ok_or(Error::failed("the worktree has no commit"))
    }

    /// Keeps the commit under a ref, where the project's hosts can fetch it.
    pub fn publish(&self, commit: &str, remote: &Remote) -> Result<()> {
        let name = format!("{}{}", self.refs, short(commit));
        self.change(&["update-ref", &name, commit])?;
        match remote.name() {
            Some(remote) => {
                self.change(&["push", "--quiet", "--", remote, &format!("{name}:{name}")])
            }
            None => Ok(()),
        }
    }
}
