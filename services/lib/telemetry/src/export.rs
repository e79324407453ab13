//! OTLP over HTTP. The exporters read most `OTEL_*` settings themselves; the rest are read here.

use std::env;

use anyhow::{Result, ensure};
use opentelemetry::{Key, KeyValue};
use opentelemetry_otlp::{MetricExporter, SpanExporter};
use opentelemetry_sdk::{
    Resource,
    metrics::SdkMeterProvider,
    trace::{IdGenerator, SdkTracerProvider},
};

use crate::{Telemetry, node::Ids};

fn variable(name: &str) -> Option<String> {
    let value = env::var(name).ok()?.trim().to_lowercase();
    (!value.is_empty()).then_some(value)
}

/// An exporter's setting for one signal, or else for all.
fn setting(signal: &str, name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_{signal}_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// Unlike the specification's default, a signal goes nowhere unless it is asked for.
fn is_wanted(signal: &str) -> bool {
    let wanted = match variable(&format!("OTEL_{signal}_EXPORTER")) {
        Some(exporters) => exporters.split(',').any(|name| name.trim() == "otlp"),
        None => setting(signal, "ENDPOINT").is_some(),
    };
    wanted && variable("OTEL_SDK_DISABLED").as_deref() != Some("true")
}

/// Whether it is worth the trouble to measure what must be asked for.
pub fn exports_metrics() -> bool {
    is_wanted("METRICS")
}

fn exporter<T, E>(signal: &str, build: impl FnOnce() -> Result<T, E>) -> Result<Option<T>>
where
    anyhow::Error: From<E>,
{
    if !is_wanted(signal) {
        return Ok(None);
    }
    let protocol = setting(signal, "PROTOCOL").unwrap_or("http/protobuf".into());
    ensure!(
        protocol == "http/protobuf",
        "the protocol {protocol:?} is not supported; set OTEL_EXPORTER_OTLP_PROTOCOL to \
         http/protobuf, and the endpoint to the collector's HTTP port (usually 4318)"
    );
    // It fails only if it has been done before.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds fast"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Ok(Some(build()?))
}

fn resource(service: &str) -> Resource {
    // Without an instance, the counters of a service's replicas would be taken for one.
    let instance = Ids.new_trace_id().to_string();
    let defaults = [
        ("service.name", service.to_owned()),
        ("service.namespace", "subcrew".into()),
        ("service.version", env!("CARGO_PKG_VERSION").into()),
        ("service.instance.id", instance),
    ];
    let given = Resource::builder().build();
    let is_missing = |name: &'static str| {
        let value = given.get(&Key::new(name));
        value.is_none_or(|value| value.as_str().starts_with("unknown_service"))
    };
    let defaults = defaults.into_iter().filter(|(name, _)| is_missing(name));
    let defaults = defaults.map(|(name, value)| KeyValue::new(name, value));
    Resource::builder().with_attributes(defaults).build()
}

/// The providers, and why a signal that is wanted is not exported.
pub fn providers(service: &str) -> (Telemetry, Vec<anyhow::Error>) {
    let (resource, mut faults) = (resource(service), Vec::new());
    let mut traces = SdkTracerProvider::builder()
        .with_id_generator(Ids)
        .with_resource(resource.clone());
    match exporter("TRACES", || SpanExporter::builder().build()) {
        Ok(Some(exporter)) => traces = traces.with_batch_exporter(exporter),
        Ok(None) => {}
        Err(fault) => faults.push(fault.context("traces are not exported")),
    }
    let mut metrics = SdkMeterProvider::builder().with_resource(resource);
    match exporter("METRICS", || MetricExporter::builder().build()) {
        Ok(Some(exporter)) => metrics = metrics.with_periodic_exporter(exporter),
        Ok(None) => {}
        Err(fault) => faults.push(fault.context("metrics are not exported")),
    }
    let (traces, metrics) = (traces.build(), metrics.build());
    (Telemetry { traces, metrics }, faults)
}
