//! A log line as one JSON object, with the ids of its trace and span.

use std::{fmt, time::SystemTime};

use opentelemetry::trace::TraceContextExt;
use serde_json::{Map, Value};
use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

/// Holds the service's name.
pub struct Lines(pub String);

#[derive(Default)]
struct Line(Map<String, Value>);

impl Line {
    fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(name.into(), value.to_string().into());
    }
}

impl Visit for Line {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field.name(), format_args!("{value:?}"));
    }
}

impl<S, N> FormatEvent<S, N> for Lines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<S, N>, mut out: Writer, event: &Event) -> fmt::Result {
        let mut line = Line::default();
        line.set("time", humantime::format_rfc3339_millis(SystemTime::now()));
        line.set("level", event.metadata().level());
        line.set("service", &self.0);
        event.record(&mut line);
        let span = opentelemetry::Context::map_current(|now| now.span().span_context().clone());
        if span.is_valid() {
            line.set("trace_id", span.trace_id());
            line.set("span_id", span.span_id());
        }
        writeln!(out, "{}", Value::Object(line.0))
    }
}
