//! Taking back the worktrees that the log shows to be no longer needed.

use std::collections::HashMap;

use anyhow::Result;
use subcrew_host::Host;
use tokio::sync::watch;

use crate::{
    pool::{self, Record, Slot},
    standing::Standing,
};

/// The free worktrees that a project keeps for their caches.
const SPARE: usize = 8;

/// Saves the work of leases that are over, unpins the worktrees of nodes that are, and removes those
/// that are too many. Says whether that is all done: a slot may be busy, or a remote down.
pub async fn sweep(host: &Host, standing: &watch::Receiver<Standing>) -> Result<bool> {
    let mut is_done = true;
    let mut free = HashMap::new();
    for (number, record) in pool::records(host)? {
        let mut is_surplus = false;
        if is_free(&record) || is_unwanted(&record, standing) {
            let count = free.entry(record.holder.project.to_string()).or_insert(0);
            *count += 1;
            is_surplus = *count > SPARE;
        }
        if !is_surplus && !is_abandoned(&record, standing) && !is_unwanted(&record, standing) {
            continue;
        }
        let Some(slot) = Slot::try_take(host, number)? else {
            is_done &= is_free(&record);
            continue;
        };
        if let Err(error) = tidy(slot, is_surplus, standing).await {
            tracing::warn!("cannot take back worktree {number}: {error:#}");
            is_done = false;
        }
    }
    Ok(is_done)
}

async fn tidy(
    mut slot: Slot,
    is_surplus: bool,
    standing: &watch::Receiver<Standing>,
) -> Result<()> {
    if slot
        .record
        .as_ref()
        .is_some_and(|r| is_abandoned(r, standing))
    {
        slot.reclaim().await?;
    }
    if let Some(record) = slot.record.clone().filter(|r| is_unwanted(r, standing)) {
        slot.write(Record {
            pinned: false,
            ..record
        })?;
    }
    if is_surplus && slot.record.as_ref().is_some_and(is_free) {
        slot.vacate().await?;
    }
    Ok(())
}

fn is_free(record: &Record) -> bool {
    !record.pinned && !record.is_leased()
}

fn is_abandoned(record: &Record, standing: &watch::Receiver<Standing>) -> bool {
    record.is_leased() && standing.borrow().is_lease_over(&record.holder)
}

fn is_unwanted(record: &Record, standing: &watch::Receiver<Standing>) -> bool {
    record.pinned && standing.borrow().is_node_over(&record.holder)
}
