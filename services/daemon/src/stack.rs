//! NATS and every service, as tasks of this process.

use std::{net::Ipv4Addr, time::Duration};

use futures::{StreamExt, future};
use subcrew_bus::{Bus, Pool};
use subcrew_client::{
    VERSION,
    error::{Error, Result, causes},
    home::{ConnectionInfo, Home},
};
use subcrew_host::Host;
use subcrew_proto::{self as pb, command::Kind};
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use crate::{
    NatsServer, secret,
    service::{Prepared, Workers},
    store, variables,
};

const HOST: &str = "local";
/// More than any run's `limits.agents`, which is then the limit that counts.
const SLOTS: usize = 64;
/// A little longer than a worker waits for its jobs to be saved and reported.
const DRAIN: Duration = Duration::from_secs(25);
const SHORT_WAIT: Duration = Duration::from_secs(3);

/// In the order of stopping: each needs the later ones to finish its work.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Layer {
    Forge,
    Runners,
    Worktrees,
    Gateway,
    Notifier,
    Scheduler,
    Nats,
}

struct Part {
    name: &'static str,
    layer: Layer,
    stop: CancellationToken,
    task: JoinHandle<anyhow::Result<()>>,
}

#[derive(Default)]
pub struct Stack {
    parts: Vec<Part>,
    /// Once it has started.
    home: Option<Home>,
}

impl Stack {
    /// Returns once the gateway answers. No other stack may run in `home`.
    pub async fn start(&mut self, home: &Home) -> Result<ConnectionInfo> {
        let last_alive_ms = home.last_alive().map_or(0, subcrew_bus::unix_ms);
        let workers = Workers::new(Host::new(HOST, home.path().into()), SLOTS)?;
        let deadlines = variables::deadlines()?;
        let notifier = Prepared::notifier(home)?;
        let nats = NatsServer::find().await?;
        let server = store::open(&nats, home).await?;
        self.parts.push(Part {
            name: "nats-server",
            layer: Layer::Nats,
            stop: server.stop.disarm(),
            task: server.task,
        });
        let bus = (server.bus)
            .with_own_server()
            .with_deadlines(deadlines)
            .with_clock(variables::clock());

        self.unless_failure(notifier.await_ready(&bus)).await?;
        self.serve(Layer::Notifier, notifier, &bus);
        self.serve(Layer::Scheduler, Prepared::Scheduler(home.snapshot()), &bus);
        // Before any worker starts, or the jobs that it claims would be released too.
        self.unless_failure(release_jobs(&bus, home, last_alive_ms))
            .await??;

        let (listener, seal) = listen(home).await?;
        let contact = ConnectionInfo {
            address: listener.local_addr()?.to_string(),
            token: secret(),
            pid: std::process::id(),
            version: VERSION.into(),
            nats: server.ready.url,
        };
        let gateway = subcrew_gateway::Settings {
            listener,
            tls: None,
            calls_per_second: None,
            database_url: home.database_url()?,
            token: Some(contact.token.clone()),
            local: Some(workers.host.clone()),
            board_hosts: Vec::new(),
            board_seal: Some(seal),
        };
        self.serve(Layer::Gateway, Prepared::Gateway(gateway), &bus);
        let forge = subcrew_forge::Mode::Local(workers.host.clone());
        self.serve(Layer::Forge, Prepared::Forge(forge), &bus);
        for (layer, pool) in [
            (Layer::Worktrees, Pool::Worktree),
            (Layer::Runners, Pool::Planner),
            (Layer::Runners, Pool::Implementer),
            (Layer::Runners, Pool::Reviewer),
        ] {
            self.serve(layer, Prepared::Workers(pool, workers.clone()), &bus);
        }

        let mut client = contact.server().client()?;
        let info = client.get_info(pb::GetInfoRequest {});
        if let Err(status) = self.unless_failure(info).await? {
            // A gateway that is failing drops its listener before its own error is known.
            self.unless_failure(tokio::time::sleep(SHORT_WAIT)).await?;
            let cause = format!("the gateway does not answer: {}", status.message());
            return Err(Error::failed(cause));
        }
        self.home = Some(home.clone());
        Ok(contact)
    }

    /// Waits until a part returns or panics, which none should do before it is told to stop.
    pub async fn failure(&mut self) -> Error {
        let tasks = self.parts.iter_mut().map(|part| &mut part.task);
        let (ended, index, _) = future::select_all(tasks).await;
        let name = self.parts.remove(index).name;
        Error::failed(match ended {
            Ok(Ok(())) => format!("local mode's {name} stopped"),
            Ok(Err(error)) => format!("local mode's {name} failed: {}", causes(&error)),
            Err(panic) => format!("local mode's {name} failed: {panic}"),
        })
    }

    pub async fn unless_failure<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            failure = self.failure() => Err(failure),
            done = work => Ok(done),
        }
    }

    /// Stops layer by layer. Workers are given time to report only if all parts are `healthy`.
    pub async fn stop(mut self, healthy: bool) {
        self.parts.sort_by_key(|part| part.layer);
        for layer in self.parts.chunk_by_mut(|a, b| a.layer == b.layer) {
            let stopping = layer.iter_mut().map(async |part| {
                part.stop.cancel();
                let drains = healthy && part.layer <= Layer::Worktrees;
                let limit = if drains { DRAIN } else { SHORT_WAIT };
                match tokio::time::timeout(limit, &mut part.task).await {
                    Ok(Ok(Ok(()))) => {}
                    Ok(Ok(Err(error))) => tracing::warn!("{} failed: {error:#}", part.name),
                    Ok(Err(panic)) => tracing::warn!("{} failed: {panic}", part.name),
                    Err(_) => {
                        tracing::warn!("{} did not stop in time", part.name);
                        part.task.abort();
                    }
                }
            });
            future::join_all(stopping).await;
        }
        if let Some(home) = self.home.filter(|_| healthy) {
            store::leave_stamp(&home);
        }
    }

    fn serve(&mut self, layer: Layer, service: Prepared, bus: &Bus) {
        self.spawn(service.service().name(), layer, |stop| {
            service.serve(bus.clone(), stop)
        });
    }

    fn spawn<F>(
        &mut self,
        name: &'static str,
        layer: Layer,
        start: impl FnOnce(CancellationToken) -> F,
    ) where
        F: Future<Output = anyhow::Result<()>> + Send + 'static,
    {
        let stop = CancellationToken::new();
        let task = tokio::spawn(start(stop.clone()));
        self.parts.push(Part {
            name,
            layer,
            stop,
            task,
        });
    }
}

/// On the last process's port if that is free, so that an open web board finds the gateway again.
/// Another port gets another seal, or whoever has the old port could relay a page's challenge.
async fn listen(home: &Home) -> Result<(TcpListener, String)> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    if let Some((port, seal)) = home.last_port()
        && let Ok(listener) = bind(port).await
    {
        return Ok((listener, seal));
    }
    let (listener, seal) = (bind(0).await?, secret());
    home.keep_port(listener.local_addr()?.port(), &seal)?;
    Ok((listener, seal))
}

/// Frees the jobs of this home's last process, so that they need not wait out their leases.
async fn release_jobs(bus: &Bus, home: &Home, last_alive_ms: i64) -> Result<()> {
    let command = match store::pending_recovery(home) {
        Some(recover) => Kind::RecoverLog(recover),
        None => Kind::ReleaseHost(pb::ReleaseHost {
            host: HOST.into(),
            last_alive_ms,
        }),
    };
    let release = async |project: String| {
        if let Err(refusal) = bus.command(&project, HOST, command.clone()).await {
            tracing::warn!(project, "jobs were not released: {}", refusal.message);
        }
    };
    let projects = futures::stream::iter(bus.projects().await?);
    projects.for_each_concurrent(16, release).await;
    store::end_recovery(home)
}
