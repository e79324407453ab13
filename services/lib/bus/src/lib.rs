//! Everything that services say to each other, over NATS JetStream: the log, commands, job queues
//! with their leases, blobs, live transcripts, the state of hosts and providers, and requests within
//! a host. It also backs the log up, and mirrors it in local mode.
//!
//! The crate moves messages and holds no rule. No other crate names a subject or a stream.

mod backup;
mod blobs;
mod clock;
mod commands;
mod connection;
mod consumers;
mod deadlines;
mod follow;
mod forge;
mod jobs;
mod live;
mod log;
mod lookup;
mod mirror;
mod presence;
mod providers;
mod recalls;
mod retention;
mod retry;
mod silence;
mod streams;
mod subscription;
mod tls;
mod wire;
mod worker;
mod worktrees;

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use async_nats::{
    HeaderMap,
    jetstream::{self, context::PublishError},
};
use bytes::Bytes;

pub use backup::{Backup, Copied};
pub use blobs::blob_name;
pub use clock::Clock;
pub use commands::Request;
pub use connection::{Misconfigured, Servers};
pub use deadlines::Deadlines;
pub use forge::NO_FORGE_SERVICE;
pub use jobs::Queue;
pub use log::Logged;
pub use mirror::{Contents, Inspection, Mirror};
pub use presence::{HeldJob, HostState, WorkerState};
pub use retry::Pause;
use retry::through_election;
pub use streams::Streams;
pub use subcrew_proto::Pool;
pub use subscription::Backlog;
pub use tls::Tls;
pub use worker::Worker;
pub use worktrees::no_worktree_manager;

/// One connection to NATS. Clones share it, and it reconnects by itself.
#[derive(Clone)]
pub struct Bus {
    client: async_nats::Client,
    jetstream: jetstream::Context,
    streams: Streams,
    /// When the last outage ended. Its receivers are told of each new connection to a server.
    connected: tokio::sync::watch::Sender<Instant>,
    has_own_server: bool,
    mirror: Option<Mirror>,
    deadlines: Deadlines,
    clock: Clock,
    workers: worker::Workers,
}

impl Bus {
    /// Returns the message's position, once its stream has stored it.
    async fn store(
        &self,
        subject: String,
        headers: HeaderMap,
        payload: impl Into<Bytes>,
    ) -> Result<u64, PublishError> {
        let sent = self
            .jetstream
            .publish_with_headers(subject, headers, payload.into());
        Ok(sent.await?.await?.sequence)
    }

    /// The same, for a message without headers.
    async fn put(&self, subject: String, payload: impl Into<Bytes>) -> Result<()> {
        self.jetstream
            .publish(subject, payload.into())
            .await?
            .await?;
        Ok(())
    }

    /// Gives what was published a moment to leave this process.
    async fn flush(&self) {
        let _ = tokio::time::timeout(Duration::from_secs(1), self.client.flush()).await;
    }
}

fn is_token(name: &str, longest: usize) -> bool {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    (1..=longest).contains(&name.len()) && name.bytes().all(plain)
}

/// Refuses a project id that could not be a subject token and a folder's name.
pub fn check_project(project: &str) -> Result<()> {
    ensure!(
        is_token(project, 64),
        "a project's id is 1 to 64 letters, digits, '-' and '_', not {project:?}"
    );
    Ok(())
}

/// The same for a host's name, which is also part of its queues' names.
pub fn check_host(host: &str) -> Result<()> {
    ensure!(
        is_token(host, 200),
        "a host's name is 1 to 200 letters, digits, '-' and '_', not {host:?}"
    );
    Ok(())
}

/// A time as messages carry it.
pub fn unix_ms(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as i64)
}
