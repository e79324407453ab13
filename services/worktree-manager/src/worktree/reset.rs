//! Making a worktree hold one commit and nothing else.

use std::fs;

use anyhow::{Context, Result};
use subcrew_proto as pb;

use super::{Origin, Worktree, listing::Listing};
use crate::{assignment::Holder, disk, fault::is_disk_full, names::Sha};

impl Worktree<'_> {
    /// Leaves the files of `commit`, the caches, the copied files and a new `.git`, and begins to
    /// merge `merging`. Whatever else was here is lost. Unchanged files keep their times.
    pub async fn reset(
        &self,
        commit: &Sha,
        merging: Option<&Sha>,
        holder: &Holder,
        workspace: &pb::Workspace,
    ) -> Result<Origin> {
        self.unlock_index().await?;
        let mut listing = match self.check_out(commit, &workspace.cache).await {
            // The last user may have left what git cannot undo, such as a read-only folder.
            Err(error) if !is_disk_full(&error) => {
                tracing::warn!("making {} anew: {error:#}", self.root.display());
                disk::remove(&self.root).await?;
                self.check_out(commit, &workspace.cache).await?
            }
            listing => listing?,
        };
        self.create_agent_git(commit, holder)
            .context("cannot create the worktree's git directory")?;
        let is_bare = !listing.has_untracked() && merging.is_none();
        let mut conflicts = Vec::new();
        if let Some(base) = merging {
            self.begin_merge(base).await?;
            listing = self.tracked().await?;
            let unmerged = listing.tracked.iter().filter(|entry| entry.unmerged);
            conflicts.extend(unmerged.map(|entry| entry.path.to_string_lossy().into_owned()));
            conflicts.dedup();
        }
        self.fill_submodules(&listing, workspace).await?;
        Ok(Origin {
            commit: commit.clone(),
            merging: merging.cloned(),
            conflicts,
            private: self.copy_in(listing, workspace).await?,
            prepared: None,
            is_bare,
        })
    }

    async fn check_out(&self, commit: &Sha, cache: &[String]) -> Result<Listing> {
        if !self.exists() {
            disk::remove(&self.root).await?;
            disk::remove(&self.index()).await?;
            fs::create_dir_all(&self.root)?;
        }
        disk::remove(&self.root.join(".git")).await?;
        let read = self.git("read-tree").args(["--reset", "-u"]);
        read.arg(commit.as_str()).run().await?;
        let listing = Listing::read(self.git("ls-files").args(["--others", "--directory"])).await?;
        if listing.has_untracked() {
            let kept = cache.iter().map(|pattern| format!("--exclude={pattern}"));
            self.git("clean").arg("-ffdxq").args(kept).run().await?;
        }

        // Git never sees a `.git`, so it leaves one that lies beside tracked files.
        for folder in listing.folders() {
            disk::remove(&self.root.join(folder).join(".git")).await?;
        }
        Ok(listing)
    }
}
