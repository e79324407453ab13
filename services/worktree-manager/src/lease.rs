//! Preparing a worktree for an agent's turn.

use std::fs;

use anyhow::{Result, bail};
use subcrew_proto as pb;
use subcrew_sandbox::probe;

use crate::{
    assignment::Assignment,
    check, disk,
    fault::{Fault, unless_cancelled},
    first_build,
    git::Repository,
    instructions,
    names::Sha,
    pool::{self, FailedSetup, Implementer, Phase, Record, Role, Slot, TurnState},
    shell::{self, Side, Step},
    unguarded,
    worktree::{Origin, Scope},
};

pub fn base_of(turn: Option<&pb::Turn>) -> Result<Sha> {
    Ok(Sha::parse(turn.map_or("", |turn| &turn.base))?)
}

pub async fn for_implementer(job: &Assignment, task: &pb::ImplementJob) -> Result<pb::Leased> {
    let (start, base) = (Sha::parse(&task.start)?, base_of(task.turn.as_ref())?);
    let repository = job.repository(&start, &[&base]).await?;
    if let Some(slot) = granted(job).await? {
        return describe(job, &repository, &slot);
    }
    let mut slot = pool::acquire(job).await?;
    pool::name_those_aside(job);
    let later = later_work(job, &repository, &task.interrupted, &start).await?;
    let is_first =
        !task.resumed && task.fix.is_none() && task.interrupted.is_empty() && start == base;
    let mut commit = later.clone().unwrap_or(start);
    let changed_by_hand =
        !is_first && follow_changes_by_hand(job, &repository, &mut commit).await?;
    let pushed = commit.clone();
    let last_turn = slot
        .turn()
        .filter(|_| !is_first && slot.is_for_node_of(&job.holder));
    if let Some((_, refused)) = last_turn
        .and_then(TurnState::refused)
        .filter(|it| *it.0 == pushed)
    {
        commit = refused.clone();
    }
    let has_base = repository.is_ancestor(&base, &commit).await?;
    // An agent that was interrupted may have left its git half-way through something. One whose check
    // was red must see what the check saw.
    let is_red = task.fix.as_ref().map(pb::Fix::cause) == Some(pb::FixCause::RedCheck)
        && task.occasion() == pb::Occasion::Fix;
    let may_resume = has_base && task.interrupted.is_empty() && !is_red;
    let implementer = Implementer {
        base: base.clone(),
        recovered: later.is_some(),
        failed_setup: None,
        snapshot: None,
        scope: Scope::of(task, &job.workspace),
        changed_by_hand,
        pushed: Some(pushed),
    };
    let turn = match resumable(job, &slot, &commit, &implementer) {
        Some(turn) if may_resume => turn,
        _ => {
            let start = (&commit, (!has_base).then_some(&base));
            start_afresh(job, &repository, &mut slot, start, implementer, is_first).await?
        }
    };
    fs::write(slot.hand_off(), job.mask()?.text(&task.hand_off))?;
    grant(job, &repository, &mut slot, turn).await?;
    describe(job, &repository, &slot)
}

/// Moves `commit` on to what people have built on it in the node's worktrees. Says whether it moved.
pub async fn follow_changes_by_hand(
    job: &Assignment,
    repository: &Repository,
    commit: &mut Sha,
) -> Result<bool> {
    let mut followed = Vec::new();
    while let Some((name, changed)) = pool::changes_by_hand(repository, &job.holder, commit).await?
        && !followed.contains(&name)
    {
        job.retract_notice(&name);
        followed.push(name);
        *commit = changed;
    }
    Ok(!followed.is_empty())
}

/// Resets the worktree and runs `setup`. The task's files that no commit holds outlast the reset.
async fn start_afresh(
    job: &Assignment,
    repository: &Repository,
    slot: &mut Slot,
    (commit, merging): (&Sha, Option<&Sha>),
    mut implementer: Implementer,
    is_first: bool,
) -> Result<TurnState> {
    let worktree = slot.worktree(repository, &job.holder.project);
    let (scope, is_set_up) = (&implementer.scope, !job.workspace.setup.is_empty());
    let put_away = match slot.turn() {
        Some(last) if !is_first && slot.is_for_node_of(&job.holder) => {
            worktree.put_away(scope, &last.too_large()).await?
        }
        _ => Vec::new(),
    };
    let mut origin = prepare(job, repository, slot, commit, merging).await?;
    if let Some(saved) = first_build::caches(job, repository, first_build::FOR_IMPLEMENTERS).await?
        && let Err(error) = worktree.borrow_builds(&saved, slot.first_used()?).await
    {
        tracing::warn!("the task starts without the check's build: {error:#}");
    }
    implementer.failed_setup = set_up(job, repository, slot).await?;
    (worktree.exclude_present(&origin, &job.workspace, is_set_up)).await?;
    if is_set_up {
        let secrets = job.holder.secrets(&job.host, &implementer.base, commit)?;
        worktree.note_prepared(&mut origin, scope, &secrets).await?;
    }
    worktree.put_back(&put_away).await?;
    Ok(TurnState::new(
        origin,
        Role::Implementer(Box::new(implementer)),
    ))
}

pub async fn for_reviewer(job: &Assignment, review: &pb::ReviewJob) -> Result<pb::Leased> {
    let (commit, base) = (Sha::parse(&review.commit)?, base_of(review.turn.as_ref())?);
    let earlier = review.earlier.as_ref().map(|e| Sha::parse(&e.commit));
    let earlier = earlier.transpose()?;
    let others: Vec<_> = earlier.iter().chain([&base]).collect();
    let repository = job.repository(&commit, &others).await?;

    let lease = for_reader(job, &repository, &commit);
    let change = async {
        let since = async {
            match &earlier {
                Some(earlier) => job.diff_blob(&repository, earlier, &commit).await,
                None => Ok(String::new()),
            }
        };
        let base = unreviewed_since(job, &repository, &review.approved, &base, &commit).await?;
        let files = repository.changed_files(&base, &commit);
        let diff = job.diff_blob(&repository, &base, &commit);
        let (files, diff_blob, since_blob) = tokio::try_join!(files, diff, since)?;
        let paths = Vec::from_iter(files.iter().map(|file| file.path.as_str()));
        let paths = Some(&paths[..]).filter(|paths| !paths.is_empty());
        let instructions = instructions::read(job, &repository, paths).await?;
        let base = base.to_string();
        anyhow::Ok((
            pb::Change {
                base,
                files,
                diff_blob,
                since_blob,
            },
            instructions,
        ))
    };
    let (leased, change) = tokio::join!(lease, change);
    let (change, instructions) = change?;
    Ok(pb::Leased {
        change: Some(change),
        instructions,
        ..leased?
    })
}

/// The commit at which a review's change begins: `base` or, after an `approved` head, that
/// head with what `base` has gained since. If nothing differs from that, the review is of the whole.
async fn unreviewed_since(
    job: &Assignment,
    repository: &Repository,
    approved: &str,
    base: &Sha,
    commit: &Sha,
) -> Result<Sha> {
    if approved.is_empty() {
        return Ok(base.clone());
    }
    let parents = [Sha::parse(approved)?, base.clone()];
    let known = repository.merge(&parents[0], base).await?.tree;
    if known == repository.tree_of(commit).await? {
        return Ok(base.clone());
    }
    let message = "What an earlier final review has approved\n";
    (repository.commit(&known, &parents, message, &job.holder.author)).await
}

pub async fn for_consultant(job: &Assignment, consult: &pb::ConsultJob) -> Result<pb::Leased> {
    let commit = Sha::parse(&consult.commit)?;
    let repository = job.repository(&commit, &[]).await?;
    let mut leased = for_reader(job, &repository, &commit).await?;
    if consult.kind().role(None) == Some(pb::Role::Planner) {
        leased.instructions = instructions::read(job, &repository, None).await?;
    }
    Ok(leased)
}

async fn for_reader(job: &Assignment, repository: &Repository, commit: &Sha) -> Result<pb::Leased> {
    if let Some(slot) = granted(job).await? {
        return describe(job, repository, &slot);
    }
    let mut slot = pool::acquire(job).await?;
    let origin = match slot.turn() {
        // Only within a node, since another node's run may copy other files.
        Some(TurnState {
            origin,
            role: Role::Reader {
                read_only: true, ..
            },
            ..
        }) if origin.commit == *commit
            && slot.is_for_node_of(&job.holder)
            && slot.root(&job.holder.project).is_dir() =>
        {
            origin.clone()
        }
        _ => {
            let origin = prepare(job, repository, &mut slot, commit, None).await?;
            let worktree = slot.worktree(repository, &job.holder.project);
            (worktree.exclude_present(&origin, &job.workspace, false)).await?;
            origin
        }
    };
    let role = Role::Reader {
        tree_changed: false,
        read_only: is_read_only(job).await,
    };
    let turn = TurnState::new(origin, role);
    grant(job, repository, &mut slot, turn).await?;
    describe(job, repository, &slot)
}

/// Whether a reviewer is sure to be unable to change its worktree. Under `auto`, its runner may lack a sandbox.
async fn is_read_only(job: &Assignment) -> bool {
    job.workspace.sandbox() == pb::SandboxMode::Required && probe().await.is_ok()
}

/// Gives the slot to the job, and resets its worktree.
async fn prepare(
    job: &Assignment,
    repository: &Repository,
    slot: &mut Slot,
    commit: &Sha,
    merging: Option<&Sha>,
) -> Result<Origin> {
    slot.write(Record::pinned(&job.holder, None))?;
    let worktree = slot.worktree(repository, &job.holder.project);
    worktree.reset(commit, merging, job).await
}

/// The slot that this lease was given when it asked before.
async fn granted(job: &Assignment) -> Result<Option<Slot>> {
    let slot = pool::slot_of(&job.host, &job.holder).await?;
    match slot.as_ref().and_then(Slot::turn).map(|turn| turn.phase) {
        Some(Phase::Leased) => Ok(slot),
        Some(Phase::Reclaimed | Phase::Released) => Err(Fault::Over.into()),
        None => Ok(None),
    }
}

/// The last turn again, if the worktree is just as this node's implementer left it, and fit for use.
fn resumable(job: &Assignment, slot: &Slot, start: &Sha, next: &Implementer) -> Option<TurnState> {
    let record = slot.record.as_ref()?;
    let mut turn = record.turn.clone()?;
    let Role::Implementer(last) = &mut turn.role else {
        return None;
    };
    let snapshot = last.snapshot.as_ref()?;
    let is_resumable = record.holder.is_for_node_of(&job.holder)
        && turn.phase == Phase::Released
        && snapshot.commit == *start
        && snapshot.intact
        && last.base == next.base
        && last.failed_setup.is_none()
        && slot.root(&job.holder.project).exists();
    (last.recovered, last.pushed) = (false, next.pushed.clone());
    (last.scope, last.changed_by_hand) = (next.scope.clone(), next.changed_by_hand);
    turn.phase = Phase::Leased;
    is_resumable.then_some(turn)
}

/// The newest work that an interrupted turn left under its transit ref.
pub async fn later_work(
    job: &Assignment,
    repository: &Repository,
    interrupted: &[u32],
    start: &Sha,
) -> Result<Option<Sha>> {
    if interrupted.is_empty() {
        return Ok(None);
    }
    let names = interrupted
        .iter()
        .map(|lease| job.holder.transit_ref(*lease));
    let names: Vec<_> = names.collect();
    let find = async {
        let refs = repository.remote_refs(&names).await?;
        let mut saved = names.iter().filter_map(|name| refs.get(name));
        let later = saved.find(|commit| *commit != start);
        repository.fetch(later.as_slice()).await?;
        Ok(later.cloned())
    };
    unless_cancelled(&job.cancel, find).await
}

async fn set_up(
    job: &Assignment,
    repository: &Repository,
    slot: &Slot,
) -> Result<Option<FailedSetup>> {
    let steps = &[Step::Setup];
    let run = || shell::run(job, repository, slot, Side::Implementer, steps);
    let mut ran = check::with_the_bases_hosts(job, repository, steps, run).await?;
    ran.explain(job);
    if ran.passed {
        return Ok(None);
    }
    fs::write(slot.setup_output(), ran.output)?;
    Ok(Some(FailedSetup {
        ending: ran.ending,
        duration_ms: ran.duration_ms,
    }))
}

async fn grant(
    job: &Assignment,
    repository: &Repository,
    slot: &mut Slot,
    turn: TurnState,
) -> Result<()> {
    match unguarded::state(job, repository).await {
        Some(state) => fs::write(slot.checkout_state(), serde_json::to_vec(&state)?)?,
        None => disk::remove(&slot.checkout_state()).await?,
    }
    if job.cancel.is_cancelled() {
        bail!(Fault::Over);
    }
    slot.write(Record::pinned(&job.holder, Some(turn)))
}

fn describe(job: &Assignment, repository: &Repository, slot: &Slot) -> Result<pb::Leased> {
    let text = |path: std::path::PathBuf| path.to_string_lossy().into_owned();
    let mut leased = pb::Leased {
        path: text(slot.root(&job.holder.project)),
        lock: text(slot.lock()),
        borrowed: repository.borrowed().into_iter().map(text).collect(),
        slot: slot.number,
        notices: job.take_notices(),
        ..pb::Leased::default()
    };
    if let Some(Role::Implementer(implementer)) = slot.turn().map(|turn| &turn.role) {
        leased.recovered = implementer.recovered;
        leased.changed_by_hand = implementer.changed_by_hand;
        if let Some(failed) = &implementer.failed_setup {
            leased.failed_setup = Some(pb::CheckResult {
                output_blob: job.blobs.add(fs::read(slot.setup_output())?),
                ending: failed.ending.clone(),
                duration_ms: failed.duration_ms,
                ..Default::default()
            });
        }
    }
    Ok(leased)
}
