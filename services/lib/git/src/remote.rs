//! Fetching from and pushing to a project's remote.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::{Git, Output, Repository, command::OUT_OF_SPACE, landmarks::Landmarks};
use crate::{
    disk,
    fault::needs_person,
    names::{Id, Sha},
};

/// A transfer that hangs must not hold a worktree for ever.
const PATIENCE: Duration = Duration::from_secs(60 * 60);

/// What the user's configuration may not change about a transfer to or from a URL.
const TRANSFER: &[&str] = &[
    "protocol.version=2",
    "fetch.prune=false",
    "fetch.fsckObjects=false",
    "fetch.writeCommitGraph=false",
    "push.pushOption=",
    "push.useForceIfIncludes=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=300",
];

/// The far ends of a transfer with the user's own repository. Git hands them no `-c` of ours.
const UPLOAD: &str = "--upload-pack=git -c 'safe.directory=*' upload-pack";
const RECEIVE: &str = "--receive-pack=git -c 'safe.directory=*' -c core.hooksPath=/dev/null \
    -c core.fsmonitor=false -c core.fsync=committed -c core.fsyncMethod=batch \
    -c receive.autoGc=false -c receive.updateServerInfo=false -c receive.fsckObjects=false \
    -c receive.denyCurrentBranch=refuse -c receive.denyDeleteCurrent=refuse \
    -c receive.denyNonFastForwards=false -c core.alternateRefsPrefixes=refs/none";

/// The absolute path of a git directory, or a URL.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remote(String);

impl Remote {
    pub fn parse(text: &str) -> Result<Self> {
        if text.starts_with('/') || text.contains(':') && !text.starts_with('-') {
            return Ok(Self(text.into()));
        }
        let cause = format!("the remote {text:?} is neither an absolute path nor a URL");
        Err(needs_person(cause))
    }

    pub fn path(&self) -> Option<&Path> {
        self.0.starts_with('/').then(|| Path::new(&self.0))
    }
}

/// A change to one ref of the remote.
pub enum Update<'a> {
    /// Whatever it holds.
    Set(&'a Sha),
    /// Only from this commit; `None` is a ref that does not exist.
    Move {
        from: Option<&'a Sha>,
        to: &'a Sha,
    },
    Delete {
        from: &'a Sha,
    },
}

impl Repository {
    /// Fetches those of `commits` that the clone lacks.
    pub async fn fetch(&self, commits: &[&Sha]) -> Result<()> {
        if commits.iter().all(|commit| self.has(commit)) {
            return Ok(());
        }
        let _alone = self.lock_fetches().await?;
        let mut refspecs = String::new();
        for commit in BTreeSet::from_iter(commits.iter().filter(|commit| !self.has(commit))) {
            let name = Self::whole_ref(commit);
            disk::clear_stale_lock(&self.dir.join(format!("{name}.lock"))).await?;
            refspecs += &format!("+{commit}:{name}\n");
        }
        if refspecs.is_empty() {
            return Ok(());
        }
        disk::clear_stale_lock(&self.dir.join("shallow.lock")).await?;
        let git = self
            .remote
            .transfer(&self.dir, "fetch", UPLOAD)
            .args(["--stdin", "--update-shallow", "--no-tags"])
            .args(["--no-write-fetch-head", "--no-recurse-submodules"])
            .input(refspecs);
        self.remote.contact(git, &[]).await?.success().map(drop)
    }

    /// The remote's refs that match `patterns`.
    pub async fn remote_refs(&self, patterns: &[String]) -> Result<BTreeMap<String, Sha>> {
        self.remote.refs(&self.dir, patterns).await
    }

    /// Changes refs that belong to `run`. A ref that is already as wanted counts as changed.
    pub async fn push(&self, run: &Id, updates: &[(String, Update<'_>)]) -> Result<()> {
        let landmarks = self.landmarks(run);
        if let Some(git_dir) = self.remote.path() {
            for (name, _) in updates {
                disk::clear_stale_lock(&git_dir.join(format!("{name}.lock"))).await?;
            }
        }
        // The refs that follow one that is set are of the same node.
        let [(name, Update::Set(commit)), ..] = updates else {
            return self.send(updates, &landmarks, None).await;
        };
        if !self.try_deposit(updates, &landmarks).await {
            self.send(updates, &landmarks, landmarks.options(name))
                .await?;
        }
        self.note_whole(commit)?;
        Ok(landmarks.note_push(name)?)
    }

    async fn try_deposit(&self, updates: &[(String, Update<'_>)], landmarks: &Landmarks) -> bool {
        let refs = updates.iter().map(|(name, update)| match update {
            Update::Set(commit) => Some((name.as_str(), *commit)),
            _ => None,
        });
        let Some((git_dir, refs)) = self.remote.path().zip(refs.collect::<Option<Vec<_>>>()) else {
            return false;
        };
        let deposited = self
            .deposit(git_dir, &refs, landmarks.commits(git_dir))
            .await;
        deposited
            .inspect_err(|error| tracing::debug!("pushing, since {error:#}"))
            .is_ok()
    }

    /// `shown` are the options that limit which refs the far end shows.
    async fn send(
        &self,
        updates: &[(String, Update<'_>)],
        landmarks: &Landmarks,
        shown: Option<String>,
    ) -> Result<()> {
        let far_end = format!("{RECEIVE} {} receive-pack", shown.unwrap_or_default());
        let mut git = self.remote.transfer(&self.dir, "push", &far_end).args([
            "--porcelain",
            "--no-verify",
            "--no-signed",
            "--no-follow-tags",
            "--recurse-submodules=no",
        ]);
        // Until the run has a ref there, the remote may show no commit that the clone knows, and
        // git would send the whole history.
        if !landmarks.exist() {
            git = git.setting("push.negotiate=true");
        }
        let mut refspecs = Vec::new();
        for (name, update) in updates {
            let (refspec, expected) = match update {
                Update::Set(to) => (format!("+{to}:{name}"), None),
                Update::Move { from, to } => {
                    (format!("{to}:{name}"), Some(from.map_or("", Sha::as_str)))
                }
                Update::Delete { from } => (format!(":{name}"), Some(from.as_str())),
            };
            git = git.args(expected.map(|from| format!("--force-with-lease={name}:{from}")));
            refspecs.push(refspec);
        }
        let output = self.remote.contact(git, &refspecs).await?;
        if output.code() != Some(0) {
            return Err(refusal(&output).map_or_else(|| output.error(), needs_person));
        }
        Ok(())
    }
}

impl Remote {
    /// Its refs that match `patterns`. `git_dir` need not exist.
    pub async fn refs(&self, git_dir: &Path, patterns: &[String]) -> Result<BTreeMap<String, Sha>> {
        let listed = self.listing(git_dir, &[], patterns).await?;
        let refs = listed.lines().filter_map(|line| line.split_once('\t'));
        refs.map(|(sha, name)| Ok((name.into(), Sha::parse(sha)?)))
            .collect()
    }

    pub(super) async fn listing(
        &self,
        git_dir: &Path,
        options: &[&str],
        patterns: &[String],
    ) -> Result<String> {
        let git = self.transfer(git_dir, "ls-remote", UPLOAD).args(options);
        let listed = self.contact(git, patterns).await?.success()?;
        Ok(String::from_utf8_lossy(&listed).into_owned())
    }

    fn transfer(&self, git_dir: &Path, verb: &'static str, far_end: &str) -> Git {
        match self.path() {
            Some(_) => Git::new(git_dir, verb)
                .arg(far_end)
                .args((verb == "fetch").then_some("--quiet")),
            None => {
                // Progress tells a slow transfer from one that hangs.
                let progress = (verb != "ls-remote").then_some("--progress");
                let git = Git::with_access(git_dir, verb).args(progress);
                TRANSFER
                    .iter()
                    .fold(git, |git, setting| git.setting(setting))
            }
        }
    }

    async fn contact(&self, git: Git, refs: &[String]) -> Result<Output> {
        let git = git.args(["--", &self.0]).args(refs);
        let output = async {
            match self.path() {
                Some(_) => git.output().await,
                None => git.output_unless_silent().await,
            }
        };
        let output = tokio::time::timeout(PATIENCE, output).await;
        let output = output.context("the remote did not finish within an hour")??;
        let remedy = if output.code() == Some(0) {
            return Ok(output);
        } else if output.says(&[
            "does not appear to be a git repository",
            "epository not found",
        ]) {
            "the project's repository is gone or has moved; put it back"
        } else if output.says(&["not our ref"]) {
            "the project's repository lacks a commit of this run; push it there"
        } else if output.says(&[
            "Authentication failed",
            "could not read Username",
            "Permission denied (",
            "Host key verification failed",
        ]) {
            "the remote refuses this host; give its worktree-manager git credentials"
        } else if self.path().is_none() && output.stderr.lines().any(is_remote_full) {
            // It may pass, and nothing that is freed on this host would help.
            bail!("the remote's disk is full ({})", output.stderr);
        } else {
            return Ok(output);
        };
        Err(needs_person(format!("{remedy} ({})", output.stderr)))
    }
}

fn is_remote_full(line: &str) -> bool {
    line.starts_with("remote:") && OUT_OF_SPACE.iter().any(|words| line.contains(words))
}

/// Why a push was refused, if the next would be too.
fn refusal(output: &Output) -> Option<String> {
    let report = String::from_utf8_lossy(&output.stdout);
    let line = report.lines().find_map(|line| line.strip_prefix("!\t"))?;
    let (refspec, reason) = line.split_once('\t')?;
    let name = refspec.rsplit(':').next()?;
    let name = name.strip_prefix("refs/heads/").unwrap_or(name);
    if reason.contains("checked out") || reason.contains("current branch") {
        Some(format!(
            "the branch {name} is checked out, so subcrew does not touch it; \
             switch that checkout to another branch, or run `git switch --detach` there"
        ))
    } else if reason.contains("stale info") {
        Some(format!(
            "{name} is not where subcrew left it; keep what it holds under another name, \
             and put it back"
        ))
    } else if reason.contains("declined") || output.says(&["exists; cannot create"]) {
        Some(format!(
            "the remote refuses {name}: {reason} {}",
            output.stderr
        ))
    } else {
        None
    }
}
