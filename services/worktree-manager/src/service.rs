//! The manager on the bus: its jobs, its runners' requests, and the log.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use subcrew_bus::{Bus, Pool, Worker};
use subcrew_host::Host;
use subcrew_proto::{self as pb, report};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    assignment::Assignment, bookmark, damage, disk::Guard, jobs, open_work::OpenWork,
    permits::Permits, sweep::sweep,
};

/// Checks, merges and publishing share a queue. A check that waits for its turn holds no more than a
/// slot, so with this many to spare it keeps out no job that needs none.
const WAITING_CHECKS: usize = 256;
const LONGEST_SWEEP_WAIT: Duration = Duration::from_secs(30);
/// The waits before a sweep that left something undone is repeated.
const SWEEP_AGAIN: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(LONGEST_SWEEP_WAIT)
    .without_max_times();
/// Between a spare manager's tries to take over.
const STAND_BY: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Service {
    pub bus: Bus,
    pub host: Host,
    pub open_work: watch::Receiver<OpenWork>,
    pub shutdown: CancellationToken,
}

/// Does its own jobs, and answers the runners of `host`, until `shutdown`.
pub async fn serve(
    bus: Bus,
    mut worker: Worker,
    host: Host,
    checks_at_once: Option<usize>,
    shutdown: CancellationToken,
) -> Result<()> {
    let guard = shutdown.run_until_cancelled(become_the_only_manager(&bus, &host));
    let Some(_lock) = guard.await.transpose()? else {
        return Ok(());
    };
    damage::look_back(&host).await?;
    let requests = bus.worktree_requests(&worker.host).await?;
    let (log, open_work) = watch::channel(OpenWork::default());
    let service = Service {
        bus: bus.clone(),
        host,
        open_work,
        shutdown: shutdown.clone(),
    };
    let checks = Arc::new(Permits::new(checks_at_once));
    worker.slots = worker.slots.max(checks_at_once.unwrap_or(0)) + WAITING_CHECKS;
    let jobs = bus.work(Pool::Worktree, worker, shutdown, {
        let service = service.clone();
        move |job, cancel| service.clone().work(job, cancel, checks.clone())
    });
    let serving = async {
        let answering = async {
            service.answer_all(requests).await;
            Ok(())
        };
        tokio::try_join!(jobs, answering).map(drop)
    };
    tokio::select! {
        served = serving => served.inspect(|()| damage::note_stop(&service.host)),
        followed = bookmark::follow(&service.host, &bus, log) => followed,
        swept = service.sweep_on() => swept,
    }
}

/// Two managers of one host would both answer each request, and save one turn's work twice.
async fn become_the_only_manager(bus: &Bus, host: &Host) -> Result<Guard> {
    let (name, lock) = (host.name(), host.manager_lock());
    let mut guard = Guard::try_take(&lock)?;
    if guard.is_none() {
        tracing::warn!("the host {name} has a worktree-manager; this one waits to take over");
    }
    let guard = loop {
        match guard {
            Some(guard) => break guard,
            None => tokio::time::sleep(STAND_BY).await,
        }
        guard = Guard::try_take(&lock)?;
    };
    ensure!(
        !bus.has_worktree_manager(name).await,
        "another host is named {name} too; give each a SUBCREW_HOST of its own"
    );
    Ok(guard)
}

/// Puts the texts that are blobs into the hand-over, since the other side cannot read this bus.
async fn fetch_texts(bus: &Bus, request: &mut pb::HandOverJob) -> Result<()> {
    let over = request.hand_over.get_or_insert_default();
    for task in &mut over.tasks {
        if let Some(blob) = request.brief_blobs.get(&task.key) {
            task.brief = bus.blob_text(blob).await?;
        }
    }
    if !request.overview_blob.is_empty() {
        over.overview = bus.blob_text(&request.overview_blob).await?;
    }
    Ok(())
}

impl Service {
    async fn work(
        self,
        mut job: pb::Job,
        cancel: CancellationToken,
        checks: Arc<Permits>,
    ) -> Result<pb::Report> {
        let mut notices = Vec::new();
        let work = async {
            let assignment = Assignment::new(&self.host, &job, cancel)?;
            if let Some(pb::job::Kind::HandOver(request)) = &mut job.kind {
                fetch_texts(&self.bus, request).await?;
            }
            let result = tokio::select! {
                result = jobs::work(&assignment, job.kind.as_ref(), &checks) => result,
                never = self.report_waits(&job, &assignment) => match never {},
            };
            notices = assignment.take_notices();
            self.store(&assignment).await.and(result)
        };
        let report = pb::Report::from(match work.await {
            Ok(result) => result,
            Err(error) => report::Result::Setback(
                damage::setback_after(&self.host, &job.project, &error).await,
            ),
        });
        Ok(pb::Report { notices, ..report })
    }

    /// Tells the schedulers whenever the job begins or ends a wait for other checks.
    pub async fn report_waits(
        &self,
        job: &pb::Job,
        assignment: &Assignment,
    ) -> std::convert::Infallible {
        let actor = format!("{}@{}", Pool::Worktree.name(), self.host.name());
        let (mut demand, mut waits) = (assignment.demand.subscribe(), false);
        while demand.wait_for(|it| it.only_waits() != waits).await.is_ok() {
            waits = !waits;
            let wait = pb::command::Kind::ReportWait(pb::ReportWait {
                job: job.id,
                lease: job.lease,
                waits,
            });
            // It is refused only for a job that is over.
            let _ = self.bus.worker_command(&job.project, &actor, wait).await;
        }
        std::future::pending().await
    }

    pub async fn store(&self, assignment: &Assignment) -> Result<()> {
        for bytes in assignment.blobs.take() {
            self.bus.put_blob(&bytes).await?;
        }
        Ok(())
    }

    async fn sweep_on(&self) -> Result<()> {
        let mut open_work = self.open_work.clone();
        let mut waits = SWEEP_AGAIN.build();
        loop {
            open_work.mark_unchanged();
            let swept = sweep(&self.host, &open_work).await;
            let swept = swept.inspect_err(|error| tracing::warn!("{error:#}"));
            if matches!(swept, Ok(true)) {
                waits = SWEEP_AGAIN.build();
                open_work.changed().await?;
            } else {
                let wait = waits.next().unwrap_or(LONGEST_SWEEP_WAIT);
                let _ = tokio::time::timeout(wait, open_work.changed()).await;
            }
        }
    }
}
