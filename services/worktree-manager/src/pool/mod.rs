//! The host's worktrees, and which of them a job gets.
//!
//! The records on disk are the only state. Whoever acts on one takes its slot first, and reads it
//! again, so tasks and processes need no other agreement.

mod aside;
mod by_hand;
mod record;
mod refusal;
mod slot;

use std::{cmp::Reverse, fs, io, path::PathBuf};

use anyhow::Result;
use subcrew_host::Host;
use subcrew_proto::NoticeKind;

use crate::{
    assignment::{Assignment, Holder},
    fault::{Fault, unless_cancelled},
};

pub use aside::{aside_dir, name_those_aside, set_aside_all, set_aside_emptied};
pub use by_hand::changes_by_hand;
pub use record::{Checks, FailedSetup, Implementer, Phase, Record, Role, TurnState};
pub use slot::{CHECKS, Slot, WORKTREES};

/// A project with this many worktrees for each agent, or this many in all if that is more, takes an
/// idle one from its node before it makes another.
const LIMIT_PER_AGENT: usize = 3;
const LEAST_LIMIT: usize = 12;

/// The records by slot number, as they were a moment ago.
pub fn records(host: &Host) -> Result<Vec<(u32, Record)>> {
    let entries = match fs::read_dir(slot::slots_dir(host)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut records = Vec::new();
    for entry in entries {
        let Ok(number) = entry?.file_name().to_string_lossy().parse() else {
            continue;
        };
        match slot::read_record(host, number) {
            Ok(record) => records.extend(record.map(|record| (number, record))),
            // Its worktree may hold unsaved work, so it is left alone.
            Err(error) => tracing::warn!("{error:#}"),
        }
    }
    // The most recently used first.
    records.sort_by_key(|(_, record)| Reverse(record.holder.lease));
    Ok(records)
}

/// The slot whose last user was this very lease.
pub async fn slot_of(host: &Host, holder: &Holder) -> Result<Option<Slot>> {
    let is_it = |r: &Record| r.is_for_agents_of(holder) && r.holder.lease == holder.lease;
    let Some((number, _)) = records(host)?.into_iter().find(|(_, r)| is_it(r)) else {
        return Ok(None);
    };
    let slot = Slot::take(host, number).await?;
    Ok(slot.is(is_it).then_some(slot))
}

/// A slot for an agent's job, with no process in it and nothing unsaved, in it or elsewhere for the
/// node. Its record is still that of the last user.
pub async fn acquire(job: &Assignment) -> Result<Slot> {
    if let Some(slot) = take_back(job).await? {
        return Ok(slot);
    }
    let mut slot = spare(job)?;
    slot.end_processes().await?;
    set_aside(job, &mut slot).await?;
    Ok(slot)
}

/// Ends the processes in the worktrees of the job's node, and saves their work. Returns the latest one.
pub async fn take_back(job: &Assignment) -> Result<Option<Slot>> {
    let (host, holder) = (&job.host, &job.holder);
    let is_own = |record: &Record| record.is_for_agents_of(holder);
    let mut own = None;
    for (number, _) in records(host)?.iter().filter(|(_, record)| is_own(record)) {
        let mut slot = unless_cancelled(&job.cancel, Slot::take(host, *number)).await?;
        let Some(record) = slot.record.as_ref().filter(|record| is_own(record)) else {
            continue;
        };
        if record.holder.lease > holder.lease {
            return Err(Fault::Over.into());
        }
        // A node has one job at a time, so an earlier lease is over.
        slot.reclaim().await?;
        set_aside(job, &mut slot).await?;
        own.get_or_insert(slot);
    }
    Ok(own)
}

/// Saves and names what a person has changed in the idle worktrees of these nodes.
pub async fn set_aside_for(job: &Assignment, nodes: &[&str]) -> Result<()> {
    let is_wanted = |record: &Record| {
        record.holder.project == job.holder.project && nodes.contains(&record.holder.node.as_str())
    };
    for (number, _) in records(&job.host)?.iter().filter(|(_, it)| is_wanted(it)) {
        if let Some(mut slot) = Slot::try_take(&job.host, *number)? {
            set_aside(job, &mut slot).await?;
        }
    }
    Ok(())
}

async fn set_aside(job: &Assignment, slot: &mut Slot) -> Result<()> {
    let saved = slot.save_changes_by_hand(Some(job)).await?;
    job.notice(NoticeKind::WorkSetAside, saved.into_iter().collect());
    Ok(())
}

/// A slot for a check, with no process in it: the project's warmest that is idle, or a new one.
pub async fn acquire_for_check(job: &Assignment) -> Result<Slot> {
    let is_usable = |it: &Record| it.holder.project == job.holder.project && it.checks.is_some();
    for (number, _) in records(&job.host)?.iter().filter(|(_, it)| is_usable(it)) {
        let slot = Slot::try_take(&job.host, *number)?;
        if let Some(slot) = slot.filter(|slot| slot.is(is_usable)) {
            slot.end_processes().await?;
            return Ok(slot);
        }
    }
    unused(&job.host)
}

/// The manager's folders about the project's worktrees for checks.
pub fn states_of_checks(job: &Assignment) -> Result<Vec<PathBuf>> {
    let mut all = records(&job.host)?;
    all.retain(|(_, it)| it.holder.project == job.holder.project && it.checks.is_some());
    Ok(all
        .iter()
        .map(|&(number, _)| slot::dir(&job.host, number))
        .collect())
}

/// The warmest free worktree; else, in a full pool, the longest idle; else a new one.
fn spare(job: &Assignment) -> Result<Slot> {
    let (host, project) = (&job.host, &job.holder.project);
    let all = records(host)?;
    let ours: Vec<_> = all
        .iter()
        .filter(|(_, r)| r.holder.project == *project && r.checks.is_none())
        .collect();
    let agents = job.config.limits.as_ref().map_or(0, |limits| limits.agents);
    let is_full = ours.len() >= LEAST_LIMIT.max(LIMIT_PER_AGENT * agents as usize);

    let is_usable = |record: &Record| {
        let is_for_agents = record.holder.project == *project && record.checks.is_none();
        let is_needed = record
            .turn
            .as_ref()
            .is_some_and(TurnState::has_withheld_files);
        is_for_agents && !record.is_leased() && (is_full && !is_needed || !record.pinned)
    };
    let free = ours.iter().filter(|(_, record)| !record.pinned);
    let pinned = ours.iter().rev().filter(|(_, record)| record.pinned);
    for (number, _) in free.chain(pinned).filter(|(_, record)| is_usable(record)) {
        let slot = Slot::try_take(host, *number)?;
        if let Some(slot) = slot.filter(|slot| slot.is(is_usable)) {
            return Ok(slot);
        }
    }
    unused(host)
}

fn unused(host: &Host) -> Result<Slot> {
    let mut number = 0;
    loop {
        if matches!(slot::read_record(host, number), Ok(None))
            && let Some(slot) = Slot::try_take(host, number)?
            && slot.record.is_none()
        {
            return Ok(slot);
        }
        number += 1;
        anyhow::ensure!(number < 10_000, "cannot read the records of the worktrees");
    }
}
