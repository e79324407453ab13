//! Ctrl-C and SIGTERM.

use subcrew_client::error::{Error, Result};
use tokio::signal::unix::{SignalKind, signal};

/// Resolves at SIGTERM or SIGINT. Both are caught from this call on.
pub fn stop_requested() -> Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Does `work`, unless Ctrl-C ends it with `interruption`.
pub async fn interruptible<T>(
    work: impl Future<Output = Result<T>>,
    interruption: Error,
) -> Result<T> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    tokio::select! {
        biased;
        _ = interrupt.recv() => Err(interruption),
        done = work => done,
    }
}
