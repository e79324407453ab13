//! Requests from a runner to the worktree-manager of its host.

use std::time::Duration;

use anyhow::{Context, Result};
use async_nats::StatusCode;
use futures::{StreamExt, stream::BoxStream};
use subcrew_proto as pb;

use crate::{Bus, Request};

const REPEAT: Duration = Duration::from_secs(2);
const REPEAT_UNHEARD: Duration = Duration::from_millis(100);

fn subject(host: &str) -> String {
    format!("subcrew.worktrees.{host}")
}

impl Bus {
    /// Asks until the manager replies, which may take as long as a clone and the project's `setup`.
    ///
    /// Repeats share one inbox, so a manager may ignore those that come while it works on the first,
    /// and one that has restarted gets the request anew.
    pub async fn ask_worktree_manager(
        &self,
        host: &str,
        request: &pb::WorktreeRequest,
    ) -> Result<pb::worktree_reply::Kind> {
        let inbox = self.client.new_inbox();
        let mut replies = self.client.subscribe(inbox.clone()).await?;
        let (headers, payload) = self.pack(request).await?;
        loop {
            self.client
                .publish_with_reply_and_headers(
                    subject(host),
                    inbox.clone(),
                    headers.clone(),
                    payload.clone(),
                )
                .await?;
            let Ok(reply) = tokio::time::timeout(REPEAT, replies.next()).await else {
                continue;
            };
            let reply = reply.context("the connection to NATS is closed")?;
            if reply.status == Some(StatusCode::NO_RESPONDERS) {
                tokio::time::sleep(REPEAT_UNHEARD).await;
                continue;
            }
            let reply: pb::WorktreeReply = self.unpack(&reply).await?;
            return reply.kind.context("the worktree-manager's reply is empty");
        }
    }

    /// The requests of this host's runners, repeats included. Answer with [`Bus::reply`].
    pub async fn worktree_requests(
        &self,
        host: &str,
    ) -> Result<BoxStream<'static, Request<pb::WorktreeRequest>>> {
        Ok(self.requests(self.client.subscribe(subject(host)).await?))
    }
}
