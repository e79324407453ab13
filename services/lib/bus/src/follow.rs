//! Reading a stream in order, through outages.

use anyhow::{Result, anyhow, ensure};
use async_nats::jetstream::consumer::{
    DeliverPolicy,
    push::{Ordered, OrderedConfig},
};
use futures::StreamExt;
use tokio::time::sleep;

use crate::{Bus, Pause};

pub(crate) struct Follower {
    bus: Bus,
    stream: &'static str,
    subject: String,
    position: u64,
    messages: Option<Ordered>,
}

impl Follower {
    pub fn new(bus: &Bus, stream: &'static str, subject: String, after: u64) -> Self {
        Self {
            bus: bus.clone(),
            stream,
            subject,
            position: after,
            messages: None,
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
                    self.messages = None;
                    let error = error.context(format!("cannot follow {}", self.stream));
                    pause.after(error).await;
                }
            }
        }
    }

    async fn receive(&mut self) -> Result<(u64, async_nats::Message)> {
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
                let consumer = jetstream
                    .create_consumer_on_stream(config, self.stream)
                    .await?;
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
            }
            ensure!(!is_behind, "its consumer has stalled");
            let last = self.bus.last_message(self.stream, &self.subject);
            tokio::select! {
                message = messages.next() => break message.ok_or(anyhow!("it ended"))??,
                last = last => is_behind = matches!(last, Ok(Some(it)) if it.sequence > self.position),
            }
        };
        let position = message.info().map_err(|e| anyhow!(e))?.stream_sequence;
        Ok((position, message.message))
    }
}
