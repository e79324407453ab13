//! What a turn has used so far, and the stop at a spend cap.

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::Usage;

/// Shared by a turn and whoever runs it. Its clones are the same meter.
#[derive(Clone, Default)]
pub struct Meter {
    usage: watch::Sender<Usage>,
    stop: CancellationToken,
    /// What the turn may cost. A program that can keep to that by itself is told.
    pub allowance_usd: Option<f64>,
}

impl Meter {
    pub fn with_allowance(allowance_usd: Option<f64>) -> Meter {
        Meter {
            allowance_usd,
            ..Meter::default()
        }
    }

    /// Changes whenever the agent reports more.
    pub fn usage(&self) -> watch::Receiver<Usage> {
        self.usage.subscribe()
    }

    /// Ends the turn as over budget, unless it has its result already.
    pub fn stop(&self) {
        self.stop.cancel();
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }

    pub(crate) async fn stopped(&self) {
        self.stop.cancelled().await;
    }

    /// Says whether that is news.
    pub(crate) fn show(&self, usage: Usage) -> bool {
        (self.usage).send_if_modified(|shown| std::mem::replace(shown, usage) != usage)
    }
}
