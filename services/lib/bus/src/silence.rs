//! When a reader that hears nothing asks whether the server has forgotten it.
//!
//! A cluster may lose a reader without a word, and a host that has frozen must not be sent jobs for
//! long, so there a reader asks every few seconds. A process's own server forgets only when it
//! restarts, which the connection shows.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use async_nats::jetstream::{Message, consumer::PullConsumer};
use futures::StreamExt;
use tokio::time::{sleep, timeout};

use crate::Bus;

/// A request that was sent to a server which has just died gets no answer.
pub(crate) const ANSWER: Duration = Duration::from_secs(2);
const SILENCE_OF_OWN_SERVER: Duration = Duration::from_secs(150);

impl Bus {
    /// For the only process that works on its server. It is then all but silent while it is idle.
    pub fn with_own_server(self) -> Self {
        Self {
            has_own_server: true,
            ..self
        }
    }

    pub(crate) fn is_cluster(&self) -> bool {
        self.client.server_info().cluster.is_some()
    }

    /// For a request to the log that is repeated anyway, and that all events wait for.
    pub(crate) async fn in_time<T, E: Into<anyhow::Error>>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        let patience = if self.is_cluster() {
            ANSWER
        } else {
            Duration::MAX
        };
        timeout(patience, request).await?.map_err(Into::into)
    }

    /// Whether the server has had time to learn what it forgot or missed in the last outage.
    pub fn is_settled(&self) -> bool {
        self.connected.borrow().elapsed() > self.deadlines.outage_grace
    }

    /// Notes an outage through which the connection may have held. It wakes no reader.
    pub fn unsettle(&self) {
        self.connected.send_if_modified(|since| {
            *since = Instant::now();
            false
        });
    }

    fn longest_silence(&self) -> Duration {
        match self.has_own_server && self.is_settled() {
            true => SILENCE_OF_OWN_SERVER,
            false => self.silence(),
        }
    }

    /// Waits out the longest silence, or a short one after a new connection.
    pub(crate) async fn wait_out_silence(&self) {
        let mut connections = self.connected.subscribe();
        let _ = timeout(
            self.longest_silence() - self.silence(),
            connections.changed(),
        )
        .await;
        sleep(self.silence()).await;
    }

    /// One message, unless none comes in time.
    pub(crate) async fn pull(&self, consumer: &PullConsumer) -> Result<Option<Message>> {
        let mut connections = self.connected.subscribe();
        let batch = consumer.batch().max_messages(1);
        let patience = self.longest_silence();
        let mut messages = batch.expires(patience).messages().await?;
        tracing::debug!(
            "{} waits {patience:?} for a job",
            consumer.cached_info().name
        );
        let forgotten = async {
            let _ = connections.changed().await;
            sleep(self.silence()).await;
        };
        tokio::select! {
            biased;
            message = messages.next() => message.transpose().map_err(|error| anyhow!(error)),
            () = forgotten => Ok(None),
        }
    }
}
