//! Commits that carry notes for whoever goes on: with a task, or with a whole run. Each stands on top
//! of the work, and nothing is ever built on it, so no note reaches a result.

use anyhow::{Context, Result};
use subcrew_bus::Bus;
use subcrew_proto::{self as pb, HAND_OVER_FILE, HAND_OVER_NOTE};

use crate::{
    assignment::{Assignment, Holder},
    git::{Repository, Update},
    names::{Sha, branch_ref},
};

/// The commit of a task's note, if it has one.
pub async fn of_task(
    repository: &Repository,
    holder: &Holder,
    work: &Sha,
    note: &str,
) -> Result<Option<Sha>> {
    if note.is_empty() {
        return Ok(None);
    }
    let tree = repository
        .tree_with(work, &[(HAND_OVER_NOTE, note)])
        .await?;
    let message = format!(
        "Note how to go on\n\nSubcrew-Run: {}\nSubcrew-Node: {}",
        holder.run, holder.node
    );
    let parents = std::slice::from_ref(work);
    repository
        .commit(&tree, parents, &message, &holder.author)
        .await
        .map(Some)
}

/// Puts the texts that are blobs into the hand-over, since the other side cannot read this bus.
pub async fn fetch_texts(bus: &Bus, request: &mut pb::HandOverJob) -> Result<()> {
    let over = request.hand_over.get_or_insert_default();
    for task in &mut over.tasks {
        if let Some(blob) = request.brief_blobs.get(&task.key) {
            task.brief = bus.blob_text(blob).await?;
        }
    }
    if !request.overview_blob.is_empty() {
        over.overview = bus.blob_text(&request.overview_blob).await?;
    }
    Ok(())
}

pub async fn of_run(job: &Assignment, request: &pb::HandOverJob) -> Result<pb::HandOverReport> {
    let over = request
        .hand_over
        .as_ref()
        .context("the job has no hand-over")?;
    let (name, head) = (branch_ref(&request.branch)?, Sha::parse(&over.head)?);
    let repository = job.repository(&head, &[]).await?;
    // The branch only ever moves forward, so what anyone has added to it stays.
    let earlier = repository
        .remote_refs(std::slice::from_ref(&name))
        .await?
        .remove(&name);
    let saved = over
        .tasks
        .iter()
        .flat_map(|task| &task.progress)
        .map(|progress| &progress.saved);
    let saved = saved
        .filter(|saved| !saved.is_empty())
        .map(|saved| Sha::parse(saved));
    let mut parents = vec![head.clone()];
    for parent in saved.chain(earlier.clone().map(Ok)) {
        parents.extend(Some(parent?).filter(|parent| !parents.contains(parent)));
    }
    repository
        .fetch(&parents.iter().collect::<Vec<_>>())
        .await?;

    let json = serde_json::to_string_pretty(over)? + "\n";
    let files = [(HAND_OVER_FILE, &*json), (HAND_OVER_NOTE, &*request.note)];
    let tree = repository.tree_with(&head, &files).await?;
    let commit = repository
        .commit(&tree, &parents, &request.message, &job.holder.author)
        .await?;
    let update = Update::Move {
        from: earlier.as_ref(),
        to: &commit,
    };
    repository.push(&job.holder.run, &[(name, update)]).await?;
    Ok(pb::HandOverReport {
        commit: commit.to_string(),
    })
}
