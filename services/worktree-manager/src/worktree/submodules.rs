//! Submodules' files, taken from the repositories in the user's checkout. They are there to be read
//! and built: they have no `.git`, and changes to them are not saved.

use std::{fs, path::Path};

use anyhow::Result;
use subcrew_proto as pb;

use super::{Worktree, listing::Listing};
use crate::{disk, fault::is_disk_full, git::Git, names::Sha};

impl Worktree<'_> {
    pub(super) async fn fill_submodules(
        &self,
        listing: &Listing,
        workspace: &pb::Workspace,
    ) -> Result<()> {
        let links = |listing: &Listing, under: &Path| -> Vec<_> {
            let entries = listing.tracked.iter();
            let links = entries.filter_map(|e| Some((under.join(&e.path), e.gitlink()?.clone())));
            links.collect()
        };
        let mut pending = links(listing, Path::new(""));
        while let Some((path, commit)) = pending.pop() {
            let folder = self.root.join(&path);
            let is_folder = folder.symlink_metadata().is_ok_and(|found| found.is_dir());
            if !is_folder || disk::is_obstructed(&self.root, &path) {
                continue;
            }
            let source = Path::new(&workspace.checkout).join(&path).join(".git");
            if source.is_absolute() && source.exists() {
                match self.fill(&source, &folder, &commit, &workspace.cache).await {
                    Ok(inner) => {
                        pending.extend(links(&inner, &path));
                        continue;
                    }
                    Err(error) if is_disk_full(&error) => return Err(error),
                    Err(error) => tracing::warn!("{} stays empty: {error:#}", path.display()),
                }
            }
            disk::remove(&folder).await?;
            fs::create_dir(&folder)?;
        }
        Ok(())
    }

    async fn fill(
        &self,
        source: &Path,
        folder: &Path,
        commit: &Sha,
        cache: &[String],
    ) -> Result<Listing> {
        let name = subcrew_bus::blob_name(folder.as_os_str().as_encoded_bytes());
        let index = self.state.join(format!("index-{name}"));
        disk::clear_stale_lock(&index.with_extension("lock")).await?;
        disk::remove(&folder.join(".git")).await?;
        let git = |verb| {
            let git = Git::new(source, verb).on_files(folder, &index);
            // A split index would be written into the user's repository.
            git.setting("core.splitIndex=false")
                .setting("core.sparseCheckout=false")
        };
        // First, or git would look for files through a link in their folder's place.
        let kept = cache.iter().map(|pattern| format!("--exclude={pattern}"));
        git("clean").arg("-ffdxq").args(kept).run().await?;
        let read = git("read-tree").args(["--reset", "-u", commit.as_str()]);
        read.run().await?;
        Listing::read(git("ls-files")).await
    }
}
