//! Answering the runners of this host.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, Result};
use futures::{StreamExt, stream::BoxStream};
use subcrew_bus::Request;
use subcrew_proto::{self as pb, WorktreeStep, job::Kind, worktree_reply};
use subcrew_telemetry::continue_trace;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use crate::{
    assignment::Assignment, damage::setback_after, fault::needs_person, format, lease,
    open_work::OpenWork, pool, release, service::Service, sweep,
};

/// On shutdown, requests are answered until there has been none for this long, since the runners
/// that stop along with the manager still release their worktrees.
const LAST_CALL: Duration = Duration::from_secs(3);
const DRAIN: Duration = Duration::from_secs(20);
const LOOK_AGAIN: Duration = Duration::from_millis(20);
/// How long a lease waits for the log to be read up to its own claim.
const CATCH_UP: Duration = Duration::from_secs(5);

/// A request that is being answered.
struct Pending {
    cancel: CancellationToken,
    done: CancellationToken,
}

impl Service {
    pub async fn answer_all(&self, mut requests: BoxStream<'static, Request<pb::WorktreeRequest>>) {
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
            // A runner that releases no longer waits for its lease, or for the formatter.
            let earlier = pending.get(&key(WorktreeStep::Format));
            let overtaken = earlier
                .or(pending.get(&key(WorktreeStep::Lease)))
                .map(|lease| {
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
            let is_leased = |(_, record): &(u32, pool::Record)| record.is_leased();
            while pool::records(&self.host).is_ok_and(|all| all.iter().any(is_leased)) {
                tokio::time::sleep(LOOK_AGAIN).await;
            }
        };
        let _ = tokio::time::timeout(LAST_CALL, all_released).await;
    }

    async fn reply_to(&self, request: &Request<pb::WorktreeRequest>, cancel: CancellationToken) {
        let kind = match self.answer(&request.message, cancel).await {
            Ok(kind) => kind,
            Err(error) => {
                let project = request.message.job.as_ref().map_or("", |job| &job.project);
                worktree_reply::Kind::Setback(setback_after(&self.host, project, &error).await)
            }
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
        if request.step() == WorktreeStep::Lease {
            self.free_worktrees_for(&assignment).await?;
        }
        let mut answering = std::pin::pin!(answer(&assignment, job, request.step()));
        let mut open_work = self.open_work.clone();
        let called_off = async {
            let is_over = |open_work: &OpenWork| open_work.is_lease_over(&assignment.holder);
            let over = async { drop(open_work.wait_for(is_over).await) };
            self.shutdown.run_until_cancelled(over).await;
        };
        let kind = tokio::select! {
            biased;
            () = called_off, if request.step() != WorktreeStep::Release => {
                assignment.cancel.cancel();
                answering.await
            }
            kind = &mut answering => kind,
            never = self.report_waits(job, &assignment) => match never {},
        }?;
        self.store(&assignment).await.map(|()| kind)
    }

    /// A task starts the moment that the one before it closes. Were it quicker than the sweep, it
    /// would get a new worktree in place of that one's build cache.
    async fn free_worktrees_for(&self, job: &Assignment) -> Result<()> {
        let mut open_work = self.open_work.clone();
        let reached = async { drop(open_work.wait_for(|s| s.has_reached(&job.holder)).await) };
        let _ = tokio::time::timeout(CATCH_UP, reached).await;
        sweep::unpin(&self.host, &self.open_work).map(drop)
    }
}

pub async fn answer(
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
        (WorktreeStep::Lease, Some(Kind::Consult(consult))) => {
            Leased(lease::for_consultant(assignment, consult).await?)
        }
        (WorktreeStep::Format, Some(Kind::Implement(task))) => {
            Released(format::after_turn(assignment, task).await?)
        }
        (WorktreeStep::Release, Some(Kind::Implement(task))) => {
            Released(release::from_implementer(assignment, task).await?)
        }
        (WorktreeStep::Release, Some(Kind::Review(_) | Kind::Consult(_))) => {
            Released(release::from_reader(assignment).await?)
        }
        _ => {
            return Err(needs_person(
                "this worktree-manager does not know the request's kind",
            ));
        }
    })
}
