//! Turning what a worktree holds into a commit, without changing the worktree.

use std::{
    collections::BTreeSet,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{Origin, Worktree, agent_git, listing::Listing};
use crate::{disk, fault::is_disk_full, git::Author, names::Sha};

const MESSAGE: &str = "Commit what the implementer left uncommitted";
/// How deep repositories may lie within each other.
const MAX_NESTING: usize = 32;
/// Git looks into a nested repository only if the index has a file there. This stands in for one.
const PLACEHOLDER: &str = ".subcrew-placeholder";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub commit: Sha,
    pub tree: Sha,
    /// The agent's last commit, and the base if that was still being merged.
    pub built_on: Vec<Sha>,
    /// The agent's other branches and its stash, where `commit` does not hold them.
    pub aside: Vec<Sha>,
    /// The agent's `.git` is fit for another turn.
    pub intact: bool,
}

impl Worktree<'_> {
    /// If nothing has changed since the `earlier` snapshot, the commit is the same.
    pub async fn snapshot(
        &self,
        origin: &Origin,
        author: &Author,
        earlier: Option<&Snapshot>,
    ) -> Result<Snapshot> {
        if !self.exists() {
            if let Some(earlier) = earlier {
                return Ok(Snapshot {
                    intact: false,
                    ..earlier.clone()
                });
            }
            return Ok(Snapshot {
                commit: origin.commit.clone(),
                tree: self.repository.tree_of(&origin.commit).await?,
                built_on: Vec::new(),
                aside: Vec::new(),
                intact: false,
            });
        }
        self.unlock_index().await?;
        match self.try_snapshot(origin, author, earlier).await {
            Err(error) if !is_disk_full(&error) => {
                self.mend(origin).await?;
                self.try_snapshot(origin, author, earlier).await
            }
            snapshot => snapshot,
        }
    }

    /// Notes what `setup` has changed, so that it cannot pass for a turn's work.
    pub async fn note_prepared(&self, origin: &mut Origin) -> Result<()> {
        if origin.merging.is_none() {
            origin.prepared = Some(self.write_tree(origin).await?);
        }
        Ok(())
    }

    /// Whether any file that is not ignored differs from the origin, or something was committed.
    pub async fn has_changed(&self, origin: &Origin) -> Result<bool> {
        if self.agent_refs().head.as_ref() != Some(&origin.commit) {
            return Ok(true);
        }
        if self.untouched(&origin.commit).await.is_some() {
            return Ok(false);
        }
        let found = match self.survey().await {
            Ok(found) => found,
            Err(_) => {
                self.mend(origin).await?;
                self.survey().await?
            }
        };
        let mut differing = [found.changed, found.new, found.nested]
            .into_iter()
            .flatten();
        Ok(differing.any(|path| !origin.is_private(&path)))
    }

    /// Undoes what keeps git from reading: an agent's `chmod`, or an index torn by a power cut.
    async fn mend(&self, origin: &Origin) -> Result<()> {
        disk::make_accessible(&self.root).await?;
        if self.tracked().await.is_err() {
            disk::remove(&self.index()).await?;
            self.git("read-tree")
                .arg(origin.commit.as_str())
                .run()
                .await?;
        }
        Ok(())
    }

    async fn try_snapshot(
        &self,
        origin: &Origin,
        author: &Author,
        earlier: Option<&Snapshot>,
    ) -> Result<Snapshot> {
        let refs = self.agent_refs();
        let known: Vec<_> = origin.merging.iter().chain([&origin.commit]).collect();
        let mut built_on = vec![origin.commit.clone()];
        // With its `.git` gone, nothing says that the agent gave the merge up.
        let mut merging = refs.head.is_none() || refs.merging == origin.merging;
        let mut intact = refs.head.is_some();
        if let Some(head) = refs.head.as_ref().filter(|head| **head != origin.commit) {
            if self.import(head, &known).await? {
                let read = self.git("read-tree").args(["--reset", head.as_str()]);
                read.run().await?;
                if !self.leaks(head, &known, origin).await? {
                    built_on[0] = head.clone();
                } else if let Some(base) = &origin.merging {
                    // Its commits are dropped, and their files go into one new commit.
                    merging |= self.repository.is_ancestor(base, head).await?;
                }
            } else {
                (merging, intact) = (true, false);
            }
        }
        built_on.extend(
            origin
                .merging
                .clone()
                .filter(|base| merging && *base != built_on[0]),
        );

        let (tree, committed) = tokio::join!(
            self.write_tree(origin),
            self.repository.tree_of(&built_on[0])
        );
        let (mut tree, committed) = (tree?, committed?);
        if origin.prepared.as_ref() == Some(&tree) && built_on[0] == origin.commit {
            tree = committed.clone();
        }
        let commit = match earlier {
            _ if tree == committed && built_on.len() == 1 => built_on[0].clone(),
            Some(same) if same.tree == tree && same.built_on == built_on => same.commit.clone(),
            _ => {
                self.repository
                    .commit(&tree, &built_on, MESSAGE, author)
                    .await?
            }
        };

        let mut aside = Vec::new();
        for tip in refs.tips {
            if !known.contains(&&tip)
                && refs.head.as_ref() != Some(&tip)
                && self.import(&tip, &known).await?
                && !self.repository.is_ancestor(&tip, &commit).await?
                && !self.leaks(&tip, &known, origin).await?
            {
                aside.push(tip);
            }
        }
        Ok(Snapshot {
            commit,
            tree,
            built_on,
            aside,
            intact,
        })
    }

    /// Whether any of the agent's commits up to `tip` has a copied file.
    async fn leaks(&self, tip: &Sha, known: &[&Sha], origin: &Origin) -> Result<bool> {
        if origin.private.is_empty() {
            return Ok(false);
        }
        let git = self.repository.git("rev-list");
        let git = git.args(["--max-count=1", "--full-history", tip.as_str()]);
        let git = git.args(known.iter().map(|commit| format!("^{commit}")));
        Ok(!git.arg("--").args(&origin.private).run().await?.is_empty())
    }

    /// Brings the manager's index up to date with the files.
    async fn write_tree(&self, origin: &Origin) -> Result<Sha> {
        // Without the refresh, the next reset would write the agent's committed files again.
        let refresh = ["-q", "--unmerged", "--ignore-submodules", "--refresh"];
        let refresh = self.git("update-index").args(refresh).run();
        let (listing, refreshed, forced) =
            tokio::join!(self.survey(), refresh, self.added_by_force());
        let listing = self.settle(refreshed.and(listing)?, origin).await?;
        let unmerged = listing.tracked.into_iter().filter(|entry| entry.unmerged);
        let forced = forced.into_iter().filter(|path| self.is_file(path));
        let paths: BTreeSet<PathBuf> = (listing.changed.into_iter())
            .chain(listing.new)
            .chain(unmerged.map(|entry| entry.path))
            .chain(forced)
            .filter(|path| !origin.is_private(path))
            .collect();
        let paths: Vec<u8> = paths.iter().flat_map(|path| field("", path)).collect();
        if !paths.is_empty() {
            let update = ["--add", "--remove", "--replace", "-z", "--stdin"];
            self.git("update-index")
                .args(update)
                .input(paths)
                .run()
                .await?;
        }
        self.git("write-tree").sha().await
    }

    /// Goes from a survey to one in which all that differs is a plain file, or gone.
    async fn settle(&self, mut listing: Listing, origin: &Origin) -> Result<Listing> {
        for _ in 0..MAX_NESTING {
            let corrections = self.corrections(&listing, origin);
            if corrections.is_empty() {
                return Ok(listing);
            }
            let git = self.git("update-index").args(["-z", "--index-info"]);
            git.input(corrections).run().await?;
            listing = self.survey().await?;
        }
        bail!("the worktree has repositories nested more than {MAX_NESTING} deep")
    }

    /// Input for `update-index --index-info`, about the entries that git cannot update from a file.
    fn corrections(&self, listing: &Listing, origin: &Origin) -> Vec<u8> {
        // Any object will do where the entry is not to stay.
        let any = &origin.commit;
        let removal = |path: &Path| field(&format!("0 {any}\t"), path);
        let mut corrections = Vec::new();
        for entry in &listing.tracked {
            let path = &entry.path;
            if origin.is_private(path) || entry.gitlink.is_some() && self.is_stray_repository(path)
            {
                corrections.extend(removal(path));
            } else if let (Some(commit), true) = (&entry.gitlink, entry.unmerged) {
                // The stages come in order, so the base's side wins.
                corrections.extend(removal(path));
                corrections.extend(field(&format!("160000 {commit}\t"), path));
            }
        }
        for path in &listing.changed {
            let exists = self.root.join(path).symlink_metadata().is_ok();
            if disk::is_obstructed(&self.root, path) || exists && !self.is_file(path) {
                corrections.extend(removal(path));
            }
        }
        for folder in listing
            .nested
            .iter()
            .filter(|path| !origin.is_private(path))
        {
            corrections.extend(field(&format!("100644 {any}\t"), &folder.join(PLACEHOLDER)));
        }
        corrections
    }

    /// A repository that the agent committed as if it were a submodule. Its files are wanted.
    fn is_stray_repository(&self, path: &Path) -> bool {
        let declared = agent_git::read(&self.root.join(".gitmodules")).unwrap_or_default();
        let mut values = declared.lines().filter_map(|line| line.split_once('='));
        self.root.join(path).join(".git").exists()
            && !values.any(|(_, value)| Path::new(value.trim().trim_matches('"')) == path)
    }

    fn is_file(&self, path: &Path) -> bool {
        let found = self.root.join(path).symlink_metadata();
        found.is_ok_and(|found| found.is_file() || found.is_symlink())
            && !disk::is_obstructed(&self.root, path)
    }
}

fn field(prefix: &str, path: &Path) -> Vec<u8> {
    [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
}
