//! Taking back the worktrees that the log shows to be no longer needed.

use std::{collections::HashMap, sync::Mutex};

use anyhow::Result;
use subcrew_host::Host;
use tokio::sync::watch;

use crate::{
    damage::mend_clone,
    open_work::OpenWork,
    pool::{self, Record, Slot},
};

/// The free worktrees that a project keeps for their caches.
const SPARE: usize = 8;

/// Saves the work of leases that are over, unpins the worktrees of nodes that are, and removes those
/// that are too many. Says whether that is all done: a slot may be busy, or a remote down.
pub async fn sweep(host: &Host, open_work: &watch::Receiver<OpenWork>) -> Result<bool> {
    let mut is_done = unpin(host, open_work)?;
    let mut free = HashMap::new();
    for (number, record) in pool::records(host)? {
        let mut is_surplus = false;
        if is_free(&record) {
            let count = free.entry(record.holder.project.to_string()).or_insert(0);
            *count += 1;
            is_surplus = *count > SPARE;
        }
        if !is_surplus && !is_abandoned(&record, open_work) {
            continue;
        }
        let Some(slot) = Slot::try_take(host, number)? else {
            is_done &= is_free(&record);
            continue;
        };
        // One that is taken back now may be one too many afterwards.
        is_done &= is_surplus;
        if let Err(error) = tidy(slot, is_surplus, open_work).await {
            tracing::warn!("cannot take back worktree {number}: {error:#}");
            mend_clone(host, record.holder.project.as_str(), &error).await;
            is_done = false;
        }
    }
    Ok(is_done)
}

/// Frees the worktrees of nodes that are over. Says whether that is all done.
pub fn unpin(host: &Host, open_work: &watch::Receiver<OpenWork>) -> Result<bool> {
    // A caller that found a slot taken by another caller would return before it is free.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _alone = ONE_AT_A_TIME.lock();
    let mut is_done = true;
    let records = pool::records(host)?;
    for (number, _) in records.iter().filter(|(_, r)| is_unwanted(r, open_work)) {
        let Some(mut slot) = Slot::try_take(host, *number)? else {
            is_done = false;
            continue;
        };
        if let Some(record) = slot.record.clone().filter(|r| is_unwanted(r, open_work)) {
            let unpinned = slot.write(Record {
                pinned: false,
                ..record
            });
            // On a full disk the sweep must still go on to remove worktrees.
            is_done &= unpinned
                .inspect_err(|error| tracing::warn!("{error:#}"))
                .is_ok();
        }
    }
    Ok(is_done)
}

async fn tidy(
    mut slot: Slot,
    is_surplus: bool,
    open_work: &watch::Receiver<OpenWork>,
) -> Result<()> {
    if slot.is(|r| is_abandoned(r, open_work)) {
        slot.reclaim().await?;
    }
    if is_surplus && slot.is(is_free) {
        slot.vacate().await?;
    }
    Ok(())
}

/// The worktrees for checks are as many as run at once, so they stay.
fn is_free(record: &Record) -> bool {
    !record.pinned && !record.is_leased() && record.checks.is_none()
}

fn is_abandoned(record: &Record, open_work: &watch::Receiver<OpenWork>) -> bool {
    record.is_leased() && open_work.borrow().is_lease_over(&record.holder)
}

fn is_unwanted(record: &Record, open_work: &watch::Receiver<OpenWork>) -> bool {
    record.pinned && open_work.borrow().is_node_over(&record.holder)
}
