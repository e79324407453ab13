//! A service's logs, and the trace context that travels in every message.
//!
//! The crate knows nothing of the bus or the board: trace context is a W3C `traceparent` string.

use std::collections::HashMap;

use opentelemetry::{propagation::TextMapPropagator, trace::TracerProvider};
use opentelemetry_sdk::{propagation::TraceContextPropagator, trace::SdkTracerProvider};
use tracing::{Level, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{EnvFilter, filter::Targets, prelude::*};

/// The header that carries trace context.
pub const TRACEPARENT: &str = "traceparent";

/// Sends logs to stderr, filtered by `SUBCREW_LOG`, and gives spans their trace ids.
pub fn init() {
    let filter = EnvFilter::try_from_env("SUBCREW_LOG")
        .unwrap_or_else(|_| EnvFilter::new("warn,subcrew=info"));
    let logs = tracing_subscriber::fmt::layer()
        .with_ansi(false)
        .with_writer(std::io::stderr)
        .with_filter(filter);
    let traces = tracing_opentelemetry::layer()
        .with_tracer(SdkTracerProvider::builder().build().tracer("subcrew"))
        .with_filter(Targets::new().with_target("subcrew", Level::INFO));
    // A second call in one process keeps the first one's subscriber.
    let _ = tracing_subscriber::registry()
        .with(logs)
        .with(traces)
        .try_init();
}

/// The current span's trace context. Empty outside any span.
pub fn traceparent() -> String {
    let mut carrier = HashMap::new();
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut carrier);
    carrier.remove(TRACEPARENT).unwrap_or_default()
}

/// Makes `span`, which must not have been entered, a child of the span that `traceparent` names.
pub fn continue_trace(span: Span, traceparent: &str) -> Span {
    let carrier = HashMap::from([(TRACEPARENT.to_owned(), traceparent.to_owned())]);
    // This fails only for a span that is filtered out, and such a span needs no parent.
    let _ = span.set_parent(TraceContextPropagator::new().extract(&carrier));
    span
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_continued_span_keeps_the_trace_and_has_its_own_id() {
        super::init();
        let parent = "00-0123456789abcdef0123456789abcdef-00000000000000aa-01";
        let child = super::continue_trace(tracing::info_span!("child"), parent)
            .in_scope(super::traceparent);
        assert_eq!(child[..36], parent[..36]);
        assert_ne!(child, parent);
    }
}
