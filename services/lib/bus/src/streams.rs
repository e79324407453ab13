//! The streams and their subjects. `deploy/helm/files/nats.conf` says who may use which.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use async_nats::{
    Client,
    jetstream::{
        Context,
        stream::{Config, DiscardPolicy, RetentionPolicy, StorageType},
    },
};

use crate::Misconfigured;

pub const LOG: &str = "SUBCREW_LOG";
pub const JOBS: &str = "SUBCREW_JOBS";
pub const RECALLS: &str = "SUBCREW_RECALLS";
pub const LIVE: &str = "SUBCREW_LIVE";
pub const HOSTS: &str = "KV_subcrew_hosts";
pub const DRAINS: &str = "KV_subcrew_drains";
pub const PROVIDERS: &str = "KV_subcrew_providers";
pub const BLOBS: &str = "OBJ_subcrew_blobs";

pub const LOG_PREFIX: &str = "subcrew.log.";
/// A subject of the log that no project can have.
pub const LOG_PROBE: &str = "subcrew.log.no.project";
pub const JOBS_PREFIX: &str = "subcrew.jobs.";
pub const RECALLS_PREFIX: &str = "subcrew.recalls.";
pub const LIVE_PREFIX: &str = "subcrew.live.";
pub const HOSTS_PREFIX: &str = "$KV.subcrew_hosts.";
pub const DRAINS_PREFIX: &str = "$KV.subcrew_drains.";
pub const PROVIDERS_PREFIX: &str = "$KV.subcrew_providers.";
pub const CHUNKS_PREFIX: &str = "$O.subcrew_blobs.C.";
pub const COPIES_PREFIX: &str = "$O.subcrew_blobs.M.";

/// Older clusters store both of two racing appends, or can lose a whole stream.
const OLDEST_REPLICATING: [u32; 3] = [2, 10, 23];

/// What a connection does about streams that are missing.
#[derive(Clone, Copy)]
pub enum Streams {
    /// By default there are three replicas on a cluster. An existing stream is left as it is.
    Create { replicas: Option<usize> },
    /// Fail, for only the scheduler may create them.
    Expect,
    /// The same for the log and the blobs. The store of a stopped server or an older version may lack others.
    ExpectStored,
}

fn configs() -> Vec<Config> {
    let stream = |name: &str, prefix: &str| Config {
        name: name.into(),
        subjects: vec![format!("{prefix}>")],
        ..Config::default()
    };
    // The client cannot create a key-value bucket on server 2.9, but it can create its stream.
    let bucket = |name: &str, prefix: &str| Config {
        max_messages_per_subject: 1,
        allow_rollup: true,
        deny_delete: true,
        ..stream(name, prefix)
    };
    vec![
        Config {
            deny_delete: true,
            deny_purge: true,
            discard: DiscardPolicy::New,
            ..stream(LOG, LOG_PREFIX)
        },
        Config {
            retention: RetentionPolicy::WorkQueue,
            ..stream(JOBS, JOBS_PREFIX)
        },
        // A worker that has missed one is told by the refusal of its report.
        Config {
            max_messages: 20_000,
            ..stream(RECALLS, RECALLS_PREFIX)
        },
        Config {
            max_age: Duration::from_secs(7 * 24 * 3600),
            max_messages: 20_000,
            ..stream(LIVE, LIVE_PREFIX)
        },
        Config {
            storage: StorageType::Memory,
            max_age: Duration::from_secs(3600),
            ..bucket(HOSTS, HOSTS_PREFIX)
        },
        bucket(DRAINS, DRAINS_PREFIX),
        bucket(PROVIDERS, PROVIDERS_PREFIX),
        // The client's own object store lets a replica that lags say that a new blob is missing.
        Config {
            name: BLOBS.into(),
            subjects: vec![format!("{CHUNKS_PREFIX}>"), format!("{COPIES_PREFIX}>")],
            discard: DiscardPolicy::New,
            // With roll-ups, which an object store usually allows, any writer could empty it.
            allow_rollup: false,
            deny_delete: true,
            deny_purge: true,
            ..Config::default()
        },
    ]
}

/// Succeeds once every stream is there.
pub async fn open(client: &Client, jetstream: &Context, streams: Streams) -> Result<()> {
    let server = client.server_info();
    for mut config in configs() {
        let stream = match streams {
            Streams::Create { replicas } => {
                let usual = if server.cluster.is_some() { 3 } else { 1 };
                config.num_replicas = replicas.unwrap_or(usual);
                check_replicas(config.num_replicas, &server.version)?;
                let made = jetstream.get_or_create_stream(config).await;
                made.context("cannot set up JetStream; is it enabled, and are its servers up?")?
            }
            Streams::ExpectStored if config.name != LOG && config.name != BLOBS => {
                continue;
            }
            Streams::Expect | Streams::ExpectStored => {
                let found = jetstream.get_stream(config.name).await;
                found.context("the streams are not there yet; a scheduler creates them")?
            }
        };
        check_replicas(stream.cached_info().config.num_replicas, &server.version)?;
    }
    Ok(())
}

fn check_replicas(replicas: usize, version: &str) -> Result<()> {
    let numbers = version
        .split(['.', '-'])
        .map_while(|n| n.parse::<u32>().ok());
    ensure!(
        replicas <= 1 || numbers.ge(OLDEST_REPLICATING),
        Misconfigured(format!(
            "nats-server {version} cannot replicate the log safely; upgrade it to 2.10.23 or later"
        ))
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::check_replicas;

    #[test]
    fn only_servers_that_replicate_safely_may_replicate() {
        for old in ["2.9.10", "2.9.25", "2.10.4", "2.10.22"] {
            assert!(check_replicas(3, old).is_err(), "{old}");
            assert!(check_replicas(1, old).is_ok(), "{old}");
        }
        for new in ["2.10.23", "2.10.27", "2.12.0-RC.1", "3.0.0"] {
            assert!(check_replicas(3, new).is_ok(), "{new}");
        }
    }
}
