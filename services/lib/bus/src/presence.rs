//! Which workers are alive and what they do, and which hosts are drained: two key-value buckets.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use futures::future::try_join_all;
use prost::Message;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

use crate::{
    Bus, Pause, Pool, check_host,
    follow::Follower,
    streams::{DRAINS, DRAINS_PREFIX, HOSTS, HOSTS_PREFIX},
    through_election,
};

/// A host that has a live worker, or is drained.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostState {
    pub name: String,
    /// Its workers take no more jobs.
    pub drained: bool,
    pub workers: Vec<WorkerState>,
}

impl HostState {
    pub fn workers_of(&self, pool: Pool) -> impl Iterator<Item = &WorkerState> {
        self.workers.iter().filter(move |it| it.pool == pool.name())
    }

    pub fn offers(&self, pool: Pool) -> bool {
        !self.drained && self.workers_of(pool).next().is_some()
    }

    pub fn is_disk_full(&self) -> bool {
        self.workers.iter().any(|worker| worker.is_disk_full)
    }
}

/// What a worker says of itself, whenever that changes and three times in each lease time.
#[derive(Clone, PartialEq, Message)]
pub struct WorkerState {
    /// A [`Pool::name`].
    #[prost(string, tag = "1")]
    pub pool: String,
    #[prost(string, tag = "2")]
    pub host: String,
    #[prost(string, tag = "3")]
    pub version: String,
    #[prost(uint32, tag = "4")]
    pub slots: u32,
    #[prost(message, repeated, tag = "5")]
    pub jobs: Vec<HeldJob>,
    /// It counts as alive for this long. 0: it has left.
    #[prost(uint64, tag = "6")]
    pub lease_ms: u64,
    /// Tells it from the others of its pool on its host.
    #[prost(string, tag = "7")]
    pub id: String,
    #[prost(bool, tag = "8")]
    pub is_disk_full: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct HeldJob {
    #[prost(string, tag = "1")]
    pub project: String,
    #[prost(string, tag = "2")]
    pub run: String,
    #[prost(string, tag = "3")]
    pub node: String,
    #[prost(uint32, tag = "4")]
    pub job: u32,
    #[prost(uint32, tag = "5")]
    pub lease: u32,
    /// An agent's role, or the kind of a job that needs no agent.
    #[prost(string, tag = "6")]
    pub activity: String,
    #[prost(int64, tag = "7")]
    pub since_ms: i64,
    /// It came from its host's own queue.
    #[prost(bool, tag = "8")]
    pub is_bound: bool,
}

/// A drained host's value. Any other is an undrained one's.
const DRAINED: &[u8] = b"drained";

/// A worker's key is this and its id.
fn keys_of(pool: &str, host: &str) -> String {
    format!("{HOSTS_PREFIX}{pool}.{host}.")
}

fn drain_key(host: &str) -> String {
    format!("{DRAINS_PREFIX}{host}")
}

impl Bus {
    pub(crate) async fn stay_present(&self, mut state: watch::Receiver<WorkerState>) {
        let mut connections = self.connected.subscribe();
        loop {
            let now = WorkerState {
                is_disk_full: self.is_disk_full(),
                ..state.borrow_and_update().clone()
            };
            let (began, usual) = (Instant::now(), Duration::from_millis(now.lease_ms / 3));
            let soon = began + usual.min(self.silence());
            let next = match timeout_at(soon, self.beat(&now)).await {
                Ok(Ok(())) => began + usual,
                _ => {
                    tracing::debug!("this worker's heartbeat was not stored");
                    soon
                }
            };
            tokio::select! {
                _ = timeout_at(next, state.changed()) => {}
                // A restarted server has forgotten the beats.
                _ = connections.changed() => {}
            }
        }
    }

    pub(crate) async fn beat(&self, state: &WorkerState) -> Result<()> {
        let key = keys_of(&state.pool, &state.host) + &state.id;
        self.put(key, state.encode_to_vec()).await
    }

    async fn last_beat(&self, key: &str) -> Result<(WorkerState, SystemTime)> {
        let Some(beat) = self.last_message(HOSTS, key).await? else {
            return Ok((WorkerState::default(), SystemTime::UNIX_EPOCH));
        };
        let state = WorkerState::decode(beat.payload)?;
        let until = SystemTime::from(beat.time) + Duration::from_millis(state.lease_ms);
        Ok((state, until))
    }

    async fn last_beats(&self, prefix: &str) -> Result<Vec<(WorkerState, SystemTime)>> {
        let keys = self.subjects(HOSTS, prefix).await?.into_keys();
        let keys: Vec<_> = keys.map(|rest| format!("{prefix}{rest}")).collect();
        try_join_all(keys.iter().map(|key| self.last_beat(key))).await
    }

    async fn present_until(&self, pool: Pool, host: &str) -> Result<SystemTime> {
        let beats = self.last_beats(&keys_of(pool.name(), host)).await?;
        let able = beats.into_iter().filter(|(worker, _)| !worker.is_disk_full);
        let latest = able.map(|(_, until)| until).max();
        Ok(latest.unwrap_or(SystemTime::UNIX_EPOCH))
    }

    /// Until when a worker of `pool` on `host` may be expected to take a job, unless it is heard
    /// from again. It takes none without its worktree-manager, or with a full disk.
    pub async fn alive_until(&self, pool: Pool, host: &str) -> Result<SystemTime> {
        if self.is_drained(host).await? {
            return Ok(SystemTime::UNIX_EPOCH);
        }
        let manager = self.present_until(Pool::Worktree, host).await?;
        Ok(self.present_until(pool, host).await?.min(manager))
    }

    /// The jobs that workers of `pool` on `host` last said they held, and until when each counts as alive.
    pub async fn held_jobs(&self, pool: Pool, host: &str) -> Result<Vec<(HeldJob, SystemTime)>> {
        let beats = self.last_beats(&keys_of(pool.name(), host)).await?;
        let held = beats.into_iter().flat_map(|(worker, until)| {
            let jobs = worker.jobs.into_iter();
            jobs.map(move |job| (job, until))
        });
        Ok(held.collect())
    }

    /// The hosts that have a live worker or are drained, by name.
    pub async fn hosts(&self) -> Result<Vec<HostState>> {
        let mut hosts = BTreeMap::<String, HostState>::new();
        for (worker, until) in self.last_beats(HOSTS_PREFIX).await? {
            if worker.lease_ms > 0 && until > SystemTime::now() {
                let host = hosts.entry(worker.host.clone()).or_default();
                host.workers.push(worker);
            }
        }
        for name in self.subjects(DRAINS, DRAINS_PREFIX).await?.into_keys() {
            if self.is_drained(&name).await? {
                hosts.entry(name).or_default().drained = true;
            }
        }
        let named = |(name, host)| HostState { name, ..host };
        Ok(hosts.into_iter().map(named).collect())
    }

    /// The workers of a drained host finish their jobs and take no more, also after a restart.
    pub async fn set_drained(&self, host: &str, drained: bool) -> Result<()> {
        check_host(host)?;
        let value = if drained { DRAINED } else { b"" };
        through_election(|| self.put(drain_key(host), value)).await
    }

    async fn is_drained(&self, host: &str) -> Result<bool> {
        let last = self.last_message(DRAINS, &drain_key(host)).await?;
        Ok(last.is_some_and(|message| message.payload == DRAINED))
    }

    /// Keeps `open` true while the host is not drained, without end.
    pub(crate) async fn follow_drain(&self, host: &str, open: &watch::Sender<bool>) {
        let mut pause = Pause::default();
        let last = loop {
            match self.last_message(DRAINS, &drain_key(host)).await {
                Ok(last) => break last,
                Err(error) => pause.after(error.context("cannot read the drains")).await,
            }
        };
        let (position, mut value) = last.map(|m| (m.sequence, m.payload)).unwrap_or_default();
        let mut changes = Follower::new(self, DRAINS, drain_key(host), position);
        loop {
            if value == DRAINED {
                tracing::info!("this host is drained, and takes no more jobs");
            }
            open.send_replace(value != DRAINED);
            value = changes.next().await.1.payload;
        }
    }
}
