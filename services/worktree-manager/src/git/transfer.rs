//! Moving commits between the clone and the project's remote.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use anyhow::Result;

use super::{Repository, Update};
use crate::{
    disk,
    names::{Id, Sha},
};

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
        self.remote.fetch(&self.dir, refspecs).await
    }

    /// The remote's refs that match `patterns`.
    pub async fn remote_refs(&self, patterns: &[String]) -> Result<BTreeMap<String, Sha>> {
        self.remote.refs(&self.dir, patterns).await
    }

    /// Changes refs that belong to `run`. Those that are set are transit refs of one node.
    pub async fn push(&self, run: &Id, updates: &[(String, Update<'_>)]) -> Result<()> {
        if let Some(git_dir) = self.remote.path() {
            for (name, _) in updates {
                disk::clear_stale_lock(&git_dir.join(format!("{name}.lock"))).await?;
            }
        }
        let (mut hidden, mut work) = (Vec::new(), None);
        // Every task of every run adds transit refs, and a push must not slow down with them.
        if let [(name, Update::Set(commit)), ..] = updates
            && let Some((node, _)) = name.rsplit_once('/')
        {
            (hidden, work) = (
                vec!["refs/subcrew".into(), format!("!{node}")],
                Some(commit),
            );
        }
        let negotiate = !self.has_branch_of(run);
        (self.remote.push(&self.dir, updates, &hidden, negotiate)).await?;
        work.map_or(Ok(()), |commit| self.note_whole(commit))
    }

    /// Whether the remote is known to have the run's branch at a commit that the clone has too.
    fn has_branch_of(&self, run: &Id) -> bool {
        let branch = format!("refs/heads/subcrew/{run}");
        let tip = self
            .remote
            .path()
            .and_then(|it| fs::read(it.join(branch)).ok());
        tip.is_some_and(|tip| Sha::read(&tip).is_ok_and(|tip| self.has(&tip)))
    }
}
