//! Which hosts are alive, in a key-value bucket: each worker renews its key within its lease time.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::{
    Bus, Pool,
    streams::{HOSTS, HOSTS_PREFIX},
};

fn key(pool: Pool, host: &str) -> String {
    format!("{HOSTS_PREFIX}{}.{host}", pool.name())
}

impl Bus {
    pub(crate) async fn stay_present(&self, pool: Pool, host: &str, lease: Duration) {
        loop {
            let value = lease.as_millis().to_string();
            // A beat that is lost is made up for by the next.
            let _ = self.client.publish(key(pool, host), value.into()).await;
            tokio::time::sleep(lease / 3).await;
        }
    }

    /// Until when the worker of `pool` on `host` counts as alive, unless it is heard from again.
    pub async fn alive_until(&self, pool: Pool, host: &str) -> Result<SystemTime> {
        let Some(beat) = self.last_message(HOSTS, &key(pool, host)).await? else {
            return Ok(SystemTime::UNIX_EPOCH);
        };
        let lease = Duration::from_millis(str::from_utf8(&beat.payload)?.parse()?);
        Ok(SystemTime::from(beat.time) + lease)
    }
}
