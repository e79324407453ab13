//! Every metric. Their names and attributes are an interface: see `docs/operations.md`.

use std::sync::LazyLock;

use opentelemetry::{
    global,
    metrics::{Counter, Gauge, Histogram},
};

const SECONDS: [f64; 14] = [
    0.01, 0.03, 0.1, 0.3, 1., 3., 10., 30., 60., 120., 300., 900., 2700., 10_800.,
];

pub struct Metrics {
    pub queue_depth: Gauge<u64>,
    pub queue_wait: Histogram<f64>,
    pub stage_duration: Histogram<f64>,
    pub task_rounds: Histogram<u64>,
    pub agent_tokens: Counter<u64>,
    pub agent_cost: Counter<f64>,
    pub projection_lag: Histogram<f64>,
    pub notifier_attempts: Counter<u64>,
}

/// Nothing is recorded if the first call comes before [`crate::init`].
pub fn metrics() -> &'static Metrics {
    static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
        let meter = global::meter(crate::SCOPE);
        let seconds = |name: &'static str| {
            let histogram = meter.f64_histogram(name).with_unit("s");
            histogram.with_boundaries(SECONDS.into()).build()
        };
        let count = |name: &'static str, unit: &'static str| {
            meter.u64_counter(name).with_unit(unit).build()
        };
        Metrics {
            queue_depth: meter
                .u64_gauge("subcrew.queue.depth")
                .with_unit("{job}")
                .build(),
            queue_wait: seconds("subcrew.queue.wait"),
            stage_duration: seconds("subcrew.stage.duration"),
            task_rounds: meter
                .u64_histogram("subcrew.task.rounds")
                .with_unit("{round}")
                .with_boundaries(vec![0., 1., 2., 3., 5., 10.])
                .build(),
            agent_tokens: count("subcrew.agent.tokens", "{token}"),
            agent_cost: meter
                .f64_counter("subcrew.agent.cost")
                .with_unit("{USD}")
                .build(),
            projection_lag: seconds("subcrew.projection.lag"),
            notifier_attempts: count("subcrew.notifier.attempts", "{attempt}"),
        }
    });
    &METRICS
}
