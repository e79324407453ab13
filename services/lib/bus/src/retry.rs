//! Trying again.

use std::time::{Duration, Instant};

use anyhow::Result;

/// The wait between tries of something that must succeed in the end.
#[derive(Default)]
pub struct Pause {
    tries: u32,
    logged: String,
}

impl Pause {
    /// Waits 20 ms at first, and up to 1.3 s later. A fault that lasts is logged, once for each cause.
    pub async fn after(&mut self, error: anyhow::Error) {
        let cause = format!("{error:#}");
        if self.tries >= 5 && cause != self.logged {
            tracing::warn!("{cause}; trying again");
            self.logged = cause;
        }
        tokio::time::sleep(Duration::from_millis(20 << self.tries.min(6))).await;
        self.tries = self.tries.saturating_add(1);
    }
}

/// Tries again for as long as a cluster may take to replace a server that has died.
pub async fn through_election<T, Tried>(attempt: impl Fn() -> Tried) -> Result<T>
where
    Tried: Future<Output = Result<T>>,
{
    const ELECTION: Duration = Duration::from_secs(20);
    let (began, mut pause) = (Instant::now(), Pause::default());
    loop {
        match attempt().await {
            Err(error) if began.elapsed() < ELECTION => pause.after(error).await,
            done => return done,
        }
    }
}
