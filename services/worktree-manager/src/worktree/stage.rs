//! Bringing the manager's index up to date with the files that are work.

use std::{
    collections::BTreeSet,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use subcrew_analysis::leftovers::is_encrypting;
use subcrew_proto::{self as pb, UnsavedCause};

use super::{Origin, Scope, Secrets, Worktree, listing::Listing, search::Findings};
use crate::{
    git::{self, Files, Object, fields, path_list},
    names::Sha,
};

/// How many ignored files, and how many secrets, are named.
pub(super) const MOST_NAMED: usize = 100;

pub struct Staged {
    pub tree: Sha,
    /// The files that git would have taken, and that stay out.
    pub left_out: BTreeSet<PathBuf>,
    pub unsaved: Vec<pb::Unsaved>,
    /// The files that stay out for their secrets. They are in neither list above.
    pub leaks: Findings,
}

impl Worktree<'_> {
    /// The index holds the agent's last commit, or what the worktree was made from.
    pub(super) async fn stage(
        &self,
        origin: &Origin,
        scope: &Scope,
        secrets: &Secrets,
    ) -> Result<Staged> {
        // Without the refresh, the next reset would write the agent's committed files again.
        let refresh = ["-q", "--unmerged", "--ignore-submodules", "--refresh"];
        let refresh = self.git("update-index").args(refresh).run();
        let start = self.repository.files(origin.tree());
        let (listing, refreshed, (added, forced), start) =
            tokio::join!(self.survey(), refresh, self.agent_index(), start);
        let (listing, start) = (self.settle(refreshed.and(listing)?, origin).await?, start?);
        let leftovers = self.leftovers(start.keys(), scope).await?;

        let forced = BTreeSet::from_iter(forced.into_iter().filter(|path| self.is_file(path)));
        let differing = (listing.tracked.iter())
            .filter(|it| it.gitlink().is_none() && start.get(&it.path) != Some(&it.object));
        let committed = BTreeSet::from_iter(differing.map(|entry| entry.path.clone()));
        let unmerged = listing.tracked.iter().filter(|entry| entry.unmerged);
        let mut paths: BTreeSet<_> = (listing.changed.iter().chain(&listing.new))
            .chain(unmerged.map(|entry| &entry.path))
            .chain(forced.iter().chain(&committed))
            .filter(|path| !origin.is_private(path))
            .cloned()
            .collect();
        let is_debris = |path: &PathBuf| {
            leftovers.is_debris(path, added.contains(path)) && !forced.contains(path)
        };
        let mut left_out: BTreeSet<_> = paths.extract_if(.., is_debris).collect();
        let mut unsaved = self.unseen(&leftovers.written, &listing, &paths, origin, scope);

        // An agent may commit a file as its attributes now have it, if that is its task.
        let sets_attributes = paths.iter().any(|path| path.ends_with(".gitattributes"));
        let is_meant = |path: &PathBuf| {
            let is_declared = || scope.declared().covers(&path.to_string_lossy());
            committed.contains(path) && (sets_attributes || is_declared())
        };
        let conversions = self.conversions(&paths).await?;
        let converted = conversions.converted.iter().filter(|path| !is_meant(path));
        let unedited = self.unedited(converted, &start).await?;
        paths.retain(|path| !unedited.contains(path));

        let mut filtered = BTreeSet::new();
        for (path, filter) in &conversions.filters {
            if !self.needs_filter(filter) || !self.is_file(path) || !paths.remove(path) {
                continue;
            } else if self.repository.user.has_filter(filter) {
                filtered.insert((path.clone(), filter == "lfs"));
            } else {
                unsaved.push(named(path, UnsavedCause::NoFilter));
                left_out.insert(path.clone());
            }
        }
        if !scope.may_be_large {
            // Git LFS is made for huge files.
            let others = filtered.iter().filter(|(_, is_lfs)| !is_lfs);
            let files = paths.iter().chain(others.map(|(path, _)| path));
            for bulk in self
                .too_large(files.filter(|it| self.is_file(it)), &start)
                .await?
            {
                left_out.extend(bulk.paths.into_iter().cloned());
                unsaved.push(bulk.unsaved);
            }
        }
        paths.retain(|path| !left_out.contains(path));
        let filtered = filtered.into_iter().map(|(path, _)| path);
        let mut filtered: BTreeSet<_> = filtered.filter(|path| !left_out.contains(path)).collect();

        // Before any filter runs, because Git LFS puts what it is given into the user's repository.
        let submodules = listing.tracked.iter().filter(|it| it.gitlink().is_some());
        let submodules = submodules.map(|it| &it.path);
        let present = paths.iter().chain(&filtered).filter(|it| self.is_file(it));
        let present =
            Vec::from_iter(present.chain(submodules.filter(|it| !start.contains_key(*it))));
        let mut leaks = (self.secrets_in_files(present, &conversions, secrets)).await?;
        let withheld = leaks.files();
        paths.retain(|path| !withheld.contains(path));
        filtered.retain(|path| !withheld.contains(path));

        // An entry that the agent's git made of a filtered file would pass for up to date.
        let restored = left_out.iter().chain(&unedited).chain(&filtered);
        let restored = restored.chain(&withheld);
        self.restore(restored, &start, &unedited, origin).await?;
        if !paths.is_empty() {
            let update = ["--add", "--remove", "--replace", "-z", "--stdin"];
            let git = self.git("update-index").args(update);
            git.input(path_list(&paths)).run().await?;
        }
        if !filtered.is_empty() {
            self.add_filtered(&filtered).await?;
        }
        // A filter that should encrypt may fail, and another encoding may hide a secret on disk.
        let altered = filtered
            .iter()
            .chain(conversions.recoded.intersection(&paths));
        let found = (self.secrets_in_index(altered.collect(), secrets)).await?;
        (self.restore(found.files().iter(), &start, &unedited, origin)).await?;
        leaks.extend(found);
        if paths.iter().any(|path| path.ends_with(".gitignore")) && !added.is_empty() {
            self.untrack_ignored(&added).await?;
        }
        Ok(Staged {
            tree: self.git("write-tree").sha().await?,
            left_out,
            unsaved,
            leaks,
        })
    }

    /// Follows the agent's `git rm --cached`: of the ignored files, only those that it has `added` stay.
    async fn untrack_ignored(&self, added: &BTreeSet<PathBuf>) -> Result<()> {
        let git = self.git("ls-files").args(["-z", "--cached", "--ignored"]);
        let ignored = git.arg("--exclude-standard").run().await?;
        let removed = fields(&ignored)
            .map(git::path)
            .filter(|it| !added.contains(it));
        let git = self
            .git("update-index")
            .args(["--force-remove", "-z", "--stdin"]);
        git.input(path_list(&Vec::from_iter(removed)))
            .run()
            .await
            .map(drop)
    }

    /// Whether a file with this filter must not be committed as it is. Git passes over a filter that it
    /// does not know.
    pub(super) fn needs_filter(&self, filter: &str) -> bool {
        self.repository.user.has_filter(filter) || is_encrypting(filter)
    }

    /// Puts these paths in the index back to what `start` has. An `unedited` file keeps its new mode.
    async fn restore(
        &self,
        paths: impl Iterator<Item = &PathBuf>,
        start: &Files,
        unedited: &BTreeSet<PathBuf>,
        origin: &Origin,
    ) -> Result<()> {
        let nothing = Object {
            mode: 0,
            object: origin.commit.clone(),
        };
        let mut entries = Vec::new();
        for path in paths {
            let mut entry = start.get(path).unwrap_or(&nothing).clone();
            if unedited.contains(path) {
                entry.mode = match self.root.join(path).metadata()?.mode() & 0o100 {
                    0 => Object::FILE,
                    _ => Object::PROGRAM,
                };
            }
            entries.extend([nothing.at(path), entry.at(path)].concat());
        }
        if entries.is_empty() {
            return Ok(());
        }
        self.set_entries(entries).await
    }

    /// Those of the `written` files that git does not see, and that may be work.
    fn unseen(
        &self,
        written: &[PathBuf],
        listing: &Listing,
        staged: &BTreeSet<PathBuf>,
        origin: &Origin,
        scope: &Scope,
    ) -> Vec<pb::Unsaved> {
        let paths = |is_submodule| {
            let entries = listing.tracked.iter();
            let entries = entries.filter(|entry| entry.gitlink().is_some() == is_submodule);
            BTreeSet::from_iter(entries.map(|entry| entry.path.as_path()))
        };
        let (tracked, submodules, declared) = (paths(false), paths(true), scope.declared());
        let mut unseen: Vec<_> = (written.iter())
            .filter(|path| !tracked.contains(path.as_path()) && !staged.contains(*path))
            .filter(|path| declared.may_be_work(&path.to_string_lossy()))
            .collect();
        unseen.sort_by_cached_key(|path| (!declared.covers(&path.to_string_lossy()), *path));
        let cause = |path: &Path| match path.ancestors().any(|it| submodules.contains(it)) {
            true => UnsavedCause::Submodule,
            false if origin.is_private(path) => UnsavedCause::Copied,
            false => UnsavedCause::Ignored,
        };
        let first = unseen.into_iter().take(MOST_NAMED);
        first.map(|path| named(path, cause(path))).collect()
    }
}

fn named(path: &Path, cause: UnsavedCause) -> pb::Unsaved {
    pb::Unsaved {
        path: path.to_string_lossy().into(),
        cause: cause.into(),
        ..Default::default()
    }
}
