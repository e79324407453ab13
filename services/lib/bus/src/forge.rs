//! What the forge service says and is asked. In a cluster these are the only subjects that it reaches.

use std::time::Duration;

use anyhow::{Context, Result};
use async_nats::RequestErrorKind;
use futures::stream::BoxStream;
use subcrew_proto::{self as pb, command::Kind};

use crate::{
    Bus, Pause, Request,
    commands::{Answer, QUEUE_GROUP, fresh},
};

/// To the schedulers, which take no other command here.
const COMMANDS: &str = "subcrew.forge.commands";
/// To the gateways.
const READS: &str = "subcrew.forge.reads";
/// From them.
const QUESTIONS: &str = "subcrew.forge.questions";
const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// An answer takes several requests to the forge. A client waits two minutes.
const QUESTION_TIMEOUT: Duration = Duration::from_secs(100);
/// A service that has just been started gets this many tenths of a second to listen.
const TRIES: u32 = 20;

pub const NO_FORGE_SERVICE: &str = "no forge service answers; run `subcrew serve forge` with a \
    token, as docs/forges.md describes";

impl Bus {
    /// Repeats the forge service's command until a scheduler decides it.
    pub async fn forge_command(&self, project: &str, kind: Kind) -> Answer {
        let command = fresh(project, "forge", kind);
        self.repeat(COMMANDS, &command, false).await
    }

    /// This scheduler's share of what the forge service sends, which may be any command.
    pub async fn forge_commands(&self) -> Result<BoxStream<'static, Request<pb::Command>>> {
        let subscriber = self.client.queue_subscribe(COMMANDS, QUEUE_GROUP.into());
        Ok(self.requests(subscriber.await?))
    }

    /// A run and all its events, from a gateway. Outages are waited out.
    pub async fn read_run(&self, project: &str, run: &str) -> (pb::Run, Vec<pb::LoggedEvent>) {
        let (mut events, mut pause) = (Vec::<pb::LoggedEvent>::new(), Pause::default());
        loop {
            let request = pb::WatchRunRequest {
                project: project.into(),
                run: run.into(),
                after_seq: events.last().map(|last| last.seq),
            };
            let page = self.ask(READS, &request, READ_TIMEOUT).await;
            match page.and_then(|page| page.context("no gateway answers")) {
                Ok(pb::WatchRunResponse { run, events: more }) => {
                    let run = run.unwrap_or_default();
                    events.extend(more);
                    if events.last().is_some_and(|last| last.seq >= run.seq) {
                        return (run, events);
                    }
                }
                Err(error) => pause.after(error).await,
            }
        }
    }

    /// This gateway's share of those reads. Answer with [`Bus::reply`].
    pub async fn run_reads(&self) -> Result<BoxStream<'static, Request<pb::WatchRunRequest>>> {
        let subscriber = self.client.queue_subscribe(READS, "gateways".into());
        Ok(self.requests(subscriber.await?))
    }

    /// None if no forge service runs.
    pub async fn ask_forge(&self, question: &pb::ForgeQuestion) -> Result<Option<pb::ForgeAnswer>> {
        for _ in 0..TRIES {
            match self.ask(QUESTIONS, question, QUESTION_TIMEOUT).await? {
                None => tokio::time::sleep(Duration::from_millis(100)).await,
                answer => return Ok(answer),
            }
        }
        Ok(None)
    }

    /// Answer with [`Bus::reply`].
    pub async fn forge_questions(&self) -> Result<BoxStream<'static, Request<pb::ForgeQuestion>>> {
        let subscriber = self.client.queue_subscribe(QUESTIONS, "forges".into());
        Ok(self.requests(subscriber.await?))
    }

    /// None if nobody listens.
    async fn ask<M: prost::Message + Default>(
        &self,
        subject: &'static str,
        message: &impl prost::Message,
        timeout: Duration,
    ) -> Result<Option<M>> {
        let (headers, payload) = self.pack(message).await?;
        let request = async_nats::Request::new().headers(headers).payload(payload);
        let request = request.timeout(Some(timeout));
        match self.client.send_request(subject, request).await {
            Err(error) if error.kind() == RequestErrorKind::NoResponders => Ok(None),
            reply => self.unpack(&reply?).await.map(Some),
        }
    }
}
