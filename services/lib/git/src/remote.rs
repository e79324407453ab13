//! Fetching from and pushing to a project's remote.

use std::{collections::BTreeMap, fmt, path::Path, time::Duration};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::{Git, Output, Sha, Update, command::OUT_OF_SPACE, needs_person, push};

/// A transfer that hangs must not hold a worktree for ever.
const TIME_LIMIT: Duration = Duration::from_secs(60 * 60);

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
#[serde(transparent)]
pub struct Remote(String, #[serde(skip)] Option<Login>);

/// An HTTP header, and the setting that sends it to one server alone.
#[derive(Clone)]
struct Login {
    setting: String,
    header: String,
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.setting)
    }
}

impl Remote {
    pub fn parse(text: &str) -> Result<Self> {
        if text.starts_with('/') || text.contains(':') && !text.starts_with('-') {
            return Ok(Self(text.into(), None));
        }
        let cause = format!("the remote {text:?} is neither an absolute path nor a URL");
        Err(needs_person(cause))
    }

    /// Logs in with this header, in place of the user's credentials, if the remote is under `server`.
    pub fn with_header(self, server: &str, header: String) -> Self {
        let setting = format!("http.{server}/.extraHeader");
        let is_there = self.0.starts_with(&format!("{server}/"));
        Self(self.0, is_there.then_some(Login { setting, header }))
    }

    pub fn path(&self) -> Option<&Path> {
        self.0.starts_with('/').then(|| Path::new(&self.0))
    }

    /// Fetches into `git_dir` what the lines of `refspecs` name.
    pub async fn fetch(&self, git_dir: &Path, refspecs: String) -> Result<()> {
        let git = self
            .transfer(git_dir, "fetch", UPLOAD)
            .args(["--stdin", "--update-shallow", "--no-tags"])
            .args(["--no-write-fetch-head", "--no-recurse-submodules"]);
        let git = git.args(["--", &self.0]).input(refspecs);
        self.contact(git).await?.success().map(drop)
    }

    /// Changes the remote's refs to commits of `git_dir`. A ref that is already as wanted counts as changed.
    ///
    /// A remote on this machine shows none of the refs that match `hidden` (as in `receive.hideRefs`), since
    /// each that it shows costs time. With `negotiate` it is first asked which commits it has: if it shows
    /// none that `git_dir` knows, git would send the whole history.
    pub async fn push(
        &self,
        git_dir: &Path,
        updates: &[(String, Update<'_>)],
        hidden: &[String],
        negotiate: bool,
    ) -> Result<()> {
        let hidden = hidden
            .iter()
            .map(|it| format!(" -c 'receive.hideRefs={it}'"));
        let far_end = format!("{RECEIVE}{} receive-pack", String::from_iter(hidden));
        let git = self
            .transfer(git_dir, "push", &far_end)
            .setting(format!("push.negotiate={negotiate}"))
            .args(["--porcelain", "--no-verify", "--no-signed"])
            .args(["--no-follow-tags", "--recurse-submodules=no"]);
        let output = self.contact(git.args(push::args(&self.0, updates))).await?;
        match output.code() {
            Some(0) => Ok(()),
            _ => Err(push::failure(&output)),
        }
    }

    /// Sends the files of `commit` that are in Git LFS, as its hook would before a push.
    pub async fn push_large_files(&self, git_dir: &Path, commit: &Sha) -> Result<()> {
        if !git_dir.join("lfs/objects").is_dir() || which::which("git-lfs").is_err() {
            return Ok(());
        }
        let git = self.log_in(Git::with_access(git_dir, "lfs"));
        let git = git.setting("lfs.allowIncompletePush=true");
        let git = git.args(["push", &self.0, commit.as_str()]);
        let output = tokio::time::timeout(TIME_LIMIT, git.output()).await;
        output
            .context("Git LFS did not finish within an hour")??
            .success()
            .map(drop)
    }

    fn log_in(&self, git: Git) -> Git {
        let Some(Login { setting, header }) = &self.1 else {
            return git;
        };
        // An empty value drops those that the user has configured.
        git.setting("credential.helper=")
            .env("GIT_ASKPASS", "false")
            .private_setting(setting, "")
            .private_setting(setting, header)
    }

    /// Its refs that match `patterns`. `git_dir` need not exist.
    pub async fn refs(&self, git_dir: &Path, patterns: &[String]) -> Result<BTreeMap<String, Sha>> {
        let listed = self.listing(git_dir, &[], patterns).await?;
        let refs = listed.lines().filter_map(|line| line.split_once('\t'));
        refs.map(|(sha, name)| Ok((name.into(), Sha::parse(sha)?)))
            .collect()
    }

    /// What `ls-remote` prints.
    pub async fn listing(
        &self,
        git_dir: &Path,
        options: &[&str],
        patterns: &[String],
    ) -> Result<String> {
        let git = self.transfer(git_dir, "ls-remote", UPLOAD).args(options);
        let git = git.args(["--", &self.0]).args(patterns);
        let listed = self.contact(git).await?.success()?;
        Ok(String::from_utf8_lossy(&listed).into_owned())
    }

    fn transfer(&self, git_dir: &Path, verb: &str, far_end: &str) -> Git {
        match self.path() {
            Some(_) => Git::new(git_dir, verb)
                .arg(far_end)
                .args((verb == "fetch").then_some("--quiet")),
            None => {
                // Progress tells a slow transfer from one that hangs.
                let progress = (verb != "ls-remote").then_some("--progress");
                let git = self.log_in(Git::with_access(git_dir, verb).args(progress));
                TRANSFER
                    .iter()
                    .fold(git, |git, setting| git.setting(setting))
            }
        }
    }

    async fn contact(&self, git: Git) -> Result<Output> {
        let output = async {
            match self.path() {
                Some(_) => git.output().await,
                None => git.output_unless_silent().await,
            }
        };
        let output = tokio::time::timeout(TIME_LIMIT, output).await;
        let output = output.context("the remote did not finish within an hour")??;
        let remedy = if output.code() == Some(0) {
            return Ok(output);
        } else if self.1.is_some()
            && output.says(&["could not read Username", "returned error: 403"])
        {
            "the forge does not let the token do this; give it access to the repository's contents"
        } else if output.says(&[
            "does not appear to be a git repository",
            "epository not found",
        ]) {
            "the project's repository is gone or has moved; put it back or, in local mode, run any \
             subcrew command in it"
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
