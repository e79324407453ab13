//! Putting a little work into a repository on this machine, with three programs where a push takes
//! seven. The next agent waits for it.

use std::path::Path;

use anyhow::{Result, ensure};

use super::{Git, Repository};
use crate::names::Sha;

/// Each object becomes a file. More is left to a push, which can keep them as one pack.
const LARGEST_PACK: &str = "--max-input-size=131072";

impl Repository {
    /// Sets `refs` in `git_dir`, where refs hold the commits `held`. If none is known, its `HEAD`
    /// must be one that the clone has. After an error, push instead.
    pub(super) async fn deposit(
        &self,
        git_dir: &Path,
        refs: &[(&str, &Sha)],
        mut held: Vec<Sha>,
    ) -> Result<()> {
        // Only a push can tell that the work's history is all there.
        let is_shallow = |dir: &Path| dir.join("shallow").exists();
        ensure!(
            !is_shallow(&self.dir) && !is_shallow(git_dir),
            "a history is shallow"
        );
        let theirs = |verb| {
            let git = Git::new(git_dir, verb).setting("core.fsync=committed");
            git.setting("core.fsyncMethod=batch")
        };
        if held.is_empty() {
            held.push(theirs("rev-parse").args(["--verify", "HEAD"]).sha().await?);
        }
        ensure!(
            held.iter().all(|it| self.has(it)),
            "the clone lacks what it has"
        );
        let tips = refs.iter().map(|(_, commit)| format!("{commit}\n"));
        let held = held.iter().map(|commit| format!("^{commit}\n"));
        let pack = self.pack(tips.chain(held).collect());
        let unpack = theirs("unpack-objects").args(["-q", LARGEST_PACK]);
        let (packed, unpacked) = pack.pipe(unpack).await?;
        packed.success().and(unpacked.success())?;

        let update = |(name, commit): &(&str, &Sha)| format!("update {name} {commit}\n");
        let updates: String = refs.iter().map(update).collect();
        let git = theirs("update-ref").args(["--no-deref", "--stdin"]);
        git.input(updates).run().await.map(drop)
    }
}
