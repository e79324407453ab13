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

pub const SILENCE: Duration = Duration::from_secs(3);
const SILENCE_OF_OWN_SERVER: Duration = Duration::from_secs(150);
/// How long after an outage the server is not taken to be settled.
const UNSETTLED: Duration = Duration::from_secs(20);

impl Bus {
    /// For the only process that works on its server. It is then all but silent while it is idle.
    pub fn with_own_server(self) -> Self {
        Self {
            has_own_server: true,
            ..self
        }
    }

    /// Whether the server has had time to learn what it forgot or missed in the last outage.
    pub fn is_settled(&self) -> bool {
        self.connected.borrow().elapsed() > UNSETTLED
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
            false => SILENCE,
        }
    }

    /// Waits out the longest silence, or a short one after a new connection.
    pub(crate) async fn doubt(&self) {
        let mut connections = self.connected.subscribe();
        let _ = timeout(self.longest_silence() - SILENCE, connections.changed()).await;
        sleep(SILENCE).await;
    }

    /// One message, unless none comes in time.
    pub(crate) async fn pull(&self, consumer: &PullConsumer) -> Result<Option<Message>> {
        let mut connections = self.connected.subscribe();
        let batch = consumer.batch().max_messages(1);
        let mut messages = batch.expires(self.longest_silence()).messages().await?;
        let forgotten = async {
            let _ = connections.changed().await;
            sleep(SILENCE).await;
        };
        tokio::select! {
            biased;
            message = messages.next() => message.transpose().map_err(|error| anyhow!(error)),
            () = forgotten => Ok(None),
        }
    }
}
