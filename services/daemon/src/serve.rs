//! `serve`: one service as a process.

use std::{io, num::NonZeroU32, time::Duration};

use subcrew_bus::{Bus, Misconfigured, Pause, Pool, Servers, Streams, WorkerState};
use subcrew_client::{
    error::{Error, Exit, Result, causes, usage},
    home::Home,
};
use subcrew_gateway::Tls;
use subcrew_host::Host;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{
    probes::Probes,
    service::{Prepared, Service, Workers},
    signals, variables,
};

pub const HELP: &str = "\
Environment:
  SUBCREW_NATS_URL      the bus, such as nats://user:password@a:4222,nats://b:4222 (required)
  SUBCREW_NATS_CA       the authorities to trust for TLS with NATS, a PEM file [default: the system's]
  SUBCREW_NATS_CERT     a certificate for a NATS that verifies its clients, a PEM file
  SUBCREW_NATS_KEY      its key, a PEM file
  SUBCREW_REPLICAS      copies of each stream that a scheduler creates [default: 3 on a cluster]
  SUBCREW_PROBES        where to answer /healthz and /readyz, such as 127.0.0.1:7451
  SUBCREW_LOG_FORMAT    text or json [default: text]
  SUBCREW_HOME          the host's state [default: the platform's state folder]
  SUBCREW_HOST          the host's name [default: the machine's]
  SUBCREW_SLOTS         jobs at once [default: 4]
  SUBCREW_CHECKS        checks at once, of all projects [default: each has its own limit]
  SUBCREW_LEASE         how long a silent worker keeps a job [default: 30s]
  SUBCREW_HOST_WAIT     how long a fix waits for the host that has its conversation [default: 10s]
  SUBCREW_OUTAGE_GRACE  how long workers have to be heard again after an outage of NATS [default: 20s]
  SUBCREW_DRAIN         how long jobs may go on after SIGTERM [default: 10s]
  SUBCREW_GIT_SILENCE   how long a fetch or a push may show no progress [default: 5m]
  SUBCREW_NOTIFY        the notifier's endpoints [default: notify.toml in SUBCREW_HOME]
  SUBCREW_FORGE_URL     the forge that the forge service serves [default: https://github.com]
  SUBCREW_FORGE_TOKEN   its token
  SUBCREW_LISTEN        the gateway's address [default: 127.0.0.1:7450]
  SUBCREW_TOKEN         the first admin's token (required unless the gateway listens on loopback)
  SUBCREW_TLS_CERT      the gateway's certificate chain, a PEM file [default: no TLS]
  SUBCREW_TLS_KEY       its key, a PEM file
  SUBCREW_RATE_LIMIT    calls a second for each token, or 0 for any number [default: 500]
  SUBCREW_DATABASE_URL  postgres://USER:PASSWORD@HOST/NAME or sqlite://PATH [default: in SUBCREW_HOME]
  SUBCREW_BOARD_HOSTS   the host names by which browsers reach the gateway, separated by commas
  OTEL_*                where traces and metrics go

A planner or a runner needs a worktree-manager with the same SUBCREW_HOST and SUBCREW_HOME.

Example:
  SUBCREW_NATS_URL=nats://127.0.0.1:4222 subcrew serve scheduler";

/// How often a draining worktree-manager checks whether its host's runners are done.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    /// The service
    service: Service,
}

pub async fn serve(Args { service }: Args) -> Result<Exit> {
    let stopping = CancellationToken::new();
    let (requested, on_request) = (signals::stop_requested()?, stopping.clone());
    tokio::spawn(async move {
        requested.await;
        on_request.cancel();
    });
    hide_environment()?;
    let (nats, drain) = (variables::nats()?, variables::drain()?);
    let deadlines = variables::deadlines()?;
    let streams = match (service, variables::replicas()?) {
        (Service::Scheduler, replicas) => Streams::Create { replicas },
        _ => Streams::Expect,
    };
    let name = service.name();
    let _telemetry = subcrew_telemetry::init(name, variables::log_format()?);
    let prepared = prepare(service).await?;
    let probes = Probes::start(stopping.clone()).await?;
    let starting = async {
        let mut bus = connect(&nats, streams)
            .await?
            .with_deadlines(deadlines)
            .with_clock(variables::clock());
        if let Some(host) = prepared.host().cloned() {
            bus = bus.with_disk(move || host.is_disk_full());
        }
        prepared.await_ready(&bus).await;
        Ok::<_, Error>(bus)
    };
    let Some(bus) = stopping.run_until_cancelled(starting).await.transpose()? else {
        return Ok(Exit::Done);
    };
    probes.started(&bus);
    let managed = match &prepared {
        Prepared::Workers(Pool::Worktree, workers) => Some(workers.host.name().to_owned()),
        _ => None,
    };
    match &prepared {
        Prepared::Gateway(gateway) => {
            tracing::info!("listening on {}", gateway.listener.local_addr()?);
        }
        _ => tracing::info!("the {name} has started"),
    }

    let stop = CancellationToken::new();
    let mut serving = prepared.serve(bus.clone(), stop.clone());
    let draining = async {
        stopping.cancelled().await;
        let again = signals::stop_requested()?;
        tracing::info!("stopping");
        tokio::select! {
            _ = tokio::time::timeout(drain, finish_jobs(&bus, managed)) => {}
            () = again => {}
        }
        Ok::<_, Error>(())
    };
    let served = tokio::select! {
        served = &mut serving => served,
        drained = draining => {
            drained?;
            stop.cancel();
            serving.await
        }
    };
    served.map_err(|error| error.context(format!("the {name} failed")))?;
    Ok(Exit::Done)
}

/// Keeps this process's variables and memory from agents and checks that run as the same user
/// without a sandbox.
fn hide_environment() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}

/// A worktree-manager also waits for the runners of the host that it `manages`, to save their work.
async fn finish_jobs(bus: &Bus, manages: Option<String>) {
    bus.finish_jobs().await;
    let Some(name) = manages else { return };
    let is_busy = |it: &WorkerState| it.pool != Pool::Worktree.name() && !it.jobs.is_empty();
    loop {
        if let Ok(hosts) = bus.hosts().await
            && !(hosts.iter()).any(|host| host.name == name && host.workers.iter().any(is_busy))
        {
            return;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

async fn prepare(service: Service) -> Result<Prepared> {
    let workers = || {
        let home = Home::locate()?.prepare()?;
        let host = Host::new(&variables::host_name()?, home.path().into());
        subcrew_bus::check_host(host.name())
            .map_err(|error| Error::usage(error).hint("set SUBCREW_HOST"))?;
        Workers::new(host, variables::count("SUBCREW_SLOTS", 4)?)
    };
    Ok(match service {
        Service::Scheduler => Prepared::Scheduler(Home::locate()?.snapshot()),
        Service::Planner => Prepared::Workers(Pool::Planner, workers()?),
        Service::ImplementerRunner => Prepared::Workers(Pool::Implementer, workers()?),
        Service::ReviewerRunner => Prepared::Workers(Pool::Reviewer, workers()?),
        Service::WorktreeManager => {
            subcrew_worktree_manager::longest_silence().map_err(Error::usage)?;
            Prepared::Workers(Pool::Worktree, workers()?)
        }
        Service::Gateway => Prepared::Gateway(gateway().await?),
        Service::Notifier => Prepared::notifier(&Home::locate()?)?,
        Service::Forge => {
            let clones = Home::locate()?.prepare()?.path().join("forge");
            Prepared::Forge(subcrew_forge::Mode::Cluster(clones))
        }
    })
}

async fn gateway() -> Result<subcrew_gateway::Settings> {
    let address = variables::text("SUBCREW_LISTEN").unwrap_or("127.0.0.1:7450".into());
    let unusable = |error: io::Error| {
        usage!("cannot listen on {address}: {error}").hint("set SUBCREW_LISTEN to a free HOST:PORT")
    };
    let resolved = tokio::net::lookup_host(&address).await.map_err(unusable)?;
    let resolved: Vec<_> = resolved.collect();
    let token = variables::text("SUBCREW_TOKEN");
    if token.is_none() && resolved.iter().any(|address| !address.ip().is_loopback()) {
        let cause = format!("without a token, anyone who reaches {address} could run commands");
        return Err(Error::usage(cause).hint("set SUBCREW_TOKEN"));
    }
    let number = |value: &str| value.parse().ok();
    let rate = variables::parsed("SUBCREW_RATE_LIMIT", "a number of calls a second", number)?;
    Ok(subcrew_gateway::Settings {
        tls: tls()?,
        calls_per_second: NonZeroU32::new(rate.unwrap_or(500)),
        listener: TcpListener::bind(&resolved[..]).await.map_err(unusable)?,
        database_url: match variables::text("SUBCREW_DATABASE_URL") {
            Some(url) => url,
            None => Home::locate()?.prepare()?.database_url()?,
        },
        token,
        local: None,
        board_hosts: variables::list("SUBCREW_BOARD_HOSTS"),
        board_seal: None,
    })
}

fn tls() -> Result<Option<Tls>> {
    let hint = "set SUBCREW_TLS_CERT and SUBCREW_TLS_KEY to the paths of PEM files";
    match ["SUBCREW_TLS_CERT", "SUBCREW_TLS_KEY"].map(variables::text) {
        [None, None] => Ok(None),
        [Some(certificate), Some(key)] => match Tls::load(certificate.as_ref(), key.as_ref()) {
            Ok(tls) => Ok(Some(tls)),
            Err(error) => Err(Error::usage(causes(&error)).hint(hint)),
        },
        _ => Err(Error::usage("TLS needs both a certificate and its key").hint(hint)),
    }
}

/// Waits for NATS and its streams, unless waiting cannot help.
async fn connect(nats: &Servers, streams: Streams) -> Result<Bus> {
    let mut pause = Pause::default();
    loop {
        match Bus::connect_with(nats, streams).await {
            Ok(bus) => return Ok(bus),
            Err(error) if error.is::<Misconfigured>() => {
                return Err(
                    Error::usage(causes(&error)).hint("check SUBCREW_NATS_URL and its servers")
                );
            }
            Err(error) => pause.after(error).await,
        }
    }
}
