//! The files that a task has changed. A formatter's edits to any other would be a change that nobody asked for.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Result;

use super::Worktree;
use crate::{
    git::{fields, path, path_list},
    names::Sha,
};

impl Worktree<'_> {
    /// In earlier turns or in this one, committed or not.
    pub async fn changed_since(&self, base: &Sha) -> Result<BTreeSet<PathBuf>> {
        self.unlock_index().await?;
        let options = ["--cached", "-z", "--name-only", "--no-renames"];
        let earlier = self.git("diff-index").args(options).arg(base.as_str());
        let (earlier, now) = tokio::try_join!(earlier.arg("--").run(), self.survey())?;
        let now = [now.changed, now.new, now.nested].concat();
        Ok(fields(&earlier).map(path).chain(now).collect())
    }

    /// Undoes the edits to all other tracked files.
    pub async fn restore_all_but(&self, own: &BTreeSet<PathBuf>) -> Result<()> {
        let changed = self.survey().await?.changed;
        let others = path_list(changed.iter().filter(|path| !own.contains(*path)));
        if others.is_empty() {
            return Ok(());
        }
        let git = self.filtering_git("checkout-index");
        git.args(["-fuz", "--stdin"])
            .input(others)
            .run()
            .await
            .map(drop)
    }
}
