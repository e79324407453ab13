//! The streams and their subjects.

use std::time::Duration;

use anyhow::Result;
use async_nats::jetstream::{
    Context,
    object_store::{self, ObjectStore},
    stream::{Config, DiscardPolicy, RetentionPolicy, StorageType},
};

pub const LOG: &str = "SUBCREW_LOG";
pub const JOBS: &str = "SUBCREW_JOBS";
pub const LIVE: &str = "SUBCREW_LIVE";
pub const HOSTS: &str = "KV_subcrew_hosts";
const BLOBS: &str = "subcrew_blobs";

pub const LOG_PREFIX: &str = "subcrew.log.";
pub const JOBS_PREFIX: &str = "subcrew.jobs.";
pub const LIVE_PREFIX: &str = "subcrew.live.";
pub const HOSTS_PREFIX: &str = "$KV.subcrew_hosts.";

/// An existing stream is left as it is, with the replicas that its operator gave it.
pub async fn create(jetstream: &Context) -> Result<ObjectStore> {
    let stream = |name: &str, prefix: &str| Config {
        name: name.into(),
        subjects: vec![format!("{prefix}>")],
        ..Config::default()
    };
    let streams = [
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
        Config {
            max_age: Duration::from_secs(7 * 24 * 3600),
            max_messages: 20_000,
            ..stream(LIVE, LIVE_PREFIX)
        },
        // The client cannot create a key-value bucket on server 2.9, but it can create its stream.
        Config {
            storage: StorageType::Memory,
            max_messages_per_subject: 1,
            max_age: Duration::from_secs(3600),
            allow_rollup: true,
            deny_delete: true,
            ..stream(HOSTS, HOSTS_PREFIX)
        },
    ];
    for config in streams {
        jetstream.get_or_create_stream(config).await?;
    }
    if let Ok(blobs) = jetstream.get_object_store(BLOBS).await {
        return Ok(blobs);
    }
    let config = object_store::Config {
        bucket: BLOBS.into(),
        ..Default::default()
    };
    Ok(jetstream.create_object_store(config).await?)
}
