//! The services, and how each is started, by `serve` and by local mode alike.

use std::path::PathBuf;

use futures::{FutureExt, future::BoxFuture};
use subcrew_bus::{Bus, Pool, Worker};
use subcrew_client::{
    error::{Error, Result, causes},
    home::Home,
};
use subcrew_host::Host;
use subcrew_notifier::Endpoints;
use subcrew_projection::Projection;
use tokio_util::sync::CancellationToken;

use crate::variables;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Service {
    Scheduler,
    Planner,
    ImplementerRunner,
    ReviewerRunner,
    WorktreeManager,
    Gateway,
    Notifier,
    Forge,
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Scheduler => "scheduler",
            Self::Planner => "planner",
            Self::ImplementerRunner => "implementer-runner",
            Self::ReviewerRunner => "reviewer-runner",
            Self::WorktreeManager => "worktree-manager",
            Self::Gateway => "gateway",
            Self::Notifier => "notifier",
            Self::Forge => "forge",
        }
    }
}

/// What the workers of one host share.
#[derive(Clone)]
pub struct Workers {
    pub host: Host,
    worker: Worker,
    checks: Option<usize>,
}

/// A service with its settings, ready to start.
pub enum Prepared {
    /// With its snapshot file.
    Scheduler(PathBuf),
    Workers(Pool, Workers),
    Gateway(subcrew_gateway::Settings),
    Notifier(Endpoints),
    Forge(subcrew_forge::Mode),
}

impl Workers {
    pub fn new(host: Host, slots: usize) -> Result<Self> {
        Ok(Self {
            worker: Worker {
                host: host.name().into(),
                slots,
                lease: variables::lease()?,
            },
            checks: Some(variables::count("SUBCREW_CHECKS", 0)?).filter(|&most| most > 0),
            host,
        })
    }
}

impl Prepared {
    /// With the endpoints of the file that `SUBCREW_NOTIFY` names, or else of the home's, if any.
    pub fn notifier(home: &Home) -> Result<Self> {
        let path = match variables::text("SUBCREW_NOTIFY") {
            Some(named) => named.into(),
            None if home.notify_file().exists() => home.notify_file(),
            None => return Ok(Self::Notifier(Endpoints::default())),
        };
        let endpoints = Endpoints::load(&path).map_err(|error| {
            Error::usage(causes(&error)).hint("mend the file; docs/notifications.md has its form")
        })?;
        Ok(Self::Notifier(endpoints))
    }

    pub fn service(&self) -> Service {
        match self {
            Self::Scheduler(_) => Service::Scheduler,
            Self::Workers(Pool::Planner, _) => Service::Planner,
            Self::Workers(Pool::Implementer, _) => Service::ImplementerRunner,
            Self::Workers(Pool::Reviewer, _) => Service::ReviewerRunner,
            Self::Workers(Pool::Worktree, _) => Service::WorktreeManager,
            Self::Gateway(_) => Service::Gateway,
            Self::Notifier(_) => Service::Notifier,
            Self::Forge(_) => Service::Forge,
        }
    }

    /// The host, if the service is one of a host's workers.
    pub fn host(&self) -> Option<&Host> {
        match self {
            Self::Workers(_, workers) => Some(&workers.host),
            Self::Scheduler(_) | Self::Gateway(_) | Self::Notifier(_) | Self::Forge(_) => None,
        }
    }

    /// What must be done before the service counts as started.
    pub async fn await_ready(&self, bus: &Bus) {
        match self {
            Self::Notifier(endpoints) => subcrew_notifier::subscribe(bus, endpoints).await,
            Self::Gateway(settings) => Projection::await_database(&settings.database_url).await,
            Self::Scheduler(_) | Self::Workers(..) | Self::Forge(_) => {}
        }
    }

    pub fn serve(
        self,
        bus: Bus,
        stop: CancellationToken,
    ) -> BoxFuture<'static, anyhow::Result<()>> {
        match self {
            Self::Scheduler(snapshot) => {
                subcrew_scheduler::serve(bus, Some(snapshot), stop).boxed()
            }
            Self::Workers(Pool::Planner, w) => {
                subcrew_planner::serve(bus, w.worker, w.host, stop).boxed()
            }
            Self::Workers(Pool::Implementer, w) => {
                subcrew_implementer_runner::serve(bus, w.worker, w.host, stop).boxed()
            }
            Self::Workers(Pool::Reviewer, w) => {
                subcrew_reviewer_runner::serve(bus, w.worker, w.host, stop).boxed()
            }
            Self::Workers(Pool::Worktree, w) => {
                subcrew_worktree_manager::serve(bus, w.worker, w.host, w.checks, stop).boxed()
            }
            Self::Gateway(settings) => subcrew_gateway::serve(bus, settings, stop).boxed(),
            Self::Notifier(endpoints) => subcrew_notifier::serve(bus, endpoints, stop).boxed(),
            Self::Forge(mode) => subcrew_forge::serve(bus, mode, stop).boxed(),
        }
    }
}
