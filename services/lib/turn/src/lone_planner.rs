//! A job that needs an agent, in the hands of a planner whose host has no worktree-manager.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use subcrew_bus::{Pool, no_worktree_manager};
use subcrew_proto::{Setback, SetbackKind};

use crate::{SetBack, Turn};

const LOOK_AGAIN: Duration = Duration::from_millis(250);

impl Turn {
    /// Returns once this host's manager answers. Until then the job is given back if another host can
    /// do it. If managers run, but for a lease time none beside a planner, a person must mend that.
    pub(crate) async fn find_manager(&self) -> Result<()> {
        let name = self.host.name();
        // The other runners have asked before they took the job.
        if self.pool != Pool::Planner || self.bus.has_worktree_manager(name).await {
            return Ok(());
        }
        let words = format!(
            "a planner cannot take its turn: {}",
            no_worktree_manager(name)
        );
        tracing::warn!("{words}");
        let mut since = Instant::now();
        while !self.bus.has_worktree_manager(name).await {
            ensure!(!self.cancel.is_cancelled(), "{words}");
            let mut managed = self.bus.hosts().await.unwrap_or_default();
            managed.retain(|host| host.name != name && host.offers(Pool::Worktree));
            if managed.is_empty() {
                since = Instant::now();
            } else if managed.iter().any(|host| host.offers(Pool::Planner)) {
                bail!(SetBack(Setback::new(SetbackKind::Throttled, words)));
            } else if since.elapsed() > self.lease_time {
                bail!(SetBack(Setback::new(SetbackKind::NeedsPerson, words)));
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        Ok(())
    }
}
