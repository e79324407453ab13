//! The project's remote, as seen from the user's repository. In local mode the two are one.

use subcrew_git::UserGit;

use crate::{
    error::{Error, Result, failed},
    project::{Repository, without_credentials},
    session::Session,
};

pub struct Remote {
    git: UserGit,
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

    /// What to call it in a fetch or a push, if it is another repository.
    pub fn name(&self) -> Option<&str> {
        self.elsewhere.as_deref()
    }

    /// Where a branch is, if it exists.
    pub fn tip(&self, branch: &str) -> Result<Option<String>> {
        let name = self.git.branch_ref(branch)?;
        let Some(remote) = &self.elsewhere else {
            return Ok(self.git.commit(&name));
        };
        let listed = self.git.text(&["ls-remote", "--", remote, &name]);
        let listed = listed.map_err(Error::failed)?;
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
                Ok(self
                    .git
                    .change(&["fetch", "--quiet", "--no-tags", "--", remote, commit])?)
            }
            None => Err(failed!("the repository no longer has the commit {commit}")),
        }
    }
}
