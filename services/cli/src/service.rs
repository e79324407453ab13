//! The services, and how each is started, by `serve` and by local mode alike.

use futures::{FutureExt, future::BoxFuture};
use subcrew_bus::{Bus, Worker};
use subcrew_host::Host;
use tokio_util::sync::CancellationToken;

use crate::{error::Result, variables};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Service {
    Scheduler,
    Planner,
    ImplementerRunner,
    ReviewerRunner,
    WorktreeManager,
    Gateway,
}

/// What the workers of one host share.
#[derive(Clone)]
pub struct Workers {
    pub host: Host,
    worker: Worker,
    checks: usize,
}

/// A service with its settings, ready to start.
pub enum Prepared {
    Scheduler,
    Planner(Workers),
    ImplementerRunner(Workers),
    ReviewerRunner(Workers),
    WorktreeManager(Workers),
    Gateway(subcrew_gateway::Settings),
}

impl Workers {
    pub fn new(host: Host, slots: usize) -> Result<Self> {
        Ok(Self {
            worker: Worker {
                host: host.name().into(),
                slots,
                lease: variables::lease()?,
            },
            checks: variables::checks()?,
            host,
        })
    }
}

impl Prepared {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Scheduler => "scheduler",
            Self::Planner(_) => "planner",
            Self::ImplementerRunner(_) => "implementer-runner",
            Self::ReviewerRunner(_) => "reviewer-runner",
            Self::WorktreeManager(_) => "worktree-manager",
            Self::Gateway(_) => "gateway",
        }
    }

    pub fn serve(
        self,
        bus: Bus,
        stop: CancellationToken,
    ) -> BoxFuture<'static, anyhow::Result<()>> {
        match self {
            Self::Scheduler => subcrew_scheduler::serve(bus, stop).boxed(),
            Self::Planner(w) => subcrew_planner::serve(bus, w.worker, w.host, stop).boxed(),
            Self::ImplementerRunner(w) => {
                subcrew_implementer_runner::serve(bus, w.worker, w.host, stop).boxed()
            }
            Self::ReviewerRunner(w) => {
                subcrew_reviewer_runner::serve(bus, w.worker, w.host, stop).boxed()
            }
            Self::WorktreeManager(w) => {
                subcrew_worktree_manager::serve(bus, w.worker, w.host, w.checks, stop).boxed()
            }
            Self::Gateway(settings) => subcrew_gateway::serve(bus, settings, stop).boxed(),
        }
    }
}
