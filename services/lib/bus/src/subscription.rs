//! A named reader of the log, whose place NATS keeps. Its replicas get one entry at a time between
//! them, and so keep the order.

use std::time::Duration;

use anyhow::Result;
use async_nats::jetstream::{
    AckKind, Message,
    consumer::{self, DeliverPolicy, PullConsumer, pull},
};
use futures::TryStreamExt;
use subcrew_proto as pb;
use tokio_util::sync::CancellationToken;

use crate::{Bus, Pause, streams::LOG, worker::keep_alive};

/// How long the entry that a dead replica held keeps the others waiting.
const LEASE: Duration = Duration::from_secs(10);

/// A subscription that has yet to handle the entries after this position.
pub struct Backlog {
    pub(crate) name: String,
    pub(crate) after: u64,
}

impl Bus {
    /// For a log that nobody writes or reads meanwhile.
    pub async fn backlogs(&self) -> Result<Vec<Backlog>> {
        let (end, log) = (self.log_end().await?, self.jetstream.get_stream(LOG).await?);
        let backlog = async |it: consumer::Info| {
            let behind = it.num_pending + it.num_ack_pending as u64;
            let is_subscription = it.config.deliver_policy == DeliverPolicy::New;
            let (name, after) = (it.name, end.saturating_sub(behind));
            Ok((is_subscription && behind > 0).then_some(Backlog { name, after }))
        };
        Ok(log
            .consumers()
            .try_filter_map(backlog)
            .try_collect()
            .await?)
    }

    /// Makes the subscription `name`, which starts at the log's end, unless it is there.
    pub async fn subscribe(&self, name: &str) {
        let mut pause = Pause::default();
        while let Err(error) = self.subscription(name).await {
            pause.after(error.context("cannot subscribe")).await;
        }
    }

    async fn subscription(&self, name: &str) -> Result<PullConsumer> {
        let config = pull::Config {
            durable_name: Some(name.into()),
            deliver_policy: DeliverPolicy::New,
            ack_wait: LEASE,
            max_ack_pending: 1,
            ..pull::Config::default()
        };
        let consumer = self.jetstream.create_consumer_on_stream(config, LOG);
        Ok(consumer.await?)
    }

    /// Hands each entry to `handle`, until `shutdown`. One whose handling is cut short comes again.
    pub async fn consume<Handled: Future<Output = ()>>(
        &self,
        name: &str,
        shutdown: &CancellationToken,
        handle: impl Fn(pb::Entry) -> Handled,
    ) {
        let (mut pause, mut consumer) = (Pause::default(), None);
        while let Some(pulled) = shutdown
            .run_until_cancelled(self.next_of(name, &mut consumer))
            .await
        {
            let (message, entry) = match pulled {
                Ok(pulled) => pulled,
                Err(error) => {
                    pause.after(error.context("cannot read the log")).await;
                    continue;
                }
            };
            pause = Pause::default();
            let ack = tokio::select! {
                biased;
                () = handle(entry) => AckKind::Ack,
                () = shutdown.cancelled() => AckKind::Nak(None),
                never = keep_alive(&message, LEASE) => never,
            };
            // If it is lost, the entry comes again.
            let _ = message.ack_with(ack).await;
        }
        self.flush().await;
    }

    /// After a fault, `kept` is left empty.
    async fn next_of(
        &self,
        name: &str,
        kept: &mut Option<PullConsumer>,
    ) -> Result<(Message, pb::Entry)> {
        let consumer = match kept.take() {
            Some(consumer) => consumer,
            None => self.subscription(name).await?,
        };
        loop {
            if let Some(message) = self.pull(&consumer).await? {
                let entry = self.unpack(&message).await?;
                *kept = Some(consumer);
                return Ok((message, entry));
            }
        }
    }
}
