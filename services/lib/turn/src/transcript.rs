//! Keeping a turn's transcript: live for those who follow it, and then as a blob for good.

use std::{collections::VecDeque, time::Duration};

use bytes::Bytes;
use subcrew_bus::Bus;
use subcrew_proto as pb;
use tokio::{sync::mpsc, time::MissedTickBehavior};
use tokio_util::sync::CancellationToken;

/// A longer transcript keeps its start and its end.
const START_BYTES: usize = 4 << 20;
const END_BYTES: usize = 1 << 20;
const PIECE_BYTES: usize = 32 << 10;
/// Each live piece is a write to disk, so what comes within this time is sent as one.
const GATHER: Duration = Duration::from_millis(150);

/// Returns all that is to be stored, once `written` closes.
pub async fn gather(
    bus: &Bus,
    job: &pb::Job,
    mut written: mpsc::Receiver<Bytes>,
    cancel: &CancellationToken,
) -> Vec<u8> {
    let (mut start, mut end, mut left_out) = (Vec::new(), VecDeque::<u8>::new(), 0);
    // How much has been sent live. After a gap nothing more is, so that it stays the blob's start.
    let mut sent = Some(0);
    let mut gather = tokio::time::interval_at(tokio::time::Instant::now() + GATHER, GATHER);
    gather.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let unsent = sent.is_some_and(|sent| sent < start.len());
        tokio::select! {
            _ = gather.tick(), if unsent => sent = send(bus, job, &start, sent).await,
            bytes = written.recv() => {
                let Some(bytes) = bytes else { break };
                let (fits, rest) = bytes.split_at(bytes.len().min(START_BYTES - start.len()));
                start.extend_from_slice(fits);
                end.extend(rest);
                left_out += end.drain(..end.len().saturating_sub(END_BYTES)).len();
            }
        }
    }
    // The report of a job that was called off is refused, and with it the blob's name.
    if cancel.is_cancelled() {
        send(bus, job, &start, sent).await;
    }
    if left_out > 0 {
        start.extend(format!("\n[{left_out} bytes left out]\n").bytes());
    }
    start.extend(end);
    start
}

/// Returns the blob's name. A transcript that cannot be stored fails no turn.
pub async fn store(bus: &Bus, transcript: &[u8]) -> String {
    bus.put_blob(transcript).await.unwrap_or_else(|error| {
        tracing::warn!("cannot store a transcript: {error:#}");
        String::new()
    })
}

async fn send(bus: &Bus, job: &pb::Job, all: &[u8], sent: Option<usize>) -> Option<usize> {
    for piece in all[sent?..].chunks(PIECE_BYTES) {
        let appended = bus.append_transcript(&job.project, job.lease, piece.to_vec().into());
        appended.await.ok()?;
    }
    Some(all.len())
}
