//! What lies in a worktree before the turn is not the agent's work, even if the project does not
//! ignore it: copied files, caches, and what `setup` made.
//!
//! The cache patterns themselves are not excluded, or a new `src/target/` would be lost unseen.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use subcrew_analysis::leftovers::{DEBRIS, FIXTURE_FOLDERS, REPORTS};
use subcrew_proto as pb;

use super::{Origin, Worktree};
use crate::{
    disk,
    git::{self, Git, fields},
};

impl Worktree<'_> {
    /// It is written just before a turn begins.
    pub(super) fn excludes(&self) -> PathBuf {
        self.state.join("excludes")
    }

    /// Has an `ls-files` take as ignored what the project ignores, and what was present.
    pub(super) fn with_excludes(&self, git: Git) -> Git {
        let git = git.arg("--exclude-standard");
        match self.excludes().exists() {
            true => git.arg("--exclude-from").arg(self.excludes()),
            false => git,
        }
    }

    /// Has the manager's git and the agent's ignore the untracked files that are here now, debris, and
    /// what the user's own git ignores. `is_set_up`: a command has run here since the reset.
    pub async fn exclude_present(
        &self,
        origin: &Origin,
        workspace: &pb::Workspace,
        is_set_up: bool,
    ) -> Result<()> {
        let cache = &workspace.cache;
        let git = self.git("ls-files");
        let present = git.args(["-z", "--others", "--exclude-standard"]);
        let present = match origin.is_bare && !is_set_up {
            true => Vec::new(),
            false => present.run().await?,
        };
        let mut paths = BTreeSet::new();
        if !present.is_empty() {
            let tracked = self.tracked().await?;
            let tracked = tracked.folders();
            paths.extend(fields(&present).map(|file| widen(&git::path(file), cache, &tracked)));
        }
        paths.extend(origin.private.iter().cloned());
        let fixtures = FIXTURE_FOLDERS
            .iter()
            .map(|it| format!("!**/{it}/**/node_modules/"));
        let lines = (DEBRIS.iter().chain(REPORTS).map(ToString::to_string))
            .chain(fixtures)
            .chain(workspace.ignored.iter().cloned());
        let mut patterns = (Vec::from_iter(lines).join("\n") + "\n").into_bytes();
        patterns.extend(paths.iter().flat_map(|path| pattern(path)));
        fs::write(self.excludes(), &patterns)?;

        // `setup` has had its hands on the `.git`.
        let theirs = Path::new(".git/info/exclude");
        if !disk::is_obstructed(&self.root, theirs) && self.root.join(".git/info").exists() {
            disk::remove(&self.root.join(theirs)).await?;
            fs::write(self.root.join(theirs), patterns)?;
        }
        Ok(())
    }
}

/// The cache folder that `file` lies in, since a build will add to it; otherwise the file.
fn widen(file: &Path, cache: &[String], tracked: &BTreeSet<&Path>) -> PathBuf {
    // A folder with tracked files is source, whatever its name.
    let is_cache = |folder: &&Path| is_named_cache(folder, cache) && !tracked.contains(folder);
    let outermost = file.ancestors().filter(is_cache).last();
    outermost.unwrap_or(file).components().collect()
}

/// Whether a pattern without wildcards names the folder.
pub(super) fn is_named_cache(folder: &Path, cache: &[String]) -> bool {
    let mut names = cache.iter().map(|pattern| pattern.trim_matches('/'));
    names.any(|name| !name.is_empty() && folder.ends_with(name))
}

/// A line that matches just this path.
fn pattern(path: &Path) -> Vec<u8> {
    let mut line = vec![b'/'];
    for byte in path.as_os_str().as_bytes() {
        match byte {
            b'\n' | b'\r' => line.push(b'?'),
            b'*' | b'?' | b'[' | b'\\' | b' ' => line.extend([b'\\', *byte]),
            _ => line.push(*byte),
        }
    }
    line.push(b'\n');
    line
}
