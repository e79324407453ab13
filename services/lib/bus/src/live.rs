//! Transcripts as they are written.
//!
//! A turn's pieces, joined, are the start of its transcript's blob. They are kept for a week, or until
//! newer ones push them out, and are all there is of a turn whose runner died.

use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use futures::{StreamExt, stream::BoxStream};

use crate::{
    Bus,
    follow::Follower,
    streams::{LIVE, LIVE_PREFIX},
};

const LOOK_AGAIN: Duration = Duration::from_secs(1);

fn subject(project: &str, lease: u32) -> String {
    format!("{LIVE_PREFIX}{project}.{lease}")
}

impl Bus {
    pub async fn append_transcript(&self, project: &str, lease: u32, piece: Bytes) -> Result<()> {
        self.put(subject(project, lease), piece).await
    }

    /// The pieces of a turn's transcript: those there are now or, with `follow`, without end.
    pub async fn live_transcript(
        &self,
        project: &str,
        lease: u32,
        follow: bool,
    ) -> Result<BoxStream<'static, Bytes>> {
        let subject = subject(project, lease);
        let end = if follow {
            u64::MAX
        } else {
            let last = self.last_message(LIVE, &subject).await?;
            last.map_or(0, |message| message.sequence)
        };
        let start = (Follower::new(self, LIVE, subject.clone(), 0), 0);
        let pieces = futures::stream::unfold(start, move |(mut follower, position)| async move {
            if position >= end {
                return None;
            }
            let (position, message) = follower.next().await;
            Some((message.payload, (follower, position)))
        });
        Ok(match follow {
            true => pieces.boxed(),
            false => pieces.take_until(self.clone().pushed_out(subject)).boxed(),
        })
    }

    /// Returns once a turn has no piece left, and so its reader would wait in vain for the last.
    async fn pushed_out(self, subject: String) {
        loop {
            tokio::time::sleep(LOOK_AGAIN).await;
            if matches!(self.last_message(LIVE, &subject).await, Ok(None)) {
                return;
            }
        }
    }
}
