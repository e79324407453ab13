//! Making a worktree hold one commit and nothing else.

use std::{fs, path::PathBuf, sync::LazyLock, thread};

use anyhow::{Context, Result};
use tokio::sync::Semaphore;

use super::{Origin, Worktree, listing::Listing};
use crate::{assignment::Assignment, disk, fault::is_disk_full, git::Merge, names::Sha};

/// More than one for each core would finish no sooner, and the first agents would start later.
static FIRST_CHECKOUTS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(thread::available_parallelism().map_or(1, usize::from)));

impl Worktree<'_> {
    /// Leaves the files of `commit`, the caches, the copied files and a new `.git`, and begins to
    /// merge `merging`. Whatever else was here is lost. Unchanged files keep their times.
    pub async fn reset(
        &self,
        commit: &Sha,
        merging: Option<&Sha>,
        job: &Assignment,
    ) -> Result<Origin> {
        let merge = match merging {
            Some(base) => Some(self.repository.merge(commit, base).await?),
            None => None,
        };
        let tree = merge.as_ref().map_or(commit, |merge| &merge.tree);
        self.forget_withheld().await?;
        let listing = self.check_out(tree, &job.workspace.cache).await?;
        self.complete(listing, commit, merging.zip(merge), job)
            .await
    }

    /// The rest of a reset, once the files that `listing` names are checked out.
    pub(super) async fn complete(
        &self,
        mut listing: Listing,
        commit: &Sha,
        merge: Option<(&Sha, Merge)>,
        job: &Assignment,
    ) -> Result<Origin> {
        let (merging, merge) = merge.unzip();
        let project_refs = self.repository.project_refs(&job.holder.run).await?;
        if let Some(Merge { sides, .. }) = &merge {
            self.set_entries(sides.clone()).await?;
        }
        self.create_agent_git(commit, &job.holder, &project_refs)
            .context("cannot create the worktree's git directory")?;
        merging.map_or(Ok(()), |base| self.note_merge(base))?;
        self.note_filtered().await?;
        let is_left = |path: &PathBuf| self.found(path).is_some();
        listing.new.retain(is_left);
        listing.nested.retain(is_left);
        let is_bare = !listing.has_untracked() && merging.is_none();
        self.fill_submodules(&listing, &job.workspace).await?;
        Ok(Origin {
            commit: commit.clone(),
            merging: merging.cloned(),
            merged: merge.as_ref().map(|merge| merge.tree.clone()),
            conflicts: merge.map(|merge| merge.conflicts).unwrap_or_default(),
            private: self.copy_in(listing, &job.workspace).await?,
            prepared: None,
            is_bare,
        })
    }

    /// Leaves the files of a commit or a tree, the caches, and no `.git`.
    pub(super) async fn check_out(&self, tree: &Sha, cache: &[String]) -> Result<Listing> {
        self.unlock_index().await?;
        match self.try_check_out(tree, cache).await {
            // The last user may have left what git cannot undo, such as a read-only folder.
            Err(error) if !is_disk_full(&error) => {
                tracing::warn!("making {} anew: {error:#}", self.root.display());
                disk::remove(&self.root).await?;
                self.try_check_out(tree, cache).await
            }
            listing => listing,
        }
    }

    async fn try_check_out(&self, commit: &Sha, cache: &[String]) -> Result<Listing> {
        let mut _permit = None;
        if !self.exists() {
            _permit = Some(FIRST_CHECKOUTS.acquire().await?);
            disk::remove(&self.root).await?;
            disk::remove(&self.index()).await?;
            fs::create_dir_all(&self.root)?;
        }
        let read = || {
            self.filtering_git("read-tree")
                .args(["--reset", "-u", commit.as_str()])
                .run()
        };
        let agent_git = self.agent_git();
        let (was_read, removed) = tokio::join!(read(), disk::remove(&agent_git));
        was_read.and(removed)?;
        let (listing, was_linked) = self.clean(cache).await?;
        if was_linked {
            read().await?;
        }
        Ok(listing)
    }

    /// Removes what is neither tracked nor a cache. Also says whether a link stood in a tracked folder's place.
    pub(super) async fn clean(&self, cache: &[String]) -> Result<(Listing, bool)> {
        let listing = Listing::read(self.git("ls-files").args(["--others", "--directory"])).await?;
        // In order, so that no link is followed.
        let folders = listing
            .folders()
            .into_iter()
            .filter(|it| it.parent().is_some());
        let mut was_linked = false;
        for folder in folders.map(|folder| self.root.join(folder)) {
            // Git takes files for unchanged that were moved away, with a link in their folder's place.
            if folder.is_symlink() {
                fs::remove_file(&folder)?;
                was_linked = true;
            }
            // Git never sees a `.git`, so it leaves one that lies beside tracked files.
            disk::remove(&folder.join(".git")).await?;
        }
        if listing.has_untracked() {
            let kept = cache.iter().map(|pattern| format!("--exclude={pattern}"));
            self.git("clean").arg("-ffdxq").args(kept).run().await?;
        }
        Ok((listing, was_linked))
    }
}
