//! Work that the remote refuses for what it holds. Pushing it again would never help, so its implementer is told.

use anyhow::Result;
use subcrew_analysis::{commit_message::LEFTOVERS, text::shorten};
use subcrew_git::Rejected;

use super::{Implementer, Slot};
use crate::{
    assignment::Holder,
    git::{Repository, Update},
    worktree::Snapshot,
};

const WORDS_BYTES: usize = 2000;

impl Slot {
    /// Returns the snapshot as it was pushed, or with the remote's refusal.
    pub(super) async fn push_or_keep(
        &self,
        repository: &Repository,
        holder: &Holder,
        implementer: &Implementer,
        mut snapshot: Snapshot,
    ) -> Result<Snapshot> {
        let Err(error) = self.push_work(repository, holder, &snapshot).await else {
            return Ok(snapshot);
        };
        let Some(pushed) = implementer
            .pushed
            .as_ref()
            .filter(|_| error.is::<Rejected>())
        else {
            return Err(error);
        };
        // A remote that refuses even the work that it has objects to something else, such as the ref's name.
        let unchanged = (holder.transit_ref(holder.lease), Update::Set(pushed));
        if repository.push(&[unchanged]).await.is_err() {
            return Err(error);
        }
        // What the agent has removed is still in its earlier commits.
        let (base, mut parents) = (&implementer.base, vec![pushed.clone()]);
        if !repository.is_ancestor(base, pushed).await?
            && repository.is_ancestor(base, &snapshot.commit).await?
        {
            parents.push(base.clone());
        }
        let commit = repository.commit(&snapshot.tree, &parents, LEFTOVERS, &holder.author);
        let as_one = Snapshot {
            commit: commit.await?,
            built_on: parents,
            intact: false,
            ..snapshot.clone()
        };
        let Err(error) = self.push_work(repository, holder, &as_one).await else {
            return Ok(as_one);
        };
        let words = error.downcast::<Rejected>()?.words;
        snapshot.refusal = Some(shorten(&holder.mask(&self.host)?.text(&words), WORDS_BYTES));
        repository.note_whole(&snapshot.commit)?;
        Ok(snapshot)
    }
}
