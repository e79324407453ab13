//! What an operator relies on: backups, NATS's permissions and TLS, notifications and telemetry.

mod backup;
mod notifications;
mod permissions;
mod telemetry;
mod tls;

use subcrew_tests::deployed::{Collector, Deployment};

/// Compose's containers for one run: all but the spare ones.
fn is_needed(name: &str) -> bool {
    !name.ends_with("-b") && !name.ends_with("-c") && !["scheduler-2", "gateway-2"].contains(&name)
}

/// Compose's cluster, with nothing started but what takes its traces.
fn compose(settings: &str) -> (Deployment, Collector) {
    let cluster = Deployment::compose(settings);
    let collector = Collector::start(&cluster.address("jaeger"));
    (cluster, collector)
}
