//! A service's logs, traces and metrics, and the trace context that travels in every message.
//!
//! The crate knows nothing of the bus or the board: trace context is a W3C `traceparent` string.

mod export;
mod json;
mod metrics;
mod node;

use std::collections::HashMap;

use opentelemetry::{
    global,
    propagation::TextMapPropagator,
    trace::{Status, TracerProvider},
};
use opentelemetry_sdk::{
    metrics::SdkMeterProvider, propagation::TraceContextPropagator, trace::SdkTracerProvider,
};
use tracing::{Level, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{EnvFilter, filter::Targets, fmt, prelude::*};

pub use export::exports_metrics;
pub use metrics::metrics;
pub use node::NodeTrace;
pub use opentelemetry::KeyValue;

/// The header that carries trace context.
pub const TRACEPARENT: &str = "traceparent";
/// The instrumentation scope of every span and metric.
const SCOPE: &str = "subcrew";

#[derive(Clone, Copy)]
pub enum LogFormat {
    Text,
    Json,
}

/// Dropping it exports what is still buffered.
#[must_use]
pub struct Telemetry {
    traces: SdkTracerProvider,
    metrics: SdkMeterProvider,
}

/// Sends logs to stderr, filtered by `SUBCREW_LOG`, and traces and metrics where `OTEL_*` says.
/// Settings that cannot be followed are logged, and stop nothing.
pub fn init(service: &str, format: LogFormat) -> Telemetry {
    let (telemetry, faults) = export::providers(service);
    let filter = EnvFilter::try_from_env("SUBCREW_LOG")
        .unwrap_or_else(|_| EnvFilter::new("warn,subcrew=info"));
    let logs = fmt::layer().with_ansi(false).with_writer(std::io::stderr);
    let logs = match format {
        LogFormat::Text => logs.boxed(),
        LogFormat::Json => logs.event_format(json::Lines(service.into())).boxed(),
    };
    let traces = tracing_opentelemetry::layer()
        .with_tracer(telemetry.traces.tracer(SCOPE))
        .with_location(false)
        .with_threads(false)
        .with_target(false)
        .with_tracked_inactivity(false)
        .with_filter(Targets::new().with_target("subcrew", Level::INFO));
    let logs = logs.with_filter(filter);
    let subscriber = tracing_subscriber::registry().with(logs).with(traces);
    // A second call in one process keeps the first one's subscriber. The `log` crate is not bridged:
    // when it asks whether a record is wanted and is told no, the layers' filters drop the next event.
    let _ = tracing::subscriber::set_global_default(subscriber);
    global::set_tracer_provider(telemetry.traces.clone());
    global::set_meter_provider(telemetry.metrics.clone());
    for fault in faults {
        tracing::warn!("{fault:#}");
    }
    telemetry
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        // A collector that is away is no fault of this process. Each gives up after five seconds.
        std::thread::scope(|scope| {
            scope.spawn(|| self.traces.shutdown());
            scope.spawn(|| self.metrics.shutdown());
        });
    }
}

/// The current span's trace context. Empty outside any span.
pub fn traceparent() -> String {
    inject(&Span::current().context())
}

fn inject(context: &opentelemetry::Context) -> String {
    let mut carrier = HashMap::new();
    TraceContextPropagator::new().inject_context(context, &mut carrier);
    carrier.remove(TRACEPARENT).unwrap_or_default()
}

/// Makes `span`, which must not have been entered, a child of the span that `traceparent` names.
pub fn continue_trace(span: Span, traceparent: &str) -> Span {
    let carrier = HashMap::from([(TRACEPARENT.to_owned(), traceparent.to_owned())]);
    let parent = TraceContextPropagator::new().extract_with_context(&Default::default(), &carrier);
    // This fails only for a span that is filtered out, and such a span needs no parent.
    let _ = span.set_parent(parent);
    span
}

/// Gives `span` attributes that its log lines do not repeat.
pub fn describe(span: &Span, attributes: impl IntoIterator<Item = KeyValue>) {
    for attribute in attributes {
        span.set_attribute(attribute.key, attribute.value);
    }
}

/// Marks `span` as failed, by an error of the type `kind`.
pub fn fail(span: &Span, kind: String) {
    span.set_status(Status::error(kind.clone()));
    span.set_attribute("error.type", kind);
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_continued_span_keeps_the_trace_and_has_its_own_id() {
        let _telemetry = super::init("test", super::LogFormat::Text);
        let parent = "00-0123456789abcdef0123456789abcdef-00000000000000aa-01";
        let child = super::continue_trace(tracing::info_span!("child"), parent)
            .in_scope(super::traceparent);
        assert_eq!(child[..36], parent[..36]);
        assert_ne!(child, parent);
    }
}
