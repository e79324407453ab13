//! The manager on the bus: its jobs, its runners' requests, and the log.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use futures::{StreamExt, stream::BoxStream};
use subcrew_bus::{Bus, Pool, Request, Worker};
use subcrew_host::Host;
use subcrew_proto::{self as pb, WorktreeStep, job::Kind, report, worktree_reply};
use subcrew_telemetry::continue_trace;
use tokio::sync::{Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use crate::{
    assignment::Assignment,
    fault::{Fault, needs_person, setback},
    jobs, lease, release,
    standing::Standing,
    sweep::sweep,
};

/// Checks, merges and publishing share a queue. A check that waits for its turn holds no more than a
/// slot, so with this many to spare it keeps out no job that needs none.
const WAITING_CHECKS: usize = 256;
/// The first and the longest wait before a sweep that left something undone is repeated.
const SWEEP_AGAIN: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(30)];
/// On shutdown, requests are answered until there has been none for this long, since the runners
/// that stop along with the manager still release their worktrees.
const LAST_CALL: Duration = Duration::from_secs(3);
const DRAIN: Duration = Duration::from_secs(20);

#[derive(Clone)]
struct Service {
    bus: Bus,
    host: Host,
    standing: watch::Receiver<Standing>,
    shutdown: CancellationToken,
}

/// Does check, merge and publish jobs, and answers the runners of `host`, until `shutdown`.
pub async fn serve(
    bus: Bus,
    mut worker: Worker,
    host: Host,
    checks_at_once: usize,
    shutdown: CancellationToken,
) -> Result<()> {
    let requests = bus.worktree_requests(&worker.host).await?;
    let (log, standing) = watch::channel(Standing::default());
    let service = Service {
        bus: bus.clone(),
        host,
        standing,
        shutdown: shutdown.clone(),
    };
    let checks = Arc::new(Semaphore::new(checks_at_once.max(1)));
    worker.slots = worker.slots.max(checks_at_once) + WAITING_CHECKS;
    let jobs = bus.work(Pool::Worktree, worker, shutdown, {
        let service = service.clone();
        move |job, cancel| service.clone().work(job, cancel, checks.clone())
    });
    let serving = async {
        let answering = async { anyhow::Ok(service.answer_all(requests).await) };
        tokio::try_join!(jobs, answering).map(drop)
    };
    let following = async {
        let mut entries = bus.follow_log(0);
        while let Some(logged) = entries.next().await {
            log.send_if_modified(|standing| standing.read(&logged.entry));
        }
    };
    tokio::select! {
        served = serving => served,
        () = following => bail!("the log has ended"),
        swept = service.sweep_on() => swept,
    }
}

/// A request that is being answered.
struct Pending {
    cancel: CancellationToken,
    done: CancellationToken,
}

impl Service {
    async fn work(
        self,
        job: pb::Job,
        cancel: CancellationToken,
        checks: Arc<Semaphore>,
    ) -> Result<pb::Report> {
        let work = async {
            let assignment = Assignment::new(&self.host, &job, cancel)?;
            let result = jobs::work(&assignment, job.kind.as_ref(), &checks).await?;
            self.store(&assignment).await.map(|()| result)
        };
        let failed = |error| report::Result::Setback(logged_setback(&error));
        Ok(work.await.unwrap_or_else(failed).into())
    }

    async fn store(&self, assignment: &Assignment) -> Result<()> {
        for bytes in assignment.blobs.take() {
            self.bus.put_blob(&bytes).await?;
        }
        Ok(())
    }

    async fn sweep_on(&self) -> Result<()> {
        let mut standing = self.standing.clone();
        let [first, longest] = SWEEP_AGAIN;
        let mut wait = first;
        loop {
            standing.mark_unchanged();
            let swept = sweep(&self.host, &standing).await;
            let swept = swept.inspect_err(|error| tracing::warn!("{error:#}"));
            if matches!(swept, Ok(true)) {
                wait = first;
                standing.changed().await?;
            } else {
                let _ = tokio::time::timeout(wait, standing.changed()).await;
                wait = longest.min(wait * 2);
            }
        }
    }

    async fn answer_all(&self, mut requests: BoxStream<'static, Request<pb::WorktreeRequest>>) {
        let tasks = TaskTracker::new();
        let mut pending = HashMap::<_, Pending>::new();
        loop {
            let request = tokio::select! {
                Some(request) = requests.next() => request,
                () = self.last_call() => break,
            };
            let job = request.message.job.as_ref();
            let (project, lease) = job.map_or(("", 0), |job| (&job.project, job.lease));
            let key = |step| (project.to_owned(), lease, step);
            let step = request.message.step();
            pending.retain(|_, pending| !pending.done.is_cancelled());
            if pending.contains_key(&key(step)) {
                continue;
            }
            // A runner that releases no longer waits for its lease.
            let overtaken = pending.get(&key(WorktreeStep::Lease)).map(|lease| {
                lease.cancel.cancel();
                lease.done.clone()
            });
            let (cancel, done) = (CancellationToken::new(), CancellationToken::new());
            let (service, finish) = (self.clone(), done.clone().drop_guard());
            pending.insert(
                key(step),
                Pending {
                    cancel: cancel.clone(),
                    done,
                },
            );

            let span = continue_trace(tracing::info_span!("worktree"), &request.traceparent);
            let task = async move {
                if let Some(lease) = overtaken {
                    lease.cancelled().await;
                }
                service.reply_to(&request, cancel).await;
                drop(finish);
            };
            tasks.spawn(task.instrument(span));
        }
        tasks.close();
        // Whatever is cut short here is done again by the next manager.
        let _ = tokio::time::timeout(DRAIN, tasks.wait()).await;
    }

    /// Returns after the shutdown, once no runner holds a worktree, or none has been heard from.
    async fn last_call(&self) {
        self.shutdown.cancelled().await;
        let all_released = async {
            let is_leased = |(_, record): &(u32, crate::pool::Record)| record.is_leased();
            while crate::pool::records(&self.host).is_ok_and(|all| all.iter().any(is_leased)) {
                tokio::time::sleep(SWEEP_AGAIN[0]).await;
            }
        };
        let _ = tokio::time::timeout(LAST_CALL, all_released).await;
    }

    async fn reply_to(&self, request: &Request<pb::WorktreeRequest>, cancel: CancellationToken) {
        let kind = match self.answer(&request.message, cancel).await {
            Ok(kind) => kind,
            Err(error) => worktree_reply::Kind::Setback(logged_setback(&error)),
        };
        let reply = pb::WorktreeReply { kind: Some(kind) };
        self.bus.reply(request, &reply).await;
    }

    async fn answer(
        &self,
        request: &pb::WorktreeRequest,
        cancel: CancellationToken,
    ) -> Result<worktree_reply::Kind> {
        let job = request.job.as_ref().context("the request has no job")?;
        let assignment = Assignment::new(&self.host, job, cancel)?;
        let mut answering = std::pin::pin!(answer(&assignment, job, request.step()));
        let mut standing = self.standing.clone();
        let called_off = async {
            let is_over = |standing: &Standing| standing.is_lease_over(&assignment.holder);
            let over = async { drop(standing.wait_for(is_over).await) };
            self.shutdown.run_until_cancelled(over).await;
        };
        let kind = tokio::select! {
            biased;
            () = called_off, if request.step() == WorktreeStep::Lease => {
                assignment.cancel.cancel();
                answering.await
            }
            kind = &mut answering => kind,
        }?;
        self.store(&assignment).await.map(|()| kind)
    }
}

pub(crate) async fn answer(
    assignment: &Assignment,
    job: &pb::Job,
    step: WorktreeStep,
) -> Result<worktree_reply::Kind> {
    use worktree_reply::Kind::{Leased, Released};
    Ok(match (step, &job.kind) {
        (WorktreeStep::Lease, Some(Kind::Implement(task))) => {
            Leased(lease::for_implementer(assignment, task).await?)
        }
        (WorktreeStep::Lease, Some(Kind::Review(review))) => {
            Leased(lease::for_reviewer(assignment, review).await?)
        }
        (WorktreeStep::Release, Some(Kind::Implement(task))) => {
            Released(release::from_implementer(assignment, task).await?)
        }
        (WorktreeStep::Release, Some(Kind::Review(_))) => {
            Released(release::from_reviewer(assignment).await?)
        }
        _ => {
            return Err(needs_person(
                "this worktree-manager does not know the request's kind",
            ));
        }
    })
}

fn logged_setback(error: &anyhow::Error) -> pb::Setback {
    if !matches!(error.downcast_ref(), Some(Fault::Over)) {
        tracing::warn!("{error:#}");
    }
    setback(error)
}
