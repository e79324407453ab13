//! A gateway on a nats-server of its own. The test stands in for the scheduler, with the real rules.

use std::{collections::HashMap, num::NonZeroU32};

use subcrew_bus::{Bus, Deadlines};
use subcrew_gateway::{Settings, serve};
use subcrew_host::Host;
use subcrew_proto::{self as pb, subcrew_service_client::SubcrewServiceClient};
pub use subcrew_proto::{command::Kind as Command, report::Result as Done};
use subcrew_tests::lone_nats::LoneNats;
use tempfile::TempDir;
use tokio::{net::TcpListener, sync::Mutex, task::JoinHandle};
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

use super::database_url;
pub use crate::kit::*;

pub const PROJECT: &str = "p";

/// Ends the latest run.
pub fn cancel(crew: &mut Crew) {
    let run = crew.id(RUN);
    crew.send(Command::CancelRun(pb::CancelRun { run }))
        .unwrap();
}

pub struct Rig {
    pub bus: Bus,
    pub host: Host,
    pub channel: Channel,
    pub database_url: String,
    pub shutdown: CancellationToken,
    pub gateway: JoinHandle<anyhow::Result<()>>,
    /// Each project's board.
    crews: Mutex<HashMap<String, Crew>>,
    _nats: LoneNats,
    _folder: TempDir,
}

/// Serves a gateway on a free port, with no token unless `change` gives it one.
pub async fn start_gateway(
    bus: &Bus,
    database_url: &str,
    shutdown: &CancellationToken,
    change: impl FnOnce(&mut Settings),
) -> (Channel, JoinHandle<anyhow::Result<()>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let mut settings = Settings {
        listener,
        tls: None,
        calls_per_second: None,
        database_url: database_url.into(),
        token: None,
        local: None,
        board_hosts: Vec::new(),
        board_seal: None,
    };
    change(&mut settings);
    let gateway = tokio::spawn(serve(bus.clone(), settings, shutdown.clone()));
    (
        Channel::from_shared(address).unwrap().connect_lazy(),
        gateway,
    )
}

impl Rig {
    pub async fn new(token: Option<&str>) -> Self {
        Self::limited(token, None).await
    }

    pub async fn limited(token: Option<&str>, calls_per_second: Option<NonZeroU32>) -> Self {
        Self::with(token, calls_per_second, Deadlines::default()).await
    }

    /// For a test that leaves commands unanswered.
    pub async fn without_scheduler(token: Option<&str>) -> Self {
        let deadlines = Deadlines {
            scheduler_wait: std::time::Duration::ZERO,
            ..Deadlines::default()
        };
        Self::with(token, None, deadlines).await
    }

    async fn with(
        token: Option<&str>,
        calls_per_second: Option<NonZeroU32>,
        deadlines: Deadlines,
    ) -> Self {
        let folder = TempDir::new().unwrap();
        let nats = LoneNats::start().await;
        let bus = Bus::connect(&nats.url).await.unwrap();
        let bus = bus.with_deadlines(deadlines);
        let host = Host::new("test", folder.path().into());
        let (database_url, shutdown) = (database_url(&folder), CancellationToken::new());
        let (channel, gateway) = start_gateway(&bus, &database_url, &shutdown, |settings| {
            settings.token = token.map(String::from);
            (settings.calls_per_second, settings.local) = (calls_per_second, Some(host.clone()));
        })
        .await;
        Self {
            gateway,
            channel,
            crews: Mutex::default(),
            database_url,
            bus,
            host,
            shutdown,
            _nats: nats,
            _folder: folder,
        }
    }

    /// Has a run with one task.
    pub async fn started() -> Self {
        let rig = Self::new(None).await;
        rig.start_in(PROJECT).await;
        rig
    }

    pub fn client(&self) -> SubcrewServiceClient<Channel> {
        SubcrewServiceClient::new(self.channel.clone())
    }

    /// Lets the rules decide what `work` asks of them, and appends the new entries to the log.
    pub async fn act<T>(&self, work: impl FnOnce(&mut Crew) -> T) -> T {
        self.act_in(PROJECT, work).await
    }

    pub async fn act_in<T>(&self, project: &str, work: impl FnOnce(&mut Crew) -> T) -> T {
        let mut crews = self.crews.lock().await;
        let crew = crews.entry(project.into()).or_default();
        let had = crew.log.len();
        let done = work(crew);
        for entry in &mut crew.log[had..] {
            entry.project = project.into();
            let last = self.bus.last_position(project).await.unwrap();
            self.bus.append(entry, last).await.unwrap();
        }
        done
    }

    /// Gives a new project a run with one task, whose agent may crash any number of times.
    pub async fn start_in(&self, project: &str) {
        let start = limited(|limits| limits.crash_retries = u32::MAX);
        let started = Crew::started(start, &[task("1", &[], &[])]);
        self.act_in(project, |crew| *crew = started).await;
    }

    /// The task's agent crashes at a cost of one dollar, and its next try falls due.
    pub async fn crash(&self) {
        self.act(|crew| {
            crew.cost_usd = Some(1.0);
            crew.suffers("1", pb::SetbackKind::Crash);
            crew.tick(86_400_000, &[]);
        })
        .await;
    }

    /// How many events the project has had.
    pub async fn seq(&self) -> u64 {
        self.act(|crew| crew.events().count() as u64).await
    }

    pub async fn run(&self) -> tonic::Result<pb::Run> {
        let request = pb::GetRunRequest {
            project: PROJECT.into(),
            run: String::new(),
        };
        let response = self.client().get_run(request).await?;
        Ok(response.into_inner().run.unwrap())
    }
}
