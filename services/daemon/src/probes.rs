//! A service's health and readiness over HTTP, for whatever supervises it.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use axum::{Router, extract::State, http::StatusCode, routing::get};
use subcrew_bus::Bus;
use subcrew_client::error::{Result, usage};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::variables;

const TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Probes {
    /// Set once the service has started.
    bus: Arc<OnceLock<Bus>>,
    stopping: CancellationToken,
}

impl Probes {
    /// Answers on `SUBCREW_PROBES`, if that is set, for as long as the process lives.
    pub async fn start(stopping: CancellationToken) -> Result<Self> {
        let bus = Arc::default();
        let probes = Self { bus, stopping };
        if let Some(address) = variables::text("SUBCREW_PROBES") {
            let listener = TcpListener::bind(&address).await.map_err(|error| {
                usage!("cannot answer probes on {address}: {error}")
                    .hint("set SUBCREW_PROBES to a free HOST:PORT")
            })?;
            tracing::info!("probes are answered on {}", listener.local_addr()?);
            let routes = Router::new()
                // A restart mends no outage, so health does not depend on NATS.
                .route("/healthz", get(async || "ok\n"))
                .route("/readyz", get(readiness))
                .with_state(probes.clone());
            tokio::spawn(axum::serve(listener, routes).into_future());
        }
        Ok(probes)
    }

    pub fn started(&self, bus: &Bus) {
        self.bus.get_or_init(|| bus.clone());
    }
}

async fn readiness(State(probes): State<Probes>) -> (StatusCode, String) {
    let why_not = match probes.bus.get() {
        _ if probes.stopping.is_cancelled() => "stopping".into(),
        None => "waiting for NATS, for a scheduler to create the streams, or for a database".into(),
        Some(bus) => match tokio::time::timeout(TIMEOUT, bus.check()).await {
            Ok(Ok(())) => return (StatusCode::OK, "ready\n".into()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the log does not answer".into(),
        },
    };
    (StatusCode::SERVICE_UNAVAILABLE, why_not + "\n")
}
