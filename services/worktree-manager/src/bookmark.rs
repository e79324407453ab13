//! How far the log has been read, so that a start need not read all of it.
//!
//! The file is only a shortcut. One that is missing, damaged or of another log is passed over.

use std::fs;

use anyhow::{Result, bail};
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use subcrew_bus::Bus;
use subcrew_host::Host;
use tokio::sync::watch;

use crate::open_work::OpenWork;

/// The entries between two bookmarks.
pub const EVERY: u64 = 500;

#[derive(Default, Serialize, Deserialize)]
pub struct Bookmark {
    pub position: u64,
    /// Of the entry at the position.
    command_id: String,
    open_work: OpenWork,
}

impl Bookmark {
    pub async fn load(host: &Host, bus: &Bus) -> Option<Self> {
        let found: Self = serde_json::from_slice(&fs::read(host.bookmark()).ok()?).ok()?;
        let last = bus.entry_at(found.position).await.ok()??;
        (last.command_id == found.command_id).then_some(found)
    }
}

/// Keeps `open_work` up with the log, without end.
pub async fn follow(host: &Host, bus: &Bus, open_work: watch::Sender<OpenWork>) -> Result<()> {
    let start = Bookmark::load(host, bus).await.unwrap_or_default();
    open_work.send_replace(start.open_work);
    let (mut entries, mut due) = (bus.follow_log(start.position), start.position + EVERY);
    while let Some(logged) = entries.next().await {
        open_work.send_if_modified(|open_work| open_work.read(&logged.entry));
        if logged.position >= due {
            due = logged.position + EVERY;
            let bookmark = Bookmark {
                position: logged.position,
                command_id: logged.entry.command_id,
                open_work: open_work.borrow().clone(),
            };
            if let Err(error) = fs::write(host.bookmark(), serde_json::to_vec(&bookmark)?) {
                tracing::warn!("cannot note how far the log is read: {error}");
            }
        }
    }
    bail!("the log has ended")
}
