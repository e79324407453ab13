//! Reading a stream in order, through outages.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use async_nats::jetstream::consumer::{
    DeliverPolicy,
    push::{Ordered, OrderedConfig},
};
use futures::StreamExt;
use tokio::time::{sleep, timeout};

use crate::{Bus, Pause, silence::ANSWER, streams::LOG};

/// How long the log's follower in a cluster hears nothing before it asks, and then waits for a word.
const LOG_SILENCE: Duration = Duration::from_secs(1);
/// After a fault, so many messages are asked for one by one before a consumer is tried again. A cluster
/// goes on giving consumers to a dead server for a while, but its leader always answers.
const SINGLY: u32 = 256;

pub(crate) struct Follower {
    bus: Bus,
    stream: &'static str,
    subject: String,
    position: u64,
    messages: Option<Ordered>,
    singly: u32,
}

impl Follower {
    pub fn new(bus: &Bus, stream: &'static str, subject: String, after: u64) -> Self {
        Self {
            bus: bus.clone(),
            stream,
            subject,
            position: after,
            messages: None,
            singly: 0,
        }
    }

    /// The next message and its position.
    pub async fn next(&mut self) -> (u64, async_nats::Message) {
        let mut pause = Pause::default();
        loop {
            match self.receive().await {
                Ok((position, message)) if position > self.position => {
                    self.position = position;
                    return (position, message);
                }
                Ok(_) => {}
                Err(error) => {
                    (self.messages, self.singly) = (None, SINGLY);
                    let error = error.context(format!("cannot follow {}", self.stream));
                    pause.after(error).await;
                }
            }
        }
    }

    /// All that people see follows the log, and it has few followers.
    fn is_urgent(&self) -> bool {
        self.stream == LOG && self.bus.is_cluster()
    }

    async fn receive(&mut self) -> Result<(u64, async_nats::Message)> {
        if let Some(left) = self.singly.checked_sub(1).filter(|_| self.is_urgent()) {
            let next = self
                .bus
                .next_message(self.stream, &self.subject, self.position);
            if let Some(found) = timeout(ANSWER, next).await?? {
                self.singly = left;
                let message = async_nats::Message {
                    length: found.payload.len(),
                    subject: found.subject,
                    payload: found.payload,
                    headers: Some(found.headers),
                    reply: None,
                    status: None,
                    description: None,
                };
                return Ok((found.sequence, message));
            }
            self.singly = 0;
        }
        let is_urgent = self.is_urgent();
        let answer = if is_urgent { ANSWER } else { Duration::MAX };
        let messages = match &mut self.messages {
            Some(messages) => messages,
            None => {
                let config = OrderedConfig {
                    deliver_subject: self.bus.client.new_inbox(),
                    filter_subject: self.subject.clone(),
                    deliver_policy: DeliverPolicy::ByStartSequence {
                        start_sequence: self.position + 1,
                    },
                    ..OrderedConfig::default()
                };
                let jetstream = &self.bus.jetstream;
                let consumer = jetstream.create_consumer_on_stream(config, self.stream);
                let consumer = timeout(answer, consumer).await??;
                self.messages.insert(consumer.messages().await?)
            }
        };
        // The client replaces a lost consumer by itself, but can go on asking a dead server for it.
        let mut is_behind = false;
        let message = loop {
            tokio::select! {
                biased;
                message = messages.next() => break message.ok_or(anyhow!("it ended"))??,
                () = self.bus.wait_out_silence() => {}
                () = sleep(self.bus.silence()), if is_behind => {}
                () = sleep(LOG_SILENCE), if is_urgent => {}
            }
            ensure!(!is_behind, "its consumer has stalled");
            let last = timeout(answer, self.bus.last_message(self.stream, &self.subject));
            tokio::select! {
                message = messages.next() => break message.ok_or(anyhow!("it ended"))??,
                last = last => is_behind = matches!(last, Ok(Ok(Some(it))) if it.sequence > self.position),
            }
        };
        let position = message.info().map_err(|e| anyhow!(e))?.stream_sequence;
        Ok((position, message.message))
    }
}
