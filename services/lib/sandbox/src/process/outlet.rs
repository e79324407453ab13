//! Hands output to the caller.

use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

/// How long after a time-out the last output may take.
const PATIENCE: Duration = Duration::from_secs(3);

/// A slow receiver slows the program down. One that is gone, or stalled past a cancel or a
/// time-out, holds nothing up.
pub struct Outlet {
    sender: mpsc::Sender<Bytes>,
    cancel: CancellationToken,
    opened: Instant,
    limit: Duration,
}

impl Outlet {
    pub fn new(
        sender: mpsc::Sender<Bytes>,
        timeout: Option<Duration>,
        cancel: &CancellationToken,
    ) -> Outlet {
        Outlet {
            sender,
            cancel: cancel.clone(),
            opened: Instant::now(),
            limit: timeout.unwrap_or(Duration::MAX).saturating_add(PATIENCE),
        }
    }

    pub async fn send(&self, bytes: Vec<u8>) {
        if !bytes.is_empty() {
            tokio::select! {
                biased;
                _ = self.sender.send(bytes.into()) => {}
                () = self.cancel.cancelled() => {}
                () = sleep(self.limit.saturating_sub(self.opened.elapsed())) => {}
            }
        }
    }
}
