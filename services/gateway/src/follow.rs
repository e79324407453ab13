//! Keeps the projection up with the log.

use futures::StreamExt;
use subcrew_bus::{Bus, Pause};
use subcrew_host::Host;
use subcrew_proto::{RunState, event::Kind};

use crate::projection::Projection;

/// The most entries in one transaction.
const BATCH: usize = 256;

/// Runs without end.
pub async fn follow(bus: &Bus, projection: &Projection, local: Option<&Host>) {
    let mut batches = bus.follow_log(projection.position()).ready_chunks(BATCH);
    while let Some(batch) = batches.next().await {
        // Before the position is stored, so that a crash in between leaves no credentials behind.
        for event in batch.iter().flat_map(|logged| &logged.entry.events) {
            if let (Some(host), Some(Kind::RunStateChanged(changed))) = (local, &event.kind)
                && is_final(changed.state())
            {
                forget_environment(host, &event.run);
            }
        }
        let mut pause = Pause::default();
        while let Err(error) = projection.apply(&batch).await {
            let error = anyhow::Error::new(error).context("cannot update the projection");
            pause.after(error).await;
        }
    }
}

/// A failed run is not final: it can be retried.
pub fn is_final(state: RunState) -> bool {
    matches!(state, RunState::Succeeded | RunState::Cancelled)
}

pub fn forget_environment(host: &Host, run: &str) {
    if let Err(error) = host.forget_environment(run) {
        tracing::warn!("cannot remove the stored environment of {run}: {error}");
    }
}
