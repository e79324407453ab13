//! Job queues, and the relay that fills them from the log.
//!
//! Each pool has one queue for any host and one for each host. Queues only deliver: whether a job may
//! be done is settled by its claim.

use std::time::Duration;

use anyhow::{Result, anyhow};
use async_nats::{
    HeaderMap,
    header::NATS_MESSAGE_ID,
    jetstream::consumer::{PullConsumer, pull},
};
use futures::StreamExt;
use prost::Message;
use subcrew_proto as pb;
use subcrew_telemetry::TRACEPARENT;

use crate::{
    Bus, Pause,
    streams::{JOBS, JOBS_PREFIX, LOG},
};

/// The workers that take one family of jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    Planner,
    Implementer,
    Reviewer,
    Worktree,
}

impl Pool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Planner => "planner",
            Self::Implementer => "implementer-runner",
            Self::Reviewer => "reviewer-runner",
            Self::Worktree => "worktree-manager",
        }
    }

    fn of(kind: pb::JobKind) -> Option<Self> {
        match kind {
            pb::JobKind::ReadPlan
            | pb::JobKind::Plan
            | pb::JobKind::Answer
            | pb::JobKind::Synthesize
            | pb::JobKind::Summarize => Some(Self::Planner),
            pb::JobKind::Implement => Some(Self::Implementer),
            pb::JobKind::Review | pb::JobKind::Research => Some(Self::Reviewer),
            pb::JobKind::Check
            | pb::JobKind::Merge
            | pb::JobKind::Publish
            | pb::JobKind::Locate
            | pb::JobKind::HandOver => Some(Self::Worktree),
            pb::JobKind::Unspecified => None,
        }
    }

    /// An empty `host` is any host.
    fn queue(self, host: &str) -> String {
        match host {
            "" => format!("{}.any", self.name()),
            _ => format!("{}.host.{host}", self.name()),
        }
    }
}

impl Bus {
    pub(crate) async fn queue(
        &self,
        pool: Pool,
        host: &str,
        lease: Duration,
    ) -> Result<PullConsumer> {
        let queue = pool.queue(host);
        let config = pull::Config {
            durable_name: Some(queue.replace('.', "_")),
            filter_subject: format!("{JOBS_PREFIX}{queue}"),
            ack_wait: lease,
            max_ack_pending: -1,
            max_waiting: 10_000,
            ..pull::Config::default()
        };
        let consumer = self.jetstream.create_consumer_on_stream(config, JOBS);
        Ok(consumer.await?)
    }

    /// Copies each job request from the log to its queue, without end. Any number may run.
    pub async fn relay_jobs(&self) {
        let mut pause = Pause::default();
        loop {
            if let Err(error) = self.relay_until_fault(&mut pause).await {
                pause.after(error.context("cannot relay jobs")).await;
            }
        }
    }

    async fn relay_until_fault(&self, pause: &mut Pause) -> Result<()> {
        let config = pull::Config {
            durable_name: Some("job-relay".into()),
            // What a dead relay held is delayed by this long. A second copy does no harm.
            ack_wait: Duration::from_secs(2),
            ..pull::Config::default()
        };
        let consumer = self.jetstream.create_consumer_on_stream(config, LOG);
        let mut messages = consumer
            .await?
            .stream()
            .expires(Duration::from_secs(5))
            .messages()
            .await?;
        while let Some(message) = messages.next().await {
            let message = message?;
            self.enqueue(&self.unpack(&message).await?).await?;
            // Only now: a crash before this line has the entry delivered again.
            message.ack().await.map_err(|error| anyhow!(error))?;
            *pause = Pause::default();
        }
        Ok(())
    }

    async fn enqueue(&self, entry: &pb::Entry) -> Result<()> {
        for event in &entry.events {
            let Some(pb::event::Kind::JobRequested(request)) = &event.kind else {
                continue;
            };
            let pool = Pool::of(request.kind()).ok_or(anyhow!("a job is of an unknown kind"))?;
            let mut headers = HeaderMap::new();
            let id = format!("{}.{}", entry.project, request.job);
            headers.insert(NATS_MESSAGE_ID, id);
            headers.insert(TRACEPARENT, entry.traceparent.as_str());
            let ticket = pb::Ticket {
                project: entry.project.clone(),
                job: request.job,
            };
            let subject = format!("{JOBS_PREFIX}{}", pool.queue(&request.host));
            self.jetstream
                .publish_with_headers(subject, headers, ticket.encode_to_vec().into())
                .await?
                .await?;
        }
        Ok(())
    }
}
