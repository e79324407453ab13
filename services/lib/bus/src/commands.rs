//! Commands: request and reply to the schedulers' queue group.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_nats::Subject;
use futures::{Stream, StreamExt, stream::BoxStream};
use subcrew_proto::{self as pb, command::Kind};
use subcrew_telemetry::TRACEPARENT;

use crate::{Bus, Pause, wire};

const COMMANDS: &str = "subcrew.commands";
/// Workers' claims and reports. In a cluster they may publish to this subject, and not to the other.
const REPORTS: &str = "subcrew.reports";
pub const QUEUE_GROUP: &str = "schedulers";
const TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) type Answer = Result<pb::Accepted, pb::Refusal>;

/// A message that waits for its reply.
pub struct Request<M> {
    pub message: M,
    pub traceparent: String,
    pub(crate) reply: Subject,
}

pub(crate) fn fresh(project: &str, actor: &str, kind: Kind) -> pb::Command {
    pb::Command {
        project: project.into(),
        id: uuid::Uuid::new_v4().to_string(),
        actor: actor.into(),
        kind: Some(kind),
        ..pb::Command::default()
    }
}

impl Bus {
    /// Sends a command under a fresh id. See [`Bus::send`].
    pub async fn command(&self, project: &str, actor: &str, kind: Kind) -> Answer {
        self.send(&fresh(project, actor, kind)).await
    }

    /// The same for a worker's claim, usage or report.
    pub async fn worker_command(&self, project: &str, actor: &str, kind: Kind) -> Answer {
        let command = fresh(project, actor, kind);
        self.repeat(REPORTS, &command, false).await
    }

    /// Repeats the command until a scheduler decides it. A caller that cannot wait sets its own limit.
    pub async fn send(&self, command: &pb::Command) -> Answer {
        self.repeat(COMMANDS, command, false).await
    }

    /// The same, but a scheduler that is busy refuses it.
    pub async fn offer(&self, command: &pb::Command) -> Answer {
        self.repeat(COMMANDS, command, true).await
    }

    pub(crate) async fn repeat(
        &self,
        subject: &'static str,
        command: &pb::Command,
        mut gives_way: bool,
    ) -> Answer {
        let mut pause = Pause::default();
        loop {
            match self.send_once(subject, command).await {
                Ok(pb::answer::Kind::Accepted(accepted)) => return Ok(accepted),
                Ok(pb::answer::Kind::Refusal(refusal)) => return Err(refusal),
                Ok(pb::answer::Kind::Busy(refusal)) if gives_way => return Err(refusal),
                Ok(pb::answer::Kind::Busy(refusal)) => pause.after(anyhow!(refusal.message)).await,
                Err(error) => pause.after(error.context("no scheduler answers")).await,
            }
            // A try that got no answer may still wait to be decided, and a refusal says that nothing was done.
            gives_way = false;
        }
    }

    async fn send_once(
        &self,
        subject: &'static str,
        command: &pb::Command,
    ) -> Result<pb::answer::Kind> {
        let (headers, payload) = self.pack(command).await?;
        let request = async_nats::Request::new()
            .headers(headers)
            .payload(payload)
            .timeout(Some(TIMEOUT));
        let reply = self.client.send_request(subject, request).await?;
        let answer: pb::Answer = self.unpack(&reply).await?;
        answer.kind.context("the answer is empty")
    }

    /// This scheduler's share of the commands.
    pub async fn commands(&self) -> Result<BoxStream<'static, Request<pb::Command>>> {
        let subscriber = self.client.queue_subscribe(COMMANDS, QUEUE_GROUP.into());
        Ok(self.requests(subscriber.await?))
    }

    /// Its share of what workers send, which may be any command.
    pub async fn worker_commands(&self) -> Result<BoxStream<'static, Request<pb::Command>>> {
        let subscriber = self.client.queue_subscribe(REPORTS, QUEUE_GROUP.into());
        Ok(self.requests(subscriber.await?))
    }

    pub(crate) fn requests<M: prost::Message + Default + 'static>(
        &self,
        subscriber: impl Stream<Item = async_nats::Message> + Send + 'static,
    ) -> BoxStream<'static, Request<M>> {
        let bus = self.clone();
        let requests = subscriber.filter_map(move |raw| {
            let bus = bus.clone();
            async move {
                let message = bus.unpack(&raw).await;
                let message = message.inspect_err(|e| tracing::warn!("dropped a request: {e:#}"));
                Some(Request {
                    message: message.ok()?,
                    traceparent: wire::header(&raw, TRACEPARENT).into(),
                    reply: raw.reply?,
                })
            }
        });
        requests.boxed()
    }

    /// A reply that is lost makes its sender ask again.
    pub async fn reply<M>(&self, request: &Request<M>, reply: &impl prost::Message) {
        let sent = async {
            let (headers, payload) = self.pack(reply).await?;
            let subject = request.reply.clone();
            let sent = self.client.publish_with_headers(subject, headers, payload);
            anyhow::Ok(sent.await?)
        };
        if let Err(error) = sent.await {
            tracing::warn!("cannot reply: {error:#}");
        }
    }
}
