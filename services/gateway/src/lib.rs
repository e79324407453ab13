//! The gateway: the gRPC API, and who may call it. It keeps the projection up to date, and mounts the web board.
//!
//! It holds no rule. A write becomes a command to the schedulers, and a read shows what events say.
//! It never appends to the log, and runs neither git nor an agent.

mod access;
mod api;
mod environments;
mod error;
mod follow;
mod tls;

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use subcrew_bus::Bus;
use subcrew_host::Host;
use subcrew_projection::Projection;
use subcrew_proto::{
    DESCRIPTORS, MAX_MESSAGE_BYTES, admin_service_server::AdminServiceServer,
    issue_service_server::IssueServiceServer, subcrew_service_server::SubcrewServiceServer,
};
use subcrew_telemetry::{TRACEPARENT, continue_trace};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::{
    service::Routes,
    transport::{Server, server::TcpIncoming},
};

use access::{Access, Guard};
use api::Api;
use environments::Environments;
pub use tls::Tls;

/// The largest request that carries no plan: twice an issue's largest body.
const MAX_SMALL_REQUEST_BYTES: usize = 8 << 20;

/// How long a client that has stopped reading may hold up a shutdown.
const GRACE: Duration = Duration::from_secs(1);
/// Pings find the clients that vanished with a stream open.
const KEEPALIVE: Duration = Duration::from_secs(60);

pub struct Settings {
    pub listener: TcpListener,
    pub tls: Option<Tls>,
    /// `sqlite://PATH`, a file that is created if it is missing, or `postgres://...`.
    pub database_url: String,
    /// The first admin's token. Without one, the listener must be on loopback.
    pub token: Option<String>,
    /// For each token.
    pub calls_per_second: Option<NonZeroU32>,
    /// In local mode, the host that keeps the runs' environments.
    pub local: Option<Host>,
    /// The names by which browsers reach the web board, besides `localhost` and IP addresses.
    pub board_hosts: Vec<String>,
    /// In local mode, the secret by which an open web board knows this gateway after a restart.
    pub board_seal: Option<String>,
}

/// Serves the API until `shutdown`.
pub async fn serve(bus: Bus, settings: Settings, shutdown: CancellationToken) -> Result<()> {
    let access = Access::new(settings.token.as_deref(), settings.listener.local_addr()?)?;
    let projection = Projection::open(&settings.database_url).await?;
    follow::clear_if_foreign(&bus, &projection).await?;
    let local = match settings.local {
        Some(host) => Some(Arc::new(Environments::new(host, &bus, &projection).await?)),
        None => None,
    };

    let api = Api {
        access: access.limited_to(settings.calls_per_second),
        bus: bus.clone(),
        projection: projection.clone(),
        local: local.clone(),
        tickets: subcrew_web::Tickets::new().context("cannot draw a random key")?,
        shutdown: shutdown.clone(),
    };
    let admin = AdminServiceServer::new(api.clone())
        .max_decoding_message_size(MAX_SMALL_REQUEST_BYTES)
        .max_encoding_message_size(MAX_MESSAGE_BYTES);
    let issues = IssueServiceServer::new(api.clone())
        .max_decoding_message_size(MAX_SMALL_REQUEST_BYTES)
        .max_encoding_message_size(MAX_MESSAGE_BYTES);
    let runs = SubcrewServiceServer::new(api.clone())
        .max_decoding_message_size(MAX_MESSAGE_BYTES)
        .max_encoding_message_size(MAX_MESSAGE_BYTES);
    let (reporter, health) = tonic_health::server::health_reporter();
    reporter.set_serving::<SubcrewServiceServer<Api>>().await;
    reporter.set_serving::<IssueServiceServer<Api>>().await;
    reporter.set_serving::<AdminServiceServer<Api>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let grpc = Routes::new(Guard::new(runs, &api))
        .add_service(Guard::new(issues, &api))
        .add_service(Guard::new(admin, &api))
        .add_service(health)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?);
    let seal = settings.board_seal.map(TryInto::try_into).transpose()?;
    let incoming = TcpIncoming::from(settings.listener).with_nodelay(Some(true));
    let server = match settings.tls {
        Some(Tls(config)) => Server::builder().tls_config(config)?,
        None => Server::builder(),
    };
    let server = server
        .http2_keepalive_interval(Some(KEEPALIVE))
        .trace_fn(|request| {
            let parent = request.headers().get(TRACEPARENT);
            let parent = parent.and_then(|value| value.to_str().ok());
            let span = tracing::info_span!("call", path = request.uri().path());
            continue_trace(span, parent.unwrap_or_default())
        })
        .accept_http1(true)
        .add_routes(subcrew_web::mount(
            grpc,
            &settings.board_hosts,
            seal,
            api.tickets.clone(),
            MAX_SMALL_REQUEST_BYTES,
        ))
        .serve_with_incoming_shutdown(incoming, shutdown.cancelled());
    let overdue = async {
        shutdown.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    let sweeping = async {
        match &local {
            Some(environments) => environments.keep_sweeping().await,
            None => std::future::pending().await,
        }
    };
    let served = tokio::select! {
        served = server => served.context("the gateway cannot serve"),
        () = follow::follow(&bus, &projection, local.as_deref()) => Ok(()),
        served = api.answer_forge() => served,
        () = sweeping => Ok(()),
        () = overdue => Ok(()),
    };
    projection.close().await;
    served
}
