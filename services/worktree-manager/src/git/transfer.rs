//! Moving commits between the clone and the project's remote.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    path::Path,
};

use anyhow::Result;

use super::{Repository, Update};
use crate::{disk, names::Sha};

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

    pub async fn remote_ref(&self, name: &str) -> Result<Option<Sha>> {
        Ok(self.remote_refs(&[name.into()]).await?.remove(name))
    }

    /// Changes refs of the remote. Those that are set are transit refs of one node.
    pub async fn push(&self, updates: &[(String, Update<'_>)]) -> Result<()> {
        let git_dir = self.remote.path();
        for (name, _) in updates {
            if let Some(git_dir) = git_dir {
                disk::clear_stale_lock(&git_dir.join(format!("{name}.lock"))).await?;
            }
        }
        let (mut hidden, mut negotiate, mut work) = (Vec::new(), true, None);
        if let [(name, Update::Set(commit)), ..] = updates
            && let Some((node, _)) = name.rsplit_once('/')
        {
            // Every task of every run adds transit refs, and a push must not slow down with them.
            hidden = vec!["refs/subcrew".into(), format!("!{node}")];
            // The node's earlier work tells git enough of what the remote has.
            negotiate = !git_dir.is_some_and(|it| it.join(node).is_dir());
            work = Some(commit);
        }
        (self.remote.push(&self.dir, updates, &hidden, negotiate)).await?;
        // Git flushes a ref's file, but not the folder into which it then moves that.
        let folders = updates
            .iter()
            .flat_map(|(name, _)| Path::new(name).parent());
        for folder in BTreeSet::from_iter(folders) {
            if let Some(Ok(folder)) = git_dir.map(|it| File::open(it.join(folder))) {
                folder.sync_all()?;
            }
        }
        work.map_or(Ok(()), |commit| self.note_whole(commit))
    }
}
