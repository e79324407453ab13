//! A gateway on a nats-server of its own.

use std::num::NonZeroU32;

use subcrew_bus::{Bus, Deadlines};
use subcrew_host::Host;
use subcrew_proto::{self as pb, subcrew_service_client::SubcrewServiceClient};
use subcrew_tests::lone_nats::LoneNats;
use tempfile::TempDir;
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

use super::story::*;
use crate::{Settings, serve};

pub struct Rig {
    pub bus: Bus,
    pub host: Host,
    pub channel: Channel,
    pub database_url: String,
    pub shutdown: CancellationToken,
    pub gateway: JoinHandle<anyhow::Result<()>>,
    _nats: LoneNats,
    _folder: TempDir,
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
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let database_url = database_url(&folder);
        let settings = Settings {
            listener,
            tls: None,
            calls_per_second,
            database_url: database_url.clone(),
            token: token.map(String::from),
            local: Some(host.clone()),
            board_hosts: Vec::new(),
            board_seal: None,
        };
        let shutdown = CancellationToken::new();
        Self {
            gateway: tokio::spawn(serve(bus.clone(), settings, shutdown.clone())),
            channel: Channel::from_shared(address).unwrap().connect_lazy(),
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
        rig.tell([start(RUN), vec![task(TASK, "1")]].concat()).await;
        rig
    }

    pub fn client(&self) -> SubcrewServiceClient<Channel> {
        SubcrewServiceClient::new(self.channel.clone())
    }

    pub async fn tell(&self, events: impl Into<Vec<pb::Event>>) {
        self.tell_in(PROJECT, events.into()).await;
    }

    pub async fn tell_in(&self, project: &str, events: Vec<pb::Event>) {
        let last = self.bus.last_position(project).await.unwrap();
        let entry = entry(project, last + 1, events);
        self.bus.append(&entry, last).await.unwrap();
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
