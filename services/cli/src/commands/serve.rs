//! `serve`: one service as a process.

use std::io;

use async_nats::{ConnectError, ConnectErrorKind};
use subcrew_bus::{Bus, Pause};
use subcrew_host::Host;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Error, Exit, Result, causes},
    local::Home,
    service::{Prepared, Service, Workers},
    signals, variables,
};

pub const HELP: &str = "\
Environment:
  SUBCREW_NATS_URL      the bus, such as nats://user:password@host:4222 (required)
  SUBCREW_HOME          the host's state [default: the platform's state folder]
  SUBCREW_HOST          the host's name [default: the machine's]
  SUBCREW_SLOTS         jobs at once [default: 4]
  SUBCREW_CHECKS        checks at once [default: 1]
  SUBCREW_LEASE         how long a silent worker keeps a job [default: 30s]
  SUBCREW_LISTEN        the gateway's address [default: 127.0.0.1:7450]
  SUBCREW_TOKEN         the gateway's token (required unless it listens on loopback)
  SUBCREW_DATABASE_URL  the gateway's database [default: SQLite in SUBCREW_HOME]

Example:
  SUBCREW_NATS_URL=nats://127.0.0.1:4222 subcrew serve scheduler";

#[derive(clap::Args)]
pub struct Args {
    service: Service,
}

pub async fn serve(args: Args) -> Result<Exit> {
    let stop = CancellationToken::new();
    let (requested, on_request) = (signals::stop_requested()?, stop.clone());
    tokio::spawn(async move {
        requested.await;
        on_request.cancel();
    });
    let url = variables::text("SUBCREW_NATS_URL").ok_or_else(|| {
        Error::usage("SUBCREW_NATS_URL is not set")
            .hint("set it to a NATS server with JetStream, such as nats://127.0.0.1:4222")
    })?;
    subcrew_telemetry::init();
    let service = prepare(args.service).await?;
    let Some(bus) = stop.run_until_cancelled(connect(&url)).await.transpose()? else {
        return Ok(Exit::Done);
    };
    let name = service.name();
    match &service {
        Prepared::Gateway(gateway) => {
            tracing::info!("listening on {}", gateway.listener.local_addr()?);
        }
        _ => tracing::info!("the {name} has started"),
    }
    let served = service.serve(bus, stop).await;
    served.map_err(|error| error.context(format!("the {name} failed")))?;
    Ok(Exit::Done)
}

async fn prepare(service: Service) -> Result<Prepared> {
    let workers = || {
        let home = Home::locate()?.prepare()?;
        let host = Host::new(&variables::host_name()?, home.path().into());
        Workers::new(host, variables::count("SUBCREW_SLOTS", 4)?)
    };
    Ok(match service {
        Service::Scheduler => Prepared::Scheduler,
        Service::Planner => Prepared::Planner(workers()?),
        Service::ImplementerRunner => Prepared::ImplementerRunner(workers()?),
        Service::ReviewerRunner => Prepared::ReviewerRunner(workers()?),
        Service::WorktreeManager => Prepared::WorktreeManager(workers()?),
        Service::Gateway => Prepared::Gateway(gateway().await?),
    })
}

async fn gateway() -> Result<subcrew_gateway::Settings> {
    let address = variables::text("SUBCREW_LISTEN").unwrap_or("127.0.0.1:7450".into());
    let unusable = |error: io::Error| {
        Error::usage(format!("cannot listen on {address}: {error}"))
            .hint("set SUBCREW_LISTEN to a free HOST:PORT")
    };
    let resolved = tokio::net::lookup_host(&address).await.map_err(unusable)?;
    let resolved: Vec<_> = resolved.collect();
    let token = variables::text("SUBCREW_TOKEN");
    if token.is_none() && resolved.iter().any(|address| !address.ip().is_loopback()) {
        let cause = format!("without a token, anyone who reaches {address} could run commands");
        return Err(Error::usage(cause).hint("set SUBCREW_TOKEN"));
    }
    Ok(subcrew_gateway::Settings {
        listener: TcpListener::bind(&resolved[..]).await.map_err(unusable)?,
        database_url: match variables::text("SUBCREW_DATABASE_URL") {
            Some(url) => url,
            None => Home::locate()?.prepare()?.database_url()?,
        },
        token,
        local: None,
    })
}

/// Waits for NATS to come up, unless waiting cannot help.
async fn connect(url: &str) -> Result<Bus> {
    let mut pause = Pause::default();
    loop {
        let error = match Bus::connect(url).await {
            Ok(bus) => return Ok(bus),
            Err(error) => error,
        };
        let kind = error.downcast_ref::<ConnectError>().map(ConnectError::kind);
        let denied = matches!(
            kind,
            Some(ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation)
        );
        // A URL that does not parse gives a bare I/O error.
        if denied || error.is::<io::Error>() {
            return Err(Error::usage(causes(&error)).hint("check SUBCREW_NATS_URL"));
        }
        pause.after(error).await;
    }
}
