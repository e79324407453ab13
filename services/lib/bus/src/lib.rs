//! Everything that services say to each other, over NATS JetStream: the log, commands, job queues
//! with their leases, blobs, live transcripts and requests within a host.
//!
//! The crate moves messages and holds no rule. No other crate names a subject or a stream.

mod blobs;
mod commands;
mod follow;
mod jobs;
mod live;
mod log;
mod presence;
mod streams;
mod wire;
mod worker;
mod worktrees;

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use async_nats::{ConnectOptions, ServerAddr, jetstream};

pub use blobs::blob_name;
pub use commands::Request;
pub use jobs::Pool;
pub use log::Logged;
pub use worker::Worker;

/// One connection to NATS. Clones share it, and it reconnects by itself.
#[derive(Clone)]
pub struct Bus {
    client: async_nats::Client,
    jetstream: jetstream::Context,
    blobs: jetstream::object_store::ObjectStore,
}

impl Bus {
    /// Connects to one of the comma-separated `urls`, and creates the streams that are missing.
    /// Credentials are taken from the first URL.
    pub async fn connect(urls: &str) -> Result<Self> {
        let servers = urls
            .split(',')
            .map(|url| url.trim().parse())
            .collect::<Result<Vec<ServerAddr>, _>>()
            .context("the NATS URL is not valid")?;
        let mut options = ConnectOptions::new()
            .name("subcrew")
            .reconnect_delay_callback(|tries| Duration::from_millis(50 * tries.min(20) as u64));
        match (servers[0].username(), servers[0].password()) {
            (Some(user), Some(password)) => {
                options = options.user_and_password(user.into(), password.into());
            }
            (Some(token), None) => options = options.token(token.into()),
            _ => {}
        }
        let client = options
            .connect(servers)
            .await
            .context("cannot connect to NATS")?;
        let jetstream = jetstream::new(client.clone());
        let blobs = streams::create(&jetstream)
            .await
            .context("cannot set up JetStream; is it enabled on this server?")?;
        Ok(Self {
            client,
            jetstream,
            blobs,
        })
    }

    pub fn server_version(&self) -> String {
        self.client.server_info().version
    }
}

/// Refuses a project id that could not be a subject token and a folder's name.
pub fn check_project(project: &str) -> Result<()> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    ensure!(
        (1..=64).contains(&project.len()) && project.bytes().all(plain),
        "a project's id is 1 to 64 letters, digits, '-' and '_', not {project:?}"
    );
    Ok(())
}

/// A time as messages carry it.
pub fn unix_ms(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as i64)
}

/// The wait between tries of something that must succeed in the end.
#[derive(Default)]
pub struct Pause(u32);

impl Pause {
    /// Waits 20 ms at first, and up to 1.3 s later. A fault that lasts is logged, once.
    pub async fn after(&mut self, error: anyhow::Error) {
        if self.0 == 5 {
            tracing::warn!("{error:#}; trying again");
        }
        tokio::time::sleep(Duration::from_millis(20 << self.0.min(6))).await;
        self.0 = self.0.saturating_add(1);
    }
}
