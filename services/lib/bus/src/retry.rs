//! Trying again.

use std::time::{Duration, Instant};

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder, Retryable};

const LONGEST_WAIT: Duration = Duration::from_millis(1280);
const WAITS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_max_delay(LONGEST_WAIT)
    .without_max_times();
/// A fault is logged once the wait after it has grown to this.
const LASTING: Duration = Duration::from_millis(500);
/// How long a cluster may take to replace a server that has died.
const ELECTION: Duration = Duration::from_secs(20);

/// The growing wait in a loop that must succeed in the end.
pub struct Pause {
    waits: ExponentialBackoff,
    logged: String,
}

impl Default for Pause {
    fn default() -> Self {
        Self {
            waits: WAITS.build(),
            logged: String::new(),
        }
    }
}

impl Pause {
    pub async fn after(&mut self, error: anyhow::Error) {
        let wait = self.waits.next().unwrap_or(LONGEST_WAIT);
        log_once(&mut self.logged, &error, wait);
        tokio::time::sleep(wait).await;
    }
}

/// Tries again for as long as an election may take.
pub async fn through_election<T, Tried>(attempt: impl Fn() -> Tried) -> Result<T>
where
    Tried: Future<Output = Result<T>>,
{
    let (began, mut logged) = (Instant::now(), String::new());
    let tries = attempt.retry(WAITS).when(|_| began.elapsed() < ELECTION);
    tries
        .notify(|error, wait| log_once(&mut logged, error, wait))
        .await
}

fn log_once(logged: &mut String, error: &anyhow::Error, wait: Duration) {
    let cause = format!("{error:#}");
    if wait >= LASTING && cause != *logged {
        tracing::warn!("{cause}; trying again");
        *logged = cause;
    }
}
