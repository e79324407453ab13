//! Requests from a runner to the worktree-manager of its host.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use async_nats::{StatusCode, connection::State};
use futures::{StreamExt, stream::BoxStream};
use subcrew_proto as pb;

use crate::{Bus, Pause, Request, wire};

const REPEAT: Duration = Duration::from_secs(2);
const REPEAT_UNHEARD: Duration = Duration::from_millis(100);

/// The fault and its remedy, for a log or a person.
pub fn no_worktree_manager(host: &str) -> String {
    format!(
        "no worktree-manager answers on the host {host}, and no agent can start without one; \
         run `subcrew serve worktree-manager` there, with the same SUBCREW_HOST and SUBCREW_HOME"
    )
}

fn subject(host: &str) -> String {
    format!("subcrew.worktrees.{host}")
}

impl Bus {
    /// Whether a worktree-manager answers on `host` now. The question is an empty message.
    pub async fn has_worktree_manager(&self, host: &str) -> bool {
        let call = async_nats::Request::new().timeout(Some(REPEAT));
        self.client.send_request(subject(host), call).await.is_ok()
    }

    /// Returns once one does, and says in the log if that takes long.
    pub async fn await_worktree_manager(&self, host: &str) {
        let mut pause = Pause::default();
        while !self.has_worktree_manager(host).await {
            pause.after(anyhow!(no_worktree_manager(host))).await;
        }
    }

    /// Asks until the manager replies, which may take as long as a clone and the project's `setup`.
    ///
    /// Repeats share one inbox, so a manager may ignore those that come while it works on the first,
    /// and one that has restarted gets the request anew. If none has answered for `patience`, the
    /// reply is an interruption.
    pub async fn ask_worktree_manager(
        &self,
        host: &str,
        request: &pb::WorktreeRequest,
        patience: Duration,
    ) -> Result<pb::worktree_reply::Kind> {
        let inbox = self.client.new_inbox();
        let mut replies = self.client.subscribe(inbox.clone()).await?;
        let (headers, payload) = self.pack(request).await?;
        let mut unheard_since = None;
        loop {
            self.client
                .publish_with_reply_and_headers(
                    subject(host),
                    inbox.clone(),
                    headers.clone(),
                    payload.clone(),
                )
                .await?;
            if let Ok(reply) = tokio::time::timeout(REPEAT, replies.next()).await {
                let reply = reply.context("the connection to NATS is closed")?;
                if reply.status != Some(StatusCode::NO_RESPONDERS) {
                    let reply: pb::WorktreeReply = self.unpack(&reply).await?;
                    return reply.kind.context("the worktree-manager's reply is empty");
                }
            } else if self.client.connection_state() != State::Connected
                // One that is frozen still listens, but only one that is at work says so.
                || self.has_worktree_manager(host).await
            {
                unheard_since = None;
                continue;
            }
            if unheard_since.get_or_insert_with(Instant::now).elapsed() > patience {
                let kind = pb::SetbackKind::Interrupted;
                let setback = pb::Setback::new(kind, no_worktree_manager(host));
                return Ok(pb::worktree_reply::Kind::Setback(setback));
            }
            tokio::time::sleep(REPEAT_UNHEARD).await;
        }
    }

    /// The requests of this host's runners, repeats included. Answer with [`Bus::reply`].
    pub async fn worktree_requests(
        &self,
        host: &str,
    ) -> Result<BoxStream<'static, Request<pb::WorktreeRequest>>> {
        let client = self.client.clone();
        let messages = self.client.subscribe(subject(host)).await?;
        Ok(self.requests(messages.filter_map(move |message| {
            let client = client.clone();
            async move {
                if !message.payload.is_empty() || !wire::header(&message, wire::BLOB).is_empty() {
                    return Some(message);
                }
                let _ = client.publish(message.reply?, "".into()).await;
                None
            }
        })))
    }
}
