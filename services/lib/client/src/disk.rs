//! A full disk under the state folder. Nothing can be logged then, so runs wait for free space.

use std::time::Duration;

use crate::{
    error::{Error, Result},
    home::Home,
    notice,
};

/// With less than this free, the disk counts as full.
const LEAST_BYTES: u64 = 4 << 20;
/// A disk gives no notice that it has filled, or has space again.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

impl Home {
    pub fn check_disk_space(&self) -> Result<()> {
        if !subcrew_host::lacks_room(self.path(), LEAST_BYTES) {
            return Ok(());
        }
        let cause = format!("the disk that holds {} is full", self.path().display());
        Err(Error::failed(cause)
            .hint("free some space, as with `subcrew gc --all`; unfinished runs then go on"))
    }

    pub async fn await_full_disk(&self) {
        while self.check_disk_space().is_ok() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    pub async fn await_disk_space(&self) {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            if self.check_disk_space().is_ok() {
                return;
            }
        }
    }
}

/// Tells someone who follows a run why nothing moves.
pub struct DiskWatch {
    home: Option<Home>,
    was_full: bool,
}

impl DiskWatch {
    pub fn new(home: Option<Home>) -> Self {
        Self {
            home,
            was_full: false,
        }
    }

    /// Warns once each time that the disk fills.
    pub fn check(&mut self) {
        let full = self
            .home
            .as_ref()
            .and_then(|home| home.check_disk_space().err());
        if let (Some(error), false) = (&full, self.was_full) {
            notice::warn(format!("{}; {}", error.cause, error.hints.join("; ")));
        }
        self.was_full = full.is_some();
    }
}
