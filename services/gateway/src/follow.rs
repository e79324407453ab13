//! Keeps the projection up with the log.

use futures::StreamExt;
use subcrew_bus::{Bus, Pause};
use subcrew_projection::{BATCH, Projection};

use crate::environments::Environments;

/// Clears a projection whose last entry the log does not have, as when the log was replaced.
pub async fn clear_if_foreign(bus: &Bus, projection: &Projection) -> anyhow::Result<()> {
    let command = projection.restart().await?;
    let position = projection.position();
    if position == 0 {
        return Ok(());
    }
    let last = bus.entry_at(position).await?;
    if last.is_none_or(|last| last.command_id != command) {
        tracing::warn!("the projection is of another log; building it again");
        projection.clear().await?;
    }
    Ok(())
}

/// Runs without end.
pub async fn follow(bus: &Bus, projection: &Projection, local: Option<&Environments>) {
    loop {
        tokio::select! {
            () = apply_all(bus, projection, local) => {}
            () = projection.lost() => tracing::warn!("the database has lost entries; filling it again"),
        }
        let mut pause = Pause::default();
        while let Err(error) = projection.restart().await {
            pause.after(error.into()).await;
        }
    }
}

async fn apply_all(bus: &Bus, projection: &Projection, local: Option<&Environments>) {
    let mut batches = bus.follow_log(projection.position()).ready_chunks(BATCH);
    while let Some(batch) = batches.next().await {
        // First, so that whoever sees that a run has ended finds its environment gone.
        if let Some(environments) = local {
            batch.iter().for_each(|logged| environments.follow(logged));
        }
        let mut pause = Pause::default();
        while let Err(error) = projection.apply(&batch).await {
            let error = anyhow::Error::new(error).context("cannot update the projection");
            pause.after(error).await;
        }
        let now = subcrew_bus::unix_ms(std::time::SystemTime::now());
        let lag = batch.first().map_or(0, |oldest| now - oldest.entry.time_ms);
        let metrics = subcrew_telemetry::metrics();
        metrics
            .projection_lag
            .record(lag.max(0) as f64 / 1000., &[]);
    }
}
