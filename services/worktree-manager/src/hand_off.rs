//! The commit that carries a task's hand-off note. It stands on top of the work, and nothing is ever
//! built on it, so no note reaches a result.

use anyhow::Result;
use subcrew_proto::HAND_OVER_NOTE;

use crate::{assignment::Holder, git::Repository, names::Sha};

/// `None` if the note is empty.
pub async fn commit(
    repository: &Repository,
    holder: &Holder,
    work: &Sha,
    note: &str,
) -> Result<Option<Sha>> {
    if note.is_empty() {
        return Ok(None);
    }
    let message = format!(
        "Note how to go on\n\nSubcrew-Run: {}\nSubcrew-Node: {}",
        holder.run, holder.node
    );
    repository
        .commit_text(work, (HAND_OVER_NOTE, note), &message, &holder.author)
        .await
        .map(Some)
}
