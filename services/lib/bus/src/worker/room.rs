//! A worker whose disk is full would only use up its jobs' retries, so it leaves them to other hosts.
//! If no other can do them it takes them, so that their failure reaches a person.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use super::WorkLoop;
use crate::{Bus, HostState, Pool};

const LOOK_AGAIN: Duration = Duration::from_millis(250);

pub type DiskGauge = Arc<dyn Fn() -> bool + Send + Sync>;

impl Bus {
    /// Tells this connection's workers how to find out whether their disk is full.
    pub fn with_disk(mut self, is_full: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.workers.is_disk_full = Some(Arc::new(is_full));
        self
    }

    pub(crate) fn is_disk_full(&self) -> bool {
        (self.workers.is_disk_full.as_ref()).is_some_and(|is_full| is_full())
    }
}

impl<F> WorkLoop<F> {
    /// Fails if a job is better left to another host.
    pub(super) async fn check_room(&self) -> Result<()> {
        let can_step_in = |host: &HostState| {
            host.name != self.worker.host
                && !host.is_disk_full()
                && host.offers(self.pool)
                && host.offers(Pool::Worktree)
        };
        ensure!(
            !self.bus.is_disk_full() || !self.bus.hosts().await?.iter().any(can_step_in),
            "this host's disk is full, so it leaves jobs to the others; \
             free some space, as with `subcrew gc --all`"
        );
        Ok(())
    }

    pub(super) async fn await_room(&self) {
        let mut logged = String::new();
        while let Err(cause) = self.check_room().await {
            if logged != cause.to_string() {
                tracing::warn!("{cause:#}");
                logged = cause.to_string();
            }
            // Its own disk is cheap to look at. The other hosts tell of theirs only this often.
            let asked = Instant::now();
            while self.bus.is_disk_full() && asked.elapsed() < self.worker.lease / 3 {
                tokio::time::sleep(LOOK_AGAIN).await;
            }
        }
    }
}
