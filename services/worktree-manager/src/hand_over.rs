//! Commits that carry notes for whoever goes on: with a task, or with a whole run. Each stands on top
//! of the work, and nothing is ever built on it, so no note reaches a result.

use std::time::Duration;

use anyhow::{Context, Result};
use subcrew_bus::Bus;
use subcrew_proto::{self as pb, HAND_OVER_FILE, HAND_OVER_NOTE, hand_over_job::CutOff};
use tokio::time::{Instant, sleep};

use crate::{
    assignment::{Assignment, Holder},
    fault::unless_cancelled,
    git::{Repository, Update},
    names::{Id, Sha, branch_ref, transit_ref},
};

/// How long the turns that a hand-over cuts off get to be ended and saved. One that had no worktree
/// yet, or whose host is down, never is.
const SAVING: Duration = Duration::from_secs(20);
const LOOK_AGAIN: Duration = Duration::from_millis(250);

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
    let mut over = request
        .hand_over
        .clone()
        .context("the job has no hand-over")?;
    let (name, head) = (branch_ref(&request.branch)?, Sha::parse(&over.head)?);
    let repository = job.repository(&head, &[]).await?;
    let deadline = Instant::now() + SAVING;
    for turns in &request.cut_off {
        let left = left_by(turns, &job.holder.run, &repository, deadline);
        if let Some(commit) = unless_cancelled(&job.cancel, left).await?
            && !repository.is_ancestor(&commit, &head).await?
            && let Some(task) = over.tasks.iter_mut().find(|task| task.key == turns.key)
        {
            task.progress.get_or_insert_default().saved = commit.to_string();
        }
    }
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

    let json = serde_json::to_string_pretty(&over)? + "\n";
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

/// What the newest of these turns has saved or, once the deadline has passed, the newest that has.
async fn left_by(
    turns: &CutOff,
    run: &Id,
    repository: &Repository,
    deadline: Instant,
) -> Result<Option<Sha>> {
    let node = Id::parse(&turns.node)?;
    let leases = turns.leases.iter();
    let names: Vec<_> = leases.map(|&n| transit_ref(run, &node, n)).collect();
    loop {
        let refs = repository.remote_refs(&names).await?;
        let is_saved = names.first().is_none_or(|newest| refs.contains_key(newest));
        if is_saved || Instant::now() >= deadline {
            let left = names.iter().find_map(|name| refs.get(name));
            repository.fetch(left.as_slice()).await?;
            return Ok(left.cloned());
        }
        sleep(LOOK_AGAIN).await;
    }
}
