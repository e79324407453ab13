//! The project's remote, as seen from the user's repository. In local mode the two are one.

use crate::{
    error::{Error, Result},
    git::Git,
    project::{Repository, without_credentials},
    session::Session,
    view,
};

pub struct Remote {
    git: Git,
    /// What to call it in a fetch, if it is another repository.
    elsewhere: Option<String>,
}

impl Remote {
    pub fn of(repository: &Repository, session: &Session) -> Result<Self> {
        let (git, url) = (repository.git.clone(), session.remote());
        let elsewhere = match git.origin() {
            _ if repository.local_project()?.remote == url => None,
            // By its name, it is reached with the credentials that the project's URL has lost.
            Some(origin) if without_credentials(&origin) == url => Some("origin".into()),
            _ => Some(url.into()),
        };
        Ok(Self { git, elsewhere })
    }

    pub fn is_elsewhere(&self) -> bool {
        self.elsewhere.is_some()
    }

    /// Where a branch is, if it exists.
    pub fn tip(&self, branch: &str) -> Result<Option<String>> {
        let name = self.git.branch_ref(branch)?;
        let Some(remote) = &self.elsewhere else {
            return Ok(self.git.commit(&name));
        };
        let listed = self.git.text(&["ls-remote", "--", remote, &name]);
        let listed = listed.map_err(|error| Error::failed(error.cause))?;
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs
            .find(|(_, found)| *found == name)
            .map(|(sha, _)| sha.into()))
    }

    /// Makes sure that the user's repository has the commit. No ref is changed.
    pub fn bring(&self, commit: &str) -> Result<()> {
        match &self.elsewhere {
            _ if self.git.commit(commit).is_some() => Ok(()),
            Some(remote) => {
                self.git
                    .change(&["fetch", "--quiet", "--no-tags", "--", remote, commit])
            }
            None => Err(Error::failed(format!(
                "the repository no longer has the commit {commit}"
            ))),
        }
    }
}

/// Refuses a base that the remote is known to lack. If this machine cannot ask the remote, the first
/// host that needs the commit finds out, and a person is asked.
pub fn check_base(git: &Git, remote: &str, base: &str) -> Result<()> {
    let tip = format!("--negotiation-tip={base}");
    // It lists the commits that both sides have, and changes nothing. No password is asked for.
    let ask = [
        "-c",
        "core.askPass=false",
        "-c",
        "credential.interactive=false",
    ];
    let fetch = ["fetch", "--negotiate-only", &tip, "--", remote];
    match git.text(&[&ask[..], &fetch].concat()) {
        Ok(common) if !common.lines().any(|commit| commit == base) => Err(Error::usage(format!(
            "{remote} lacks the base commit {}, so the cluster's hosts cannot fetch it",
            view::short(base)
        ))
        .hint("push it, as with `git push origin HEAD`, and run this again")),
        _ => Ok(()),
    }
}
