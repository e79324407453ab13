//! Files whose bytes differ between the worktree and a commit: by line ends, an encoding or a filter.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::Worktree;
use crate::{
    git::{self, Files, KNOWN_FILES, path_list},
    names::Sha,
};

const ATTRIBUTES: [&str; 6] = [
    "text",
    "eol",
    "crlf",
    "ident",
    "working-tree-encoding",
    "filter",
];
/// Paths in one command line.
const BATCH: usize = 200;

#[derive(Default)]
pub struct Conversions {
    /// The files that git converts in any way.
    pub converted: BTreeSet<PathBuf>,
    /// The filter that a file's attributes name.
    pub filters: BTreeMap<PathBuf, String>,
    /// The files that a commit holds in another encoding.
    pub recoded: BTreeSet<PathBuf>,
}

impl Worktree<'_> {
    pub(super) async fn conversions(&self, paths: &BTreeSet<PathBuf>) -> Result<Conversions> {
        let mut found = Conversions::default();
        if paths.is_empty() {
            return Ok(found);
        }
        if self.repository.user.normalises_line_ends() {
            found.converted.clone_from(paths);
        }
        let git = self
            .git("check-attr")
            .args(["-z", "--stdin"])
            .args(ATTRIBUTES);
        let listed = git.input(path_list(paths)).run().await?;
        let fields: Vec<_> = listed.split(|byte| *byte == 0).collect();
        for line in fields.chunks_exact(3) {
            let (path, value) = (git::path(line[0]), String::from_utf8_lossy(line[2]));
            if value != "unspecified" && value != "unset" {
                found.converted.insert(path.clone());
                if line[1] == b"filter" {
                    found.filters.insert(path, value.into());
                } else if line[1] == b"working-tree-encoding" {
                    found.recoded.insert(path);
                }
            }
        }
        Ok(found)
    }

    /// Those of `paths` whose files are still what `start` holds, or what a checkout makes of that.
    ///
    /// Git calls such a file changed if converting it back gives another blob: it was committed before
    /// its attributes were set, or its filter encrypts with a new salt each time.
    pub(super) async fn unedited(
        &self,
        paths: impl IntoIterator<Item = &PathBuf>,
        start: &Files,
    ) -> Result<BTreeSet<PathBuf>> {
        let is_plain = |path: &&PathBuf| {
            start.get(*path).is_some_and(|entry| entry.is_file())
                && self.is_file(path)
                && !self.root.join(path).is_symlink()
        };
        let paths: Vec<_> = paths.into_iter().filter(is_plain).collect();
        if paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        let scratch = tempfile::tempdir_in(&self.state)?;
        let (index, fresh) = (scratch.path().join("index"), scratch.path().join("files/"));
        let entries = Vec::from_iter(paths.iter().flat_map(|path| start[*path].at(path)));
        let git = self.git("update-index").env("GIT_INDEX_FILE", &index);
        git.args(["-z", "--index-info"])
            .input(entries)
            .run()
            .await?;
        let git = self
            .filtering_git("checkout-index")
            .env("GIT_INDEX_FILE", &index);
        let written = git.args(["--all", "--prefix"]).arg(&fresh).run().await;
        // A filter that the turn has only now set may fail on the old blob.
        if let Err(error) = written {
            tracing::debug!("{error:#}");
        }
        let mut unedited = BTreeSet::new();
        for batch in paths.chunks(BATCH) {
            let now = self
                .hashes(batch.iter().map(|it| self.root.join(it)))
                .await?;
            let is_written = |path: &&&PathBuf| fresh.join(path).is_file();
            let written = Vec::from_iter(batch.iter().filter(is_written));
            let then = self.hashes(written.iter().map(|it| fresh.join(it))).await?;
            let then: BTreeMap<_, _> = written.into_iter().zip(then).collect();
            for (path, now) in batch.iter().zip(now) {
                if now == start[*path].object || then.get(path) == Some(&now) {
                    unedited.insert((*path).clone());
                }
            }
        }
        Ok(unedited)
    }

    async fn hashes(&self, files: impl Iterator<Item = PathBuf>) -> Result<Vec<Sha>> {
        let git = self
            .repository
            .git("hash-object")
            .args(["--no-filters", "--"]);
        let listed = git.args(files).run().await?;
        let lines = listed
            .split(|byte| *byte == b'\n')
            .filter(|it| !it.is_empty());
        lines.map(|line| Ok(Sha::read(line)?)).collect()
    }

    /// Notes in the worktree's `.git` what each filtered file holds here and in the commit, for the filter
    /// that [`UserSettings::for_worktree`] gives that git in place of the user's.
    ///
    /// [`UserSettings::for_worktree`]: crate::git::UserSettings::for_worktree
    pub(super) async fn note_filtered(&self) -> Result<()> {
        let user = &self.repository.user;
        if !user.filters().any(|name| name != "lfs") {
            return Ok(());
        }
        let tracked = self.tracked().await?.tracked.into_iter();
        let tracked = tracked.filter(|entry| entry.object.is_file() && !entry.unmerged);
        let blobs = Files::from_iter(tracked.map(|entry| (entry.path, entry.object)));
        let filters = self
            .conversions(&blobs.keys().cloned().collect())
            .await?
            .filters;
        let is_noted = |(_, name): &(&PathBuf, &String)| *name != "lfs" && user.has_filter(name);
        let paths = Vec::from_iter(filters.iter().filter(is_noted).map(|(path, _)| path));
        let [clean, smudge] =
            ["clean", "smudge"].map(|it| self.agent_git().join(KNOWN_FILES).join(it));
        fs::create_dir_all(&clean).and_then(|()| fs::create_dir_all(&smudge))?;
        for batch in paths.chunks(BATCH) {
            let hashes = self
                .hashes(batch.iter().map(|it| self.root.join(it)))
                .await?;
            for (path, hash) in batch.iter().zip(hashes) {
                let blob = &blobs[*path].object;
                if *blob != hash {
                    let stored = self
                        .repository
                        .git("cat-file")
                        .args(["blob", blob.as_str()]);
                    fs::write(clean.join(hash.as_str()), stored.run().await?)?;
                    fs::copy(self.root.join(path), smudge.join(blob.as_str()))?;
                }
            }
        }
        Ok(())
    }

    /// Adds files to the index through the user's filters.
    ///
    /// A filter may read a key or a script by a relative path, and the file that it is given by its name.
    /// So it runs among links: to these files in the worktree, and to the checkout for all else.
    pub(super) async fn add_filtered(&self, paths: &BTreeSet<PathBuf>) -> Result<()> {
        let (user, place) = (&self.repository.user, tempfile::tempdir_in(&self.state)?);
        let on_the_way: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors()).collect();
        symlink(&user.git_dir, place.path().join(".git"))?;
        for path in &on_the_way {
            if paths.contains(*path) {
                symlink(self.root.join(path), place.path().join(path))?;
                continue;
            }
            fs::create_dir_all(place.path().join(path))?;
            for entry in fs::read_dir(user.checkout.join(path)).into_iter().flatten() {
                let other = path.join(entry?.file_name());
                if other != Path::new(".git") && !on_the_way.contains(other.as_path()) {
                    symlink(user.checkout.join(&other), place.path().join(other))?;
                }
            }
        }
        let git = user.with_filters(self.git("update-index"), place.path());
        let git = git.args(["--add", "--replace", "-z", "--stdin"]);
        git.input(path_list(paths)).run().await.map(drop)
    }
}
