//! The notifier: follows the log, and tells people of asks, gates, milestones and endings.
//!
//! Each endpoint has its own place in the log, so one that is down delays no other and misses nothing.
//! The notifier sends no command, and changes no board.

mod chat;
mod endpoints;
mod notification;
mod send;
mod signature;

use std::time::Duration;

use anyhow::Result;
use futures::future::join_all;
use subcrew_bus::Bus;
use subcrew_proto as pb;
use subcrew_telemetry::{KeyValue, NodeTrace, continue_trace, metrics};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use endpoints::Endpoint;
pub use endpoints::Endpoints;
use notification::Notification;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// The most of a `Retry-After` that is obeyed.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(3600);

/// Gives each new endpoint its place at the log's end. It is told of all that follows.
pub async fn subscribe(bus: &Bus, endpoints: &Endpoints) {
    for endpoint in &endpoints.0 {
        bus.subscribe(&endpoint.subscription()).await;
    }
}

pub async fn serve(bus: Bus, endpoints: Endpoints, shutdown: CancellationToken) -> Result<()> {
    let (bus, shutdown) = (&bus, &shutdown);
    join_all(endpoints.0.iter().map(|endpoint| async move {
        let name = endpoint.subscription();
        let handle = |entry| tell(endpoint, entry);
        bus.consume(&name, shutdown, handle).await;
    }))
    .await;
    shutdown.cancelled().await;
    Ok(())
}

async fn tell(endpoint: &Endpoint, entry: pb::Entry) {
    for notification in notification::of(&entry) {
        if endpoint.wants(&notification) {
            let trace = NodeTrace::of(&notification.project, &notification.node);
            let span = tracing::info_span!("notify", endpoint = endpoint.name);
            let span = continue_trace(span, &trace.traceparent());
            deliver(endpoint, &notification).instrument(span).await;
        }
    }
}

/// Never gives up: even a refusal may come from a wrong secret, which someone will mend.
async fn deliver(endpoint: &Endpoint, notification: &Notification) {
    let mut wait = FIRST_WAIT;
    loop {
        let sent = send::send(&endpoint.target, notification).await;
        let labels = [
            KeyValue::new("subcrew.endpoint", endpoint.name.clone()),
            KeyValue::new("subcrew.delivered", sent.is_ok()),
        ];
        metrics().notifier_attempts.add(1, &labels);
        let Err(error) = sent else { return };
        let asked = error.downcast_ref::<send::Refused>();
        let asked = asked.and_then(|refused| refused.retry_after);
        let pause = wait.max(asked.unwrap_or_default().min(LONGEST_ASKED_WAIT));
        tracing::warn!(
            endpoint = endpoint.name,
            id = notification.id,
            "cannot notify: {error:#}; trying again in {}",
            humantime::format_duration(pause)
        );
        tokio::time::sleep(pause).await;
        wait = LONGEST_WAIT.min(wait * 2);
    }
}
