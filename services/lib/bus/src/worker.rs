//! The loop that every pool runs: pull, claim, keep alive, report, ack.

mod leases;
mod room;
mod spans;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Result, anyhow};
use async_nats::jetstream::{AckKind, Message, consumer::PullConsumer};
use subcrew_proto::{self as pb, command::Kind, report};
use subcrew_telemetry::{TRACEPARENT, continue_trace};
use tokio::sync::{Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use crate::{Bus, HeldJob, Pause, Pool, WorkerState, unix_ms, wire};
use leases::Leases;

/// How long a worker that is stopping waits for its jobs to be saved and reported.
const GRACE: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct Worker {
    pub host: String,
    /// Jobs at once.
    pub slots: usize,
    /// How long a silent worker keeps a job.
    pub lease: Duration,
}

/// What all workers on one connection share.
#[derive(Clone, Default)]
pub struct Workers {
    /// They take no more jobs.
    ending: CancellationToken,
    jobs: TaskTracker,
    is_disk_full: Option<room::DiskGauge>,
}

struct WorkLoop<F> {
    bus: Bus,
    pool: Pool,
    worker: Worker,
    handler: F,
    slots: Arc<Semaphore>,
    leases: Leases,
    jobs: TaskTracker,
    /// The host is not drained.
    open: watch::Sender<bool>,
    state: watch::Sender<WorkerState>,
    shutdown: CancellationToken,
}

impl Bus {
    /// Has this connection's workers take no more jobs, and waits for those that they have.
    pub async fn finish_jobs(&self) {
        self.workers.ending.cancel();
        self.workers.jobs.close();
        self.workers.jobs.wait().await;
    }

    /// Does the jobs of `pool` with `handler` until `shutdown`.
    ///
    /// The handler's token is cancelled when its job is called off or superseded, or on shutdown. It
    /// must then end its processes and return. An error, a panic included, is reported as a crash.
    pub async fn work<F, Done>(
        &self,
        pool: Pool,
        worker: Worker,
        shutdown: CancellationToken,
        handler: F,
    ) -> Result<()>
    where
        F: Fn(pb::Job, CancellationToken) -> Done + Send + Sync + 'static,
        Done: Future<Output = Result<pb::Report>> + Send + 'static,
    {
        let recalls = self.recalls().await?;
        let work_loop = Arc::new(WorkLoop {
            bus: self.clone(),
            pool,
            handler,
            slots: Arc::new(Semaphore::new(worker.slots)),
            open: watch::Sender::new(false),
            state: watch::Sender::new(WorkerState {
                pool: pool.name().into(),
                host: worker.host.clone(),
                version: env!("CARGO_PKG_VERSION").into(),
                slots: worker.slots.try_into()?,
                lease_ms: worker.lease.as_millis().try_into()?,
                id: uuid::Uuid::new_v4().simple().to_string(),
                ..WorkerState::default()
            }),
            worker,
            leases: Leases::default(),
            jobs: TaskTracker::new(),
            shutdown,
        });
        let host = &work_loop.worker.host;
        tokio::select! {
            () = work_loop.pull_from("") => {}
            () = work_loop.pull_from(host) => {}
            () = work_loop.leases.follow(recalls) => {}
            () = self.follow_drain(host, &work_loop.open) => {}
            () = self.stay_present(work_loop.state.subscribe()) => {}
            () = work_loop.shutdown.cancelled() => {}
        }
        work_loop.jobs.close();
        if tokio::time::timeout(GRACE, work_loop.jobs.wait())
            .await
            .is_err()
        {
            tracing::warn!("stopped with jobs unreported; they will be delivered again");
        }
        work_loop.state.send_modify(|state| state.lease_ms = 0);
        let left = work_loop.state.borrow().clone();
        let _ = tokio::time::timeout(self.silence(), self.beat(&left)).await;
        self.flush().await;
        Ok(())
    }
}

impl<F, Done> WorkLoop<F>
where
    F: Fn(pb::Job, CancellationToken) -> Done + Send + Sync + 'static,
    Done: Future<Output = Result<pb::Report>> + Send + 'static,
{
    async fn pull_from(self: &Arc<Self>, host: &str) {
        let mut pause = Pause::default();
        loop {
            let fault = match self.bus.queue(self.pool, host, self.worker.lease).await {
                Ok(queue) => loop {
                    match self.pull_one(&queue, !host.is_empty()).await {
                        Ok(()) => pause = Pause::default(),
                        Err(error) => break error,
                    }
                },
                Err(error) => error,
            };
            pause.after(fault.context("cannot pull jobs")).await;
        }
    }

    async fn pull_one(self: &Arc<Self>, queue: &PullConsumer, is_bound: bool) -> Result<()> {
        drop(self.slots.acquire().await?);
        let may_take = |open: &bool| *open && !self.bus.workers.ending.is_cancelled();
        drop(self.open.subscribe().wait_for(may_take).await?);
        self.await_room().await;
        // Every job of theirs needs a worktree. A planner can read a plan without.
        if matches!(self.pool, Pool::Implementer | Pool::Reviewer) {
            self.bus.await_worktree_manager(&self.worker.host).await;
        }
        // A cluster cannot tell that a puller of another account has gone, and would send it a ticket
        // that then waits out its lease. So a worker that is stopping lets its last pull run out.
        let _pulling = self.bus.is_cluster().then(|| self.bus.workers.jobs.token());
        let Some(message) = self.bus.pull(queue).await? else {
            return Ok(());
        };
        // Meanwhile the worker's other queue may have filled the last slot, its disk may have filled,
        // or its host been drained.
        let open = self.check_room().await.is_ok() && may_take(&self.open.borrow());
        let (true, Ok(slot)) = (open, self.slots.clone().try_acquire_owned()) else {
            let handed_back = message.ack_with(AckKind::Nak(None)).await;
            return handed_back.map_err(|error| anyhow!(error));
        };
        let span = tracing::info_span!("job", pool = self.pool.name());
        let span = continue_trace(span, wire::header(&message, TRACEPARENT));
        let work_loop = self.clone();
        let job = async move {
            let over = tokio::select! {
                over = work_loop.take(&message, is_bound) => over,
                never = keep_alive(&message, work_loop.worker.lease) => never,
            };
            // A stale worker's ack would take the message from its successor.
            match over {
                Ok(true) => drop(message.ack().await),
                Ok(false) => {}
                Err(error) => tracing::warn!("cannot take a job: {error:#}"),
            }
            drop(slot);
        };
        let job = self.bus.workers.jobs.track_future(job);
        self.jobs.spawn(job.instrument(span));
        Ok(())
    }

    /// Claims, does and reports a job. Says whether the scheduler called it over.
    async fn take(&self, message: &Message, is_bound: bool) -> Result<bool> {
        let ticket: pb::Ticket = self.bus.unpack(message).await?;
        let info = message.info().map_err(|error| anyhow!(error))?;
        let actor = format!("{}@{}", self.pool.name(), self.worker.host);
        let command = |kind| self.bus.worker_command(&ticket.project, &actor, kind);
        let is_over = |refusal: pb::Refusal| refusal.code() != pb::RefusalCode::Superseded;

        // A machine that wakes from sleep is sent its own tickets again. A claim would end the turn.
        let is_it = |job: &HeldJob| job.job == ticket.job && job.project == ticket.project;
        if self.state.borrow().jobs.iter().any(is_it) {
            return Ok(false);
        }
        let watch = self.leases.watch(&ticket);
        let claim = Kind::ClaimJob(pb::ClaimJob {
            job: ticket.job,
            host: self.worker.host.clone(),
            message: info.stream_sequence,
            delivery: info.delivered.try_into()?,
        });
        let job = match command(claim).await {
            Ok(accepted) => accepted.job.ok_or(anyhow!("the claim brought no job"))?,
            Err(refusal) => return Ok(is_over(refusal)),
        };
        let lease = job.lease;
        tracing::info!(job.project, job.node, job.id, lease, "claimed");

        let held = HeldJob {
            project: job.project.clone(),
            run: job.run.clone(),
            node: job.node.clone(),
            job: job.id,
            lease,
            activity: spans::activity(&job),
            since_ms: unix_ms(SystemTime::now()),
            is_bound,
        };
        self.state
            .send_modify(|state| state.jobs.push(held.clone()));

        let span = spans::begin(&job, &self.worker.host);
        let cancel = self.shutdown.child_token();
        let mut doing = tokio::spawn((self.handler)(job, cancel.clone()).instrument(span.clone()));
        let done = tokio::select! {
            done = &mut doing => done,
            () = watch.lost(lease) => {
                cancel.cancel();
                doing.await
            }
        };
        let done = done.unwrap_or_else(|panic| Err(panic.into()));
        let report = report_of(done, cancel.is_cancelled());
        spans::end(span, &report);
        let report = Kind::ReportJob(pb::ReportJob {
            job: ticket.job,
            lease,
            report: Some(report),
        });
        let over = command(report).await.map_or_else(is_over, |_| true);
        self.state
            .send_modify(|state| state.jobs.retain(|job| *job != held));
        Ok(over)
    }
}

fn report_of(done: Result<pb::Report>, cancelled: bool) -> pb::Report {
    let setback = |kind, words: String| report::Result::Setback(pb::Setback::new(kind, words));
    let mut report = done.unwrap_or_else(|error| {
        tracing::warn!("the job failed: {error:#}");
        setback(pb::SetbackKind::Crash, format!("{error:#}")).into()
    });
    // Whatever went wrong while the job was being stopped is no crash of its own.
    if cancelled && matches!(report.result, Some(report::Result::Setback(_))) {
        let words = "its worker was stopped".into();
        report.result = Some(setback(pb::SetbackKind::Interrupted, words));
    }
    report
}

pub async fn keep_alive<Never>(message: &Message, lease: Duration) -> Never {
    loop {
        tokio::time::sleep(lease / 3).await;
        // If too many are lost, the job is superseded, and the log says so.
        let _ = message.ack_with(AckKind::Progress).await;
        tracing::debug!("renewed a lease");
    }
}
