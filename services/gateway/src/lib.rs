//! The gateway: the gRPC API, and the SQL projection of the log that its reads come from.
//!
//! It holds no rule. A write becomes a command to the schedulers, and a read shows what events say.
//! It never appends to the log, and runs neither git nor an agent.

mod access;
mod api;
mod error;
mod follow;
mod projection;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::{Context, Result};
use subcrew_bus::Bus;
use subcrew_host::Host;
use subcrew_proto::{
    DESCRIPTORS, MAX_MESSAGE_BYTES, issue_service_server::IssueServiceServer,
    subcrew_service_server::SubcrewServiceServer,
};
use subcrew_telemetry::{TRACEPARENT, continue_trace};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::transport::{Server, server::TcpIncoming};

use access::{Access, Guard};
use api::Api;
use projection::Projection;

/// How long a client that has stopped reading may hold up a shutdown.
const GRACE: Duration = Duration::from_secs(1);
/// Pings find the clients that vanished with a stream open.
const KEEPALIVE: Duration = Duration::from_secs(60);

pub struct Settings {
    pub listener: TcpListener,
    /// `sqlite://PATH`. The file is created if it is missing.
    pub database_url: String,
    /// What clients must present. Without one, the listener must be on loopback.
    pub token: Option<String>,
    /// In local mode, the host that keeps the runs' environments.
    pub local: Option<Host>,
}

/// Serves the API until `shutdown`.
pub async fn serve(bus: Bus, settings: Settings, shutdown: CancellationToken) -> Result<()> {
    let access = Access::new(settings.token.as_deref(), settings.listener.local_addr()?)?;
    let projection = Projection::open(&settings.database_url).await?;
    projection.clear_if_past(bus.log_end().await?).await?;

    let api = Api {
        bus: bus.clone(),
        projection: projection.clone(),
        local: settings.local.clone(),
        shutdown: shutdown.clone(),
    };
    let issues = IssueServiceServer::new(api.clone())
        .max_decoding_message_size(MAX_MESSAGE_BYTES)
        .max_encoding_message_size(MAX_MESSAGE_BYTES);
    let runs = SubcrewServiceServer::new(api.clone())
        .max_decoding_message_size(MAX_MESSAGE_BYTES)
        .max_encoding_message_size(MAX_MESSAGE_BYTES);
    let (reporter, health) = tonic_health::server::health_reporter();
    reporter.set_serving::<SubcrewServiceServer<Api>>().await;
    reporter.set_serving::<IssueServiceServer<Api>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let incoming = TcpIncoming::from(settings.listener).with_nodelay(Some(true));
    let server = Server::builder()
        .http2_keepalive_interval(Some(KEEPALIVE))
        .trace_fn(|request| {
            let parent = request.headers().get(TRACEPARENT);
            let parent = parent.and_then(|value| value.to_str().ok());
            let span = tracing::info_span!("call", path = request.uri().path());
            continue_trace(span, parent.unwrap_or_default())
        })
        .add_service(Guard::new(runs, access, &api))
        .add_service(Guard::new(issues, access, &api))
        .add_service(health)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .serve_with_incoming_shutdown(incoming, shutdown.cancelled());
    let overdue = async {
        shutdown.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    let served = tokio::select! {
        served = server => served.context("the gateway cannot serve"),
        () = follow::follow(&bus, &projection, settings.local.as_ref()) => Ok(()),
        () = overdue => Ok(()),
    };
    projection.close().await;
    served
}
