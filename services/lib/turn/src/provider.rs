//! Keeping to a provider's cap and cool-down. A job that must wait ends at once, and so holds no slot.

use std::time::SystemTime;

use anyhow::{Result, anyhow};
use subcrew_bus::unix_ms;
use subcrew_domain::provider;
use subcrew_proto::{self as pb, job::Kind};

use crate::{SetBack, Turn, agent::routed};

fn now() -> i64 {
    unix_ms(SystemTime::now())
}

impl Turn {
    /// Fails if the job's agent could not start now, which spares the making of a worktree.
    pub(crate) async fn could_start(&self) -> Result<()> {
        let turn = match &self.job.kind {
            Some(Kind::Implement(job)) => &job.turn,
            Some(Kind::Review(job)) => &job.turn,
            Some(Kind::Consult(job)) => &job.turn,
            _ => &None,
        };
        match turn.as_ref().zip(self.job.config.as_ref()) {
            Some((turn, config)) => {
                self.require_manager().await?;
                self.ask_to_start(&routed(config, turn)?.provider(), false)
                    .await
            }
            None => Ok(()),
        }
    }

    /// Counts a start, which must follow at once.
    pub(crate) async fn count_start(&self, name: &str) -> Result<()> {
        self.ask_to_start(name, true).await
    }

    async fn ask_to_start(&self, name: &str, counts: bool) -> Result<()> {
        let cap = self.limits().starts_per_minute;
        let asked = self.bus.change_provider(name, |state| {
            let mut after = state.clone();
            provider::start(&mut after, name, cap, now())?;
            if counts {
                *state = after;
            }
            Ok(())
        });
        asked.await?.map_err(|setback| anyhow!(SetBack(setback)))
    }

    /// The job's own setback is reported even if this fails; the next agent then meets the limit too.
    pub(crate) async fn cool_down(&self, name: &str, resets_at_ms: i64) {
        let backoff_ms = self.limits().backoff_ms;
        let cool = |state: &mut _| provider::cool_down(state, resets_at_ms, backoff_ms, now());
        if let Err(error) = self.bus.change_provider(name, cool).await {
            tracing::warn!("{error:#}");
        }
    }

    fn limits(&self) -> pb::Limits {
        let limits = self.job.config.as_ref().and_then(|config| config.limits);
        limits.unwrap_or_default()
    }
}
