//! The kinds of failure that the scheduler treats differently.

use std::io;

use anyhow::Result;
pub use subcrew_git::needs_person;
use subcrew_git::{NeedsPerson, NotASha, Rejected};
use subcrew_proto::{Setback, SetbackKind};
use tokio_util::sync::CancellationToken;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the job was called off, or has gone to a later lease")]
    Over,
    #[error("no space left on device")]
    DiskFull,
}

pub fn is_disk_full(error: &anyhow::Error) -> bool {
    use io::ErrorKind::{QuotaExceeded, StorageFull};
    error.chain().any(|cause| {
        let kind = cause.downcast_ref().map(io::Error::kind);
        matches!(kind, Some(StorageFull | QuotaExceeded))
            || matches!(cause.downcast_ref(), Some(Fault::DiskFull))
    })
}

/// Logs a failure, and puts it as the scheduler is told of it.
pub fn setback(error: &anyhow::Error) -> Setback {
    if !matches!(error.downcast_ref(), Some(Fault::Over)) {
        tracing::warn!("{error:#}");
    }
    if is_disk_full(error) {
        let words =
            format!("the disk is full; free some space, as with `subcrew gc --all` ({error:#})");
        return Setback::new(SetbackKind::Crash, words);
    }
    let kind = match error.downcast_ref() {
        _ if error.is::<NeedsPerson>() || error.is::<NotASha>() || error.is::<Rejected>() => {
            SetbackKind::NeedsPerson
        }
        Some(Fault::Over) => SetbackKind::Interrupted,
        Some(Fault::DiskFull) | None => SetbackKind::Crash,
    };
    Setback::new(kind, format!("{error:#}"))
}

/// Only for work that may be dropped half-way: a wait, or a fetch.
pub async fn unless_cancelled<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    cancel.run_until_cancelled(work).await.ok_or(Fault::Over)?
}
