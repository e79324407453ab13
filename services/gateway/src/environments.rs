//! In local mode, how long the stored environments of runs, schedules and errands are kept.
//!
//! One goes as soon as the log says that its run or errand has ended. Whatever that misses, as after a
//! refusal or a crash, goes in a sweep, which compares the stored ones with what is under way.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use subcrew_bus::{Bus, Logged};
use subcrew_host::{Host, Owner};
use subcrew_projection::{ACCESS, Projection};
use subcrew_proto::{event::Kind, start_run_request::Variable};
use tokio::sync::Notify;

use crate::error::{Error, Result};

const SWEEP_AGAIN: Duration = Duration::from_secs(5);

pub struct Environments {
    pub host: Host,
    bus: Bus,
    projection: Projection,
    /// Held by a sweep, and by a write from before it stores until it has its answer.
    pub changing: tokio::sync::Mutex<()>,
    following: Mutex<Following>,
    sweep_wanted: Notify,
}

struct Following {
    /// Entries up to here were seen before, and come again only when the projection is rebuilt. They
    /// delete nothing, because a run that ends in one may have been reopened since.
    position: u64,
    /// The run that a write may be about to reopen.
    kept: Option<Owner>,
}

/// While it lives, a run keeps its environment even if it ends.
pub struct Kept<'a>(&'a Environments);

impl Drop for Kept<'_> {
    fn drop(&mut self) {
        self.0.following().kept = None;
    }
}

impl Environments {
    pub async fn new(host: Host, bus: &Bus, projection: &Projection) -> anyhow::Result<Self> {
        let following = Following {
            position: bus.log_end().await?,
            kept: None,
        };
        Ok(Self {
            host,
            bus: bus.clone(),
            projection: projection.clone(),
            changing: tokio::sync::Mutex::default(),
            following: Mutex::new(following),
            sweep_wanted: Notify::new(),
        })
    }

    fn following(&self) -> MutexGuard<'_, Following> {
        (self.following.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    /// The caller must hold the lock [`Self::changing`].
    pub fn keep(&self, run: Owner) -> Kept<'_> {
        self.following().kept = Some(run);
        Kept(self)
    }

    pub async fn store(&self, owner: Owner, variables: Vec<Variable>) -> Result<()> {
        let host = self.host.clone();
        let stored = tokio::task::spawn_blocking(move || host.store_environment(&owner, variables));
        let stored = stored.await.unwrap_or_else(|error| Err(error.into()));
        stored.map_err(Error::Environment)
    }

    /// A scheduled run gets an environment of its own, so that it outlasts its schedule.
    pub fn follow(&self, Logged { position, entry }: &Logged) {
        let mut following = self.following();
        let is_new = *position > following.position;
        following.position = following.position.max(*position);
        for event in &entry.events {
            let run = || Owner::run(&event.run);
            match &event.kind {
                Some(Kind::RunStarted(started)) if !started.schedule.is_empty() => {
                    let schedule = Owner::schedule(&entry.project, &started.schedule);
                    if let Err(error) = self.host.share_environment(&schedule, &run()) {
                        tracing::warn!("cannot store the environment of {}: {error}", event.run);
                    }
                    if !is_new {
                        self.sweep_soon();
                    }
                }
                // The run's own goes when it ends. One that came with the request for a pull request stays.
                Some(Kind::ForgeAttention(attention)) if attention.needed => {
                    let forge = Owner::forge(&event.run);
                    if let Err(error) = self.host.share_environment(&run(), &forge) {
                        tracing::warn!("cannot store the environment of {}: {error}", event.run);
                    }
                    if !is_new {
                        self.sweep_soon();
                    }
                }
                _ if !is_new => {}
                // A write may have just stored another, so it is left to a sweep.
                Some(Kind::ForgeAttention(_)) => self.sweep_soon(),
                Some(Kind::RunStateChanged(changed))
                    if changed.state().has_ended() && following.kept != Some(run()) =>
                {
                    self.forget(&run());
                }
                Some(Kind::ErrandEnded(ended)) if !ended.environment.is_empty() => {
                    self.forget(&Owner::errand(&ended.environment));
                }
                _ => {}
            }
        }
    }

    pub fn sweep_soon(&self) {
        self.sweep_wanted.notify_one();
    }

    /// Sweeps at once, and then whenever it is asked to. Runs without end.
    pub async fn keep_sweeping(&self) {
        loop {
            let alone = self.changing.lock().await;
            let swept = self.sweep().await;
            drop(alone);
            match swept {
                Ok(()) => self.sweep_wanted.notified().await,
                Err(error) => {
                    tracing::warn!("cannot remove the environments of ended runs: {error}");
                    tokio::time::sleep(SWEEP_AGAIN).await;
                }
            }
        }
    }

    /// The caller must hold the lock [`Self::changing`].
    pub async fn sweep(&self) -> Result<()> {
        // First, so that the log has the start of each run that is listed.
        let stored = self.host.stored_environments();
        let stored = stored.map_err(Error::Environment)?;
        let end = self.bus.log_end().await.map_err(Error::bus)?;
        let mut snapshot = self.projection.snapshot_from(ACCESS, end).await?;
        let needed = snapshot.environments().await?;
        for owner in stored.iter().filter(|owner| !needed.contains(owner)) {
            self.forget(owner);
        }
        Ok(())
    }

    fn forget(&self, owner: &Owner) {
        if let Err(error) = self.host.forget_environment(owner) {
            tracing::warn!("cannot remove the stored environment {owner:?}: {error}");
        }
    }
}
