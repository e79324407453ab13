//! One agent's turn, as every runner takes it: lease a worktree, render the prompt, run the agent,
//! keep its transcript, and release the worktree however the turn ended.
//!
//! The crate runs no git, and reads nothing in an agent's reply but its citations.

mod agent;
mod consult;
mod evidence;
mod prompts;
mod provider;
mod spending;
mod transcript;

use std::time::Duration;

use anyhow::{Result, bail};
use subcrew_bus::{Bus, Pool, Worker, no_worktree_manager};
use subcrew_host::Host;
use subcrew_proto::{self as pb, SetbackKind, WorktreeStep, worktree_reply::Kind};
use tokio::time::timeout;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use agent::{Prompt, Reply};
pub use prompts::{TEMPLATES, check_templates, whole_brief};
pub use spending::Pricing;

/// However short the lease, a turn's work is not given up while its manager may be restarting.
const MANAGERS_RESTART: Duration = Duration::from_secs(10);

/// A claimed job that needs an agent.
pub struct Turn {
    pub bus: Bus,
    pub job: pb::Job,
    host: Host,
    pool: Pool,
    /// How long a silent worker keeps a job.
    lease_time: Duration,
    cancel: CancellationToken,
    /// The agent that takes the turn, and whether its role has two.
    chosen: Option<provider::Candidate>,
    has_fallback: bool,
    /// Records what the agent uses. The job's report waits for that.
    recording: TaskTracker,
    /// What the agent used, its transcript and any notices. They are reported however the job ends.
    account: pb::Report,
    /// Until it is stored, with the release.
    transcript: Vec<u8>,
}

/// Ends a turn early, with a setback of a known kind. Any other error is a crash.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.words)]
struct SetBack(pb::Setback);

/// Takes the turns of `pool` until `shutdown`. `take` ends each with [`Turn::report`].
pub async fn serve<Taken>(
    bus: Bus,
    pool: Pool,
    worker: Worker,
    host: Host,
    shutdown: CancellationToken,
    take: fn(Turn) -> Taken,
) -> Result<()>
where
    Taken: Future<Output = Result<pb::Report>> + Send + 'static,
{
    let handler = {
        let (bus, lease_time) = (bus.clone(), worker.lease);
        move |mut job, cancel| {
            host.follow_move(&mut job);
            let recording = TaskTracker::new();
            let mut turn = Turn {
                bus: bus.clone(),
                job,
                host: host.clone(),
                pool,
                lease_time,
                cancel,
                chosen: None,
                has_fallback: false,
                recording: recording.clone(),
                account: pb::Report::default(),
                transcript: Vec::new(),
            };
            async move {
                let report = match turn.choose_agent().await {
                    Ok(()) => take(turn).await,
                    Err(error) => Ok(turn.report(Err(error))),
                };
                recording.close();
                recording.wait().await;
                report
            }
        }
    };
    bus.work(pool, worker, shutdown, handler).await
}

impl Turn {
    /// Whatever this returns, [`Turn::release`] must follow.
    pub async fn lease(&mut self) -> Result<pb::Leased> {
        let asked = self
            .cancel
            .run_until_cancelled(self.ask(WorktreeStep::Lease));
        match asked.await.transpose()? {
            Some(Kind::Leased(mut leased)) => {
                self.account.notices.append(&mut leased.notices);
                Ok(leased)
            }
            _ => bail!("no worktree was leased"),
        }
    }

    /// Has the project's formatter run on an implementer's work. If it cannot, the work goes on as it is.
    pub async fn format(&mut self) {
        let asked = self
            .cancel
            .run_until_cancelled(self.ask(WorktreeStep::Format));
        match asked.await {
            Some(Ok(Kind::Released(done))) => self.account.notices.extend(done.notices),
            Some(Err(error)) => tracing::warn!("the work was not formatted: {error:#}"),
            _ => {}
        }
    }

    /// Has the turn's processes ended and its work and its transcript saved.
    pub async fn release(&mut self) -> Result<pb::Released> {
        let (released, transcript_blob) = tokio::join!(
            self.ask(WorktreeStep::Release),
            transcript::store(&self.bus, &self.transcript),
        );
        self.account.transcript_blob = transcript_blob;
        match released? {
            Kind::Released(mut released) => {
                self.account.notices.append(&mut released.notices);
                Ok(released)
            }
            _ => bail!("the worktree was not released"),
        }
    }

    /// A planner takes jobs on a host without a worktree-manager too, since it needs none to read a plan.
    /// It leaves an agent's turn to a planner that has one. If none has, a person must mend that.
    async fn require_manager(&self) -> Result<()> {
        let name = self.host.name();
        if self.pool != Pool::Planner || self.bus.has_worktree_manager(name).await {
            return Ok(());
        }
        let mut others = self.bus.hosts().await.unwrap_or_default();
        others.retain(|host| host.name != name && host.offers(Pool::Worktree));
        let mut kind = SetbackKind::Throttled;
        if !others.iter().any(|host| host.offers(Pool::Planner)) {
            let answered = timeout(self.lease_time, self.bus.await_worktree_manager(name));
            match self.cancel.run_until_cancelled(answered).await {
                Some(Ok(())) => return Ok(()),
                // With no manager anywhere, this is an outage and no fault of the layout.
                Some(Err(_)) if !others.is_empty() => kind = SetbackKind::NeedsPerson,
                Some(Err(_)) | None => {}
            }
        }
        let words = format!(
            "a planner cannot take its turn: {}",
            no_worktree_manager(name)
        );
        tracing::warn!("{words}");
        bail!(SetBack(pb::Setback::new(kind, words)))
    }

    async fn ask(&self, step: WorktreeStep) -> Result<Kind> {
        let request = pb::WorktreeRequest {
            job: Some(self.job.clone()),
            step: step.into(),
        };
        let (host, patience) = (self.host.name(), self.lease_time.max(MANAGERS_RESTART));
        let asked = self.bus.ask_worktree_manager(host, &request, patience);
        match asked.await? {
            Kind::Setback(setback) => bail!(SetBack(setback)),
            reply => Ok(reply),
        }
    }

    pub fn report(self, result: Result<pb::report::Result>) -> pb::Report {
        let result = result.unwrap_or_else(|error| {
            pb::report::Result::Setback(match error.downcast() {
                Ok(SetBack(setback)) => setback,
                Err(error) => pb::Setback::new(SetbackKind::Crash, format!("{error:#}")),
            })
        });
        pb::Report {
            result: Some(result),
            ..self.account
        }
    }
}
