//! The commits that a branch lacks of a run's work, and writing them.

use std::{ffi::OsString, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use subcrew_git::{Git, Sha};
use subcrew_proto::History;

use crate::{
    Work,
    replay::{Replay, next_step},
};

pub struct Line {
    git_dir: PathBuf,
    /// The first commit's parent: the branch's tip, or a descendant of it that needs no rewriting.
    start: Sha,
    pub commits: Vec<Planned>,
    /// Who signs off most of their own commits in this log, by e-mail address.
    signing_off: Vec<String>,
}

pub struct Planned {
    tree: Sha,
    /// A base of the run that the branch lacks. It becomes the second parent.
    merges: Option<Sha>,
    /// The tasks in it.
    pub nodes: Vec<String>,
    /// Whole messages, the best first. The first is used; the others are for a hook that refuses it.
    pub messages: Vec<String>,
}

/// Why the work cannot go onto a commit as things are.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("it conflicts in {}", .0.join(", "))]
    Conflict(Vec<String>),
    #[error("the branch has other commits, and the run's work has not passed the check with them")]
    Unchecked,
}

pub enum Committer {
    /// Its commits are not signed.
    Named { name: String, email: String },
    /// With the identity and the signing that git has in this checkout and this environment.
    User {
        checkout: PathBuf,
        environment: Vec<(OsString, OsString)>,
    },
}

impl Work {
    /// What a merge of the run's head into `onto` must count as merged. Empty: nothing.
    pub async fn arrived(&self, onto: &Sha) -> Result<String> {
        let replay = Replay::new(self, onto.clone(), self.trace(onto).await?.arrival);
        let arrived = replay.arrived(self.last_step()).await?;
        Ok(arrived.map(Sha::to_string).unwrap_or_default())
    }

    /// The commits that bring `onto` up to the run's head. The last one's tree has passed the check, or
    /// this fails with [`Unfit`].
    pub async fn line(&self, onto: &Sha, history: History) -> Result<Line> {
        ensure!(
            self.is_present,
            "the repository no longer has the run's commits"
        );
        let last = self.last_step();
        let head = &self.steps[last].commit;
        let mut line = Line {
            git_dir: self.git_dir.clone(),
            start: onto.clone(),
            commits: Vec::new(),
            signing_off: Vec::new(),
        };
        if history == History::Merges && self.contains(head, onto).await? {
            line.start = head.clone();
            return Ok(line);
        }
        let base = self.steps.iter().rev().find_map(|it| it.brings.as_ref());
        if let Some(base) = base
            && self.contains(base, onto).await?
        {
            line.start = base.clone();
        }
        let arrival = self.trace(&line.start).await?.arrival;
        let first = next_step(&arrival);
        if first > last {
            return Ok(line);
        }
        let mut replay = Replay::new(self, line.start.clone(), arrival);
        let whole = replay.merge(last).await?;
        let mut previous = self.tree_of(&line.start).await?;
        if !whole.conflicts.is_empty() {
            bail!(Unfit::Conflict(whole.conflicts.clone()));
        } else if whole.tree != previous && !self.story.checked_trees.contains(whole.tree.as_str())
        {
            bail!(Unfit::Unchecked);
        }

        let log = self.log_at(&line.start).await?;
        let (mut steps, mut merges) = (Vec::new(), None);
        for step in first..=last {
            match &self.steps[step].brings {
                Some(base) if !self.contains(&line.start, base).await? => {
                    merges = Some(base.clone());
                    steps.push(step);
                }
                // A sync that the branch has no need of counts only if it changes something.
                Some(_) if history == History::Squash => {}
                _ => steps.push(step),
            }
            if history == History::Squash && step < last {
                continue;
            }
            let tree = replay
                .tree(step)
                .await?
                .context("the last step has a conflict")?;
            let steps = std::mem::take(&mut steps);
            if tree == previous && merges.is_none() {
                continue;
            }
            previous = tree.clone();
            let nodes = steps.iter().filter_map(|step| self.task(*step));
            line.commits.push(Planned {
                tree,
                merges: merges.take(),
                nodes: nodes.map(|(node, _)| node.clone()).collect(),
                messages: self.messages(&steps, &log).await?,
            });
        }
        line.signing_off = log.signing_off;
        Ok(line)
    }
}

impl Line {
    /// Signs off every message, if the committer does so with most of their own commits here.
    pub async fn sign_off(&mut self, committer: &Committer) -> Result<()> {
        if let Some((name, email)) = self.identity(committer).await?
            && self.signing_off.contains(&email)
        {
            let messages = self.commits.iter_mut().flat_map(|it| &mut it.messages);
            messages.for_each(|it| *it += &format!("Signed-off-by: {name} <{email}>\n"));
        }
        Ok(())
    }

    /// Returns a commit for each of `commits`. No ref holds them.
    pub async fn write(&self, committer: &Committer) -> Result<Vec<Sha>> {
        let identity = match (committer, self.identity(committer).await?) {
            (_, None) => Some(("subcrew".into(), "subcrew@localhost".into())),
            (Committer::Named { .. }, named) => named,
            (Committer::User { .. }, Some(_)) => None,
        };
        // Unlike `git commit`, `commit-tree` does not read this setting.
        let setting = ["--type=bool", "--default=false", "commit.gpgSign"];
        let signs = matches!(committer, Committer::User { .. })
            && self.git(committer, "config").args(setting).run().await? == b"true\n";
        let mut written = Vec::new();
        for planned in &self.commits {
            let parents = [self.tip(&written)]
                .into_iter()
                .chain(planned.merges.clone());
            let git = self.git(committer, "commit-tree");
            let git = (identity.iter()).fold(git, |git, (name, email)| git.by(name, email));
            let git = git.args(signs.then_some("-S")).arg(planned.tree.as_str());
            let git = git.args(parents.flat_map(|parent| ["-p".into(), parent.to_string()]));
            let message = planned
                .messages
                .first()
                .context("a commit has no message")?;
            written.push(git.input(message.as_str()).sha().await?);
        }
        Ok(written)
    }

    /// Where the branch goes once these are written.
    pub fn tip(&self, written: &[Sha]) -> Sha {
        written.last().unwrap_or(&self.start).clone()
    }

    fn git(&self, committer: &Committer, verb: &str) -> Git {
        match committer {
            Committer::Named { .. } => Git::new(&self.git_dir, verb),
            Committer::User {
                checkout,
                environment,
            } => Git::as_user(&self.git_dir, environment, verb).in_checkout(checkout),
        }
    }

    /// A name and an e-mail address, if git knows them.
    async fn identity(&self, committer: &Committer) -> Result<Option<(String, String)>> {
        if let Committer::Named { name, email } = committer {
            return Ok(Some((name.clone(), email.clone())));
        }
        let known = self
            .git(committer, "var")
            .arg("GIT_COMMITTER_IDENT")
            .output();
        let known = String::from_utf8_lossy(&known.await?.stdout).into_owned();
        let known = known.split_once('>').and_then(|it| it.0.split_once(" <"));
        Ok(known.map(|(name, email)| (name.into(), email.into())))
    }
}
