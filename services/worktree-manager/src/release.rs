//! Taking a worktree back from a runner, and telling it what the agent did there.

use std::fs;

use anyhow::{Context, Result, bail};
use subcrew_proto as pb;
use tokio::sync::oneshot;

use crate::{
    assignment::Assignment,
    lease::base_of,
    names::Sha,
    pool::{self, Phase, Role, Turn},
    unguarded,
    worktree::Snapshot,
};

pub async fn from_implementer(job: &Assignment, task: &pb::ImplementJob) -> Result<pb::Released> {
    let base = base_of(task.turn.as_ref())?;
    let (tell, taken) = oneshot::channel();
    let ended = end_turn(job, |snapshot| drop(tell.send(snapshot.commit.clone())));
    // The work is read while it is pushed.
    let early = async { Some(describe(job, &base, &taken.await.ok()?).await) };
    let (ended, early) = tokio::join!(ended, early);
    let mut suspects = task.conflicts.clone();
    let mut saved = None;
    if let Some(Turn {
        origin,
        role: Role::Implementer(implementer),
        ..
    }) = ended?
    {
        suspects.extend(origin.conflicts);
        saved = implementer.snapshot;
    }
    let repository = job.repository(&base, &[]).await?;
    let (commit, tree, unsaved) = match saved {
        Some(snapshot) => (snapshot.commit, snapshot.tree, snapshot.unsaved),
        // The worktree has gone to a later lease, and was saved before that.
        None => {
            let name = job.holder.transit_ref(job.holder.lease);
            let mut refs = repository.remote_refs(std::slice::from_ref(&name)).await?;
            let commit: Sha = refs.remove(&name).context(NOT_LEASED)?;
            repository.fetch(&[&commit]).await?;
            let tree = repository.tree_of(&commit).await?;
            (commit, tree, Vec::new())
        }
    };
    let (work, edits) = match early {
        Some(described) => described?,
        None => describe(job, &base, &commit).await?,
    };
    let work = pb::Work {
        tree: tree.to_string(),
        markers: repository.markers(&base, &commit, &suspects).await?,
        unsaved,
        ..work
    };
    Ok(pb::Released {
        work: Some(work),
        tree_changed: false,
        edits,
        notices: job.take_notices(),
    })
}

/// How a commit of the clone differs from the base.
async fn describe(
    job: &Assignment,
    base: &Sha,
    commit: &Sha,
) -> Result<(pb::Work, Vec<pb::FileEdit>)> {
    let repository = job.repository(base, &[]).await?;
    let (base_tree, descends_from_base, diff_blob, edits) = tokio::try_join!(
        repository.tree_of(base),
        repository.is_ancestor(base, commit),
        job.diff_blob(&repository, base, commit),
        job.edits(&repository, base, commit),
    )?;
    let work = pb::Work {
        commit: commit.to_string(),
        base_tree: base_tree.to_string(),
        descends_from_base,
        diff_blob,
        ..Default::default()
    };
    Ok((work, edits))
}

/// After a review or a consultation.
pub async fn from_reader(job: &Assignment) -> Result<pb::Released> {
    let Some(Role::Reviewer { tree_changed }) = end_turn(job, |_| {}).await?.map(|turn| turn.role)
    else {
        bail!(NOT_LEASED);
    };
    Ok(pb::Released {
        tree_changed,
        notices: job.take_notices(),
        ..pb::Released::default()
    })
}

const NOT_LEASED: &str = "this lease has no worktree";

/// Ends this lease's turn, once. A worktree that has gone to another lease is left alone.
async fn end_turn(job: &Assignment, taken: impl FnOnce(&Snapshot)) -> Result<Option<Turn>> {
    let Some(mut slot) = pool::slot_of(&job.host, &job.holder).await? else {
        return Ok(None);
    };
    // After a reclaim too: the runner may have started its agent just then.
    if slot
        .turn()
        .is_some_and(|turn| turn.phase != Phase::Released)
    {
        slot.end_turn(Phase::Released, taken).await?;
    }
    let before = fs::read(slot.checkout_state()).ok();
    let before = before.and_then(|bytes| serde_json::from_slice(&bytes).ok()?);
    if let (Some(before), Some(turn)) = (before, slot.turn()) {
        let repository = job
            .holder
            .repository(&job.host, &turn.origin.commit)
            .await?;
        unguarded::compare(job, &repository, Some(before)).await;
    }
    Ok(slot.turn().cloned())
}
