//! The event log: one stream, one subject a project, one message an entry.

use anyhow::{Context, Result, ensure};
use async_nats::header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE;
use futures::{StreamExt, stream::BoxStream};
use subcrew_proto as pb;

use crate::{
    Bus, Pause,
    follow::Follower,
    streams::{LOG, LOG_PREFIX},
    through_election,
};

/// An entry and where it stands. Positions rise through the whole log, so a project's have gaps.
#[derive(Clone, Debug)]
pub struct Logged {
    pub position: u64,
    pub entry: pb::Entry,
}

impl Bus {
    /// Appends `entry` if the project's last entry is at `after`, and returns its position.
    ///
    /// After an error the entry may or may not be stored: catch up and look for its command's id. No
    /// message id is sent, because some servers ack a repeated one without ever having stored it.
    pub async fn append(&self, entry: &pb::Entry, after: u64) -> Result<u64> {
        let (mut headers, payload) = self.pack(entry).await?;
        headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, after.to_string());
        let subject = format!("{LOG_PREFIX}{}", entry.project);
        let stored = self.in_time(self.store(subject, headers, payload)).await;
        let position = stored.context("cannot append to the log")?;
        ensure!(position > 0, "the log acked an entry without a position");
        Ok(position)
    }

    /// The position of the project's last entry, or 0.
    pub async fn last_position(&self, project: &str) -> Result<u64> {
        let subject = format!("{LOG_PREFIX}{project}");
        let last = self.in_time(self.last_message(LOG, &subject)).await;
        let last = last.context("cannot read the log")?;
        Ok(last.map_or(0, |message| message.sequence))
    }

    /// The position of the last entry of any project, or 0.
    pub async fn log_end(&self) -> Result<u64> {
        self.end_of(LOG).await
    }

    /// The entry at this position, if the log is that long.
    pub async fn entry_at(&self, position: u64) -> Result<Option<pb::Entry>> {
        if !(1..=self.log_end().await?).contains(&position) {
            return Ok(None);
        }
        let stream = self.jetstream.get_stream_no_info(LOG).await?;
        let stored = through_election(|| async { Ok(stream.get_raw_message(position).await?) });
        let stored = stored.await.context("cannot read the log")?;
        let (headers, payload) = (Some(&stored.headers), stored.payload);
        self.unpack_parts(headers, payload).await.map(Some)
    }

    /// The projects that have entries.
    pub async fn projects(&self) -> Result<Vec<String>> {
        Ok(self.subjects(LOG, LOG_PREFIX).await?.into_keys().collect())
    }

    /// Every project's entries past the position `after`, in order and without end. Outages are
    /// waited out.
    pub fn follow_log(&self, after: u64) -> BoxStream<'static, Logged> {
        let follower = Follower::new(self, LOG, format!("{LOG_PREFIX}>"), after);
        futures::stream::unfold((self.clone(), follower), async |(bus, mut follower)| {
            let (position, message) = follower.next().await;
            let mut pause = Pause::default();
            let entry = loop {
                match bus.unpack(&message).await {
                    Ok(entry) => break entry,
                    // Skipping an entry would give a wrong board, so a follower never does.
                    Err(error) => {
                        let error = error.context(format!("cannot read log entry {position}"));
                        pause.after(error).await;
                    }
                }
            };
            Some((Logged { position, entry }, (bus, follower)))
        })
        .boxed()
    }
}
