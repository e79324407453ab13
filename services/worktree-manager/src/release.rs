//! Taking a worktree back from a runner, and telling it what the agent did there.

use std::fs;

use anyhow::{Context, Result, bail};
use subcrew_proto as pb;

use crate::{
    assignment::Assignment,
    git::Repository,
    lease::base_of,
    names::Sha,
    pool::{self, Phase, Role, TurnState},
    unguarded,
    worktree::Snapshot,
};

pub async fn from_implementer(job: &Assignment, task: &pb::ImplementJob) -> Result<pb::Released> {
    let base = base_of(task.turn.as_ref())?;
    let mut suspects = task.conflicts.clone();
    let (mut saved, mut pushed) = (None, None);
    if let Some(TurnState {
        origin,
        role: Role::Implementer(implementer),
        ..
    }) = end_turn(job).await?
    {
        suspects.extend(origin.conflicts);
        (saved, pushed) = (implementer.snapshot, implementer.pushed);
    }
    let repository = job.repository(&base, &[]).await?;
    let (commit, tree, unsaved) = match saved {
        Some(Snapshot {
            refusal: Some(words),
            mut unsaved,
            ..
        }) => {
            unsaved.push(pb::Unsaved {
                cause: pb::UnsavedCause::Refused.into(),
                kind: words,
                ..pb::Unsaved::default()
            });
            let commit = pushed.context("the remote refuses the work")?;
            let tree = repository.tree_of(&commit).await?;
            (commit, tree, unsaved)
        }
        Some(snapshot) => (snapshot.commit, snapshot.tree, snapshot.unsaved),
        // The worktree has gone to a later lease, and was saved before that.
        None => {
            let name = job.holder.transit_ref(job.holder.lease);
            let commit = repository.remote_ref(&name).await?.context(NOT_LEASED)?;
            repository.fetch(&[&commit]).await?;
            let tree = repository.tree_of(&commit).await?;
            (commit, tree, Vec::new())
        }
    };
    let markers = (&*task.unmarked, &suspects[..]);
    let (mut work, edits) = describe(job, &repository, [&base, &commit, &tree], markers).await?;
    work.unsaved = unsaved;
    Ok(pb::Released {
        work: Some(work),
        tree_changed: false,
        edits,
        notices: job.take_notices(),
    })
}

/// What `commit` does to `base`. Conflict markers are looked for in `suspects`, and count unless
/// `unmarked` has them too or, if that is empty, the base.
pub async fn describe(
    job: &Assignment,
    repository: &Repository,
    [base, commit, tree]: [&Sha; 3],
    (unmarked, suspects): (&str, &[String]),
) -> Result<(pb::Work, Vec<pb::FileEdit>)> {
    let unmarked = match unmarked {
        "" => base.clone(),
        other => Sha::parse(other)?,
    };
    let (base_tree, descends_from_base, diff_blob, edits, markers) = tokio::try_join!(
        repository.tree_of(base),
        repository.is_ancestor(base, commit),
        job.diff_blob(repository, base, commit),
        job.edits(repository, base, commit),
        repository.markers(&unmarked, commit, suspects),
    )?;
    let work = pb::Work {
        commit: commit.to_string(),
        tree: tree.to_string(),
        base_tree: base_tree.to_string(),
        descends_from_base,
        diff_blob,
        markers,
        ..Default::default()
    };
    Ok((work, edits))
}

/// After a review or a consultation.
pub async fn from_reader(job: &Assignment) -> Result<pb::Released> {
    let Some(Role::Reader { tree_changed, .. }) = end_turn(job).await?.map(|turn| turn.role) else {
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
async fn end_turn(job: &Assignment) -> Result<Option<TurnState>> {
    let Some(mut slot) = pool::slot_of(&job.host, &job.holder).await? else {
        return Ok(None);
    };
    // After a reclaim too: the runner may have started its agent just then.
    if slot
        .turn()
        .is_some_and(|turn| turn.phase != Phase::Released)
    {
        slot.end_turn(Phase::Released, Some(job)).await?;
    }
    let before = fs::read(slot.checkout_state()).ok();
    let before = before.and_then(|bytes| serde_json::from_slice(&bytes).ok()?);
    if let (Some(before), Some(turn)) = (before, slot.turn()) {
        let repository = job.open(&job.holder, &turn.origin.commit).await?;
        unguarded::compare(job, &repository, Some(before)).await;
    }
    Ok(slot.turn().cloned())
}
