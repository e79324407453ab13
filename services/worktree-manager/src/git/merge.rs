//! Merging two commits of the clone, with the user's merge drivers.

use anyhow::Result;
pub use subcrew_git::Merge;

use super::Repository;
use crate::names::Sha;

impl Repository {
    pub async fn merge(&self, ours: &Sha, theirs: &Sha) -> Result<Merge> {
        let with_drivers = |git| self.user.with_merge_drivers(git);
        subcrew_git::merge(&self.dir, &self.dir, [ours, theirs], with_drivers).await
    }
}
