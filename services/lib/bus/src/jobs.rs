//! Job queues, and the relay that fills them from the log and passes its recalls on.
//!
//! Each pool has one queue for any host and one for each host. Queues only deliver: whether a job may
//! be done is settled by its claim.

use std::time::Duration;

use anyhow::{Result, anyhow};
use async_nats::{
    HeaderMap,
    header::NATS_MESSAGE_ID,
    jetstream::{
        AckKind,
        consumer::{DeliverPolicy, PullConsumer, pull},
    },
};
use futures::StreamExt;
use prost::Message;
use subcrew_proto::{self as pb, Pool};
use subcrew_telemetry::{NodeTrace, TRACEPARENT};

use crate::{
    Bus, Pause,
    recalls::Recall,
    streams::{JOBS, JOBS_PREFIX, LOG},
};

/// The jobs that the rules have admitted to one queue, and that are not over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Queue {
    pub pool: Pool,
    /// Only this host may take them. Empty: any.
    pub host: String,
    pub waiting: usize,
    pub taken: usize,
}

pub const RELAY: &str = "job-relay";
/// How long an entry with a job of an unknown kind is put aside.
const UNKNOWN_AGAIN: Duration = Duration::from_secs(30);

/// An empty `host` is any host.
fn queue_name(pool: Pool, host: &str) -> String {
    match host {
        "" => format!("{}.any", pool.name()),
        _ => format!("{}.host.{host}", pool.name()),
    }
}

fn consumer_name(pool: Pool, host: &str) -> String {
    queue_name(pool, host).replace('.', "_")
}

fn relay() -> pull::Config {
    pull::Config {
        durable_name: Some(RELAY.into()),
        // What a dead relay held is delayed by this long. A second copy does no harm.
        ack_wait: Duration::from_secs(2),
        ..pull::Config::default()
    }
}

impl Bus {
    pub(crate) async fn queue(
        &self,
        pool: Pool,
        host: &str,
        lease: Duration,
    ) -> Result<PullConsumer> {
        let queue = queue_name(pool, host);
        let config = pull::Config {
            durable_name: Some(consumer_name(pool, host)),
            filter_subject: format!("{JOBS_PREFIX}{queue}"),
            ack_wait: lease,
            max_ack_pending: -1,
            max_waiting: 10_000,
            ..pull::Config::default()
        };
        let consumer = self.jetstream.create_consumer_on_stream(config, JOBS);
        Ok(consumer.await?)
    }

    /// Each pool's queue for any host, and the queues of live hosts that are not empty.
    pub async fn queues(&self) -> Result<Vec<Queue>> {
        let sizes = self.subjects(JOBS, JOBS_PREFIX).await?;
        let hosts = self.hosts().await?;
        let mut queues = Vec::new();
        for own in [None].into_iter().chain(hosts.iter().map(Some)) {
            let host = own.map_or("", |host| &host.name);
            for pool in Pool::ALL {
                let size = match sizes.get(&queue_name(pool, host)) {
                    None if own.is_some() => continue,
                    size => size.copied().unwrap_or(0),
                };
                // NATS's own count has tickets that were handed back, or whose worker has died.
                let takers = own.map_or(&hosts[..], std::slice::from_ref).iter();
                let workers = takers.flat_map(|host| host.workers_of(pool));
                let held = workers.flat_map(|worker| &worker.jobs);
                let taken = held.filter(|job| job.is_bound == own.is_some()).count();
                let taken = taken.min(size);
                queues.push(Queue {
                    pool,
                    host: host.into(),
                    waiting: size - taken,
                    taken,
                });
            }
        }
        Ok(queues)
    }

    /// Has the relay pass over the entries that a restored log holds so far.
    pub(crate) async fn skip_relay(&self, last: u64) -> Result<()> {
        let stream = self.jetstream.get_stream_no_info(LOG).await?;
        // It is there only if a scheduler has met the empty log.
        let _ = stream.delete_consumer(RELAY).await;
        let config = pull::Config {
            deliver_policy: DeliverPolicy::ByStartSequence {
                start_sequence: last + 1,
            },
            ..relay()
        };
        stream.create_consumer(config).await?;
        Ok(())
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
        let stream = self.jetstream.get_stream_no_info(LOG).await?;
        let consumer = stream.get_or_create_consumer(RELAY, relay());
        let mut messages = consumer
            .await?
            .stream()
            .expires(Duration::from_secs(5))
            .messages()
            .await?;
        while let Some(message) = messages.next().await {
            let message = message?;
            let ack = match self.enqueue(&self.unpack(&message).await?).await? {
                true => AckKind::Ack,
                false => AckKind::Nak(Some(UNKNOWN_AGAIN)),
            };
            // Only now: a crash before this line has the entry delivered again.
            message
                .ack_with(ack)
                .await
                .map_err(|error| anyhow!(error))?;
            *pause = Pause::default();
        }
        Ok(())
    }

    /// Says whether every job has its ticket. One of a later version waits for a relay that knows it.
    async fn enqueue(&self, entry: &pb::Entry) -> Result<bool> {
        let mut is_done = true;
        for event in &entry.events {
            if let Some(recall) = Recall::of(&entry.project, event) {
                self.put(recall.subject(), recall.encode_to_vec()).await?;
            }
            let Some(pb::event::Kind::JobRequested(request)) = &event.kind else {
                continue;
            };
            let Some(pool) = request.kind().pool() else {
                let (project, job) = (&entry.project, request.job);
                tracing::warn!(project, job, "a job is of an unknown kind; upgrade subcrew");
                is_done = false;
                continue;
            };
            let mut headers = HeaderMap::new();
            let id = format!("{}.{}", entry.project, request.job);
            headers.insert(NATS_MESSAGE_ID, id);
            // Not the entry's own trace, which may be that of a timer or of another task's report.
            let trace = NodeTrace::of(&entry.project, &event.node);
            headers.insert(TRACEPARENT, trace.traceparent());
            let ticket = pb::Ticket {
                project: entry.project.clone(),
                job: request.job,
            };
            let subject = format!("{JOBS_PREFIX}{}", queue_name(pool, &request.host));
            self.store(subject, headers, ticket.encode_to_vec()).await?;
        }
        Ok(is_done)
    }
}
