//! Where traces and metrics go.
//!
//! The Jaeger that can be installed here is older than its OTLP port. So the tests take OTLP
//! themselves, and hand its spans to Jaeger's Zipkin port, as a collector would.

use std::{collections::BTreeMap, fs, io::Read};

use flate2::read::GzDecoder;
use opentelemetry_proto::tonic::{
    common::v1::{KeyValue, any_value},
    metrics::v1::{Metric, MetricsData},
    trace::v1::{Span, TracesData},
};
use prost::Message;
use serde_json::{Value, json};

use super::{Receiver, get, output, receiver::Received, tool};
use crate::world::{Started, World, until};

pub struct Collector(Receiver);

fn plain(request: &Received) -> Vec<u8> {
    let mut bytes = Vec::new();
    match request.body.starts_with(&[0x1f, 0x8b]) {
        false => bytes.extend(&request.body),
        true => drop(
            GzDecoder::new(&request.body[..])
                .read_to_end(&mut bytes)
                .unwrap(),
        ),
    }
    bytes
}

fn tags(attributes: &[KeyValue]) -> BTreeMap<String, String> {
    let tag = |pair: &KeyValue| {
        let text = match pair.value.clone()?.value? {
            any_value::Value::StringValue(text) => text,
            any_value::Value::IntValue(number) => number.to_string(),
            other => format!("{other:?}"),
        };
        Some((pair.key.clone(), text))
    };
    attributes.iter().filter_map(tag).collect()
}

fn zipkin(service: &str, span: &Span) -> Value {
    let parent = Some(hex::encode(&span.parent_span_id)).filter(|id| !id.is_empty());
    json!({
        "traceId": hex::encode(&span.trace_id),
        "id": hex::encode(&span.span_id),
        "parentId": parent,
        "name": span.name,
        "timestamp": span.start_time_unix_nano / 1000,
        "duration": (span.end_time_unix_nano - span.start_time_unix_nano) / 1000,
        "localEndpoint": {"serviceName": service},
        "tags": tags(&span.attributes),
    })
}

impl Collector {
    /// Takes OTLP over HTTP on the usual port of `host`.
    pub fn start(host: &str) -> Self {
        Self(Receiver::start(&format!("{host}:4318"), |_, _| 200))
    }

    /// Every span so far, in Zipkin's form.
    pub fn spans(&self) -> Vec<Value> {
        let mut spans = Vec::new();
        for request in self.0.at("/v1/traces") {
            for sent in TracesData::decode(&*plain(&request))
                .unwrap()
                .resource_spans
            {
                let service = &tags(&sent.resource.unwrap().attributes)["service.name"];
                let own = sent.scope_spans.iter().flat_map(|scope| &scope.spans);
                spans.extend(own.map(|span| zipkin(service, span)));
            }
        }
        spans
    }

    /// Every export of the metric `name` so far.
    pub fn metric(&self, name: &str) -> Vec<Metric> {
        let requests = self.0.at("/v1/metrics").into_iter();
        requests
            .flat_map(|request| {
                MetricsData::decode(&*plain(&request))
                    .unwrap()
                    .resource_metrics
            })
            .flat_map(|sent| sent.scope_metrics)
            .flat_map(|scope| scope.metrics)
            .filter(|metric| metric.name == name)
            .collect()
    }
}

pub struct Jaeger {
    host: String,
    _process: Started,
}

impl Jaeger {
    /// Starts one on `host` alone, and gives it `spans`.
    pub fn showing(world: &World, host: &str, spans: &[Value]) -> Self {
        let mut command = world.command(tool("jaeger-all-in-one"), &[]);
        for (flag, port) in [
            ("admin.http.host-port", 14269),
            ("collector.grpc-server.host-port", 14250),
            ("collector.http-server.host-port", 14268),
            ("collector.zipkin.host-port", 9411),
            ("http-server.host-port", 5778),
            ("processor.jaeger-binary.server-host-port", 6832),
            ("processor.jaeger-compact.server-host-port", 6831),
            ("processor.zipkin-compact.server-host-port", 5775),
            ("query.grpc-server.host-port", 16685),
            ("query.http-server.host-port", 16686),
            ("reporter.grpc.host-port", 14250),
        ] {
            command.arg(format!("--{flag}={host}:{port}"));
        }
        // Or it would send traces of its own to the machine's default port.
        command.env("JAEGER_DISABLED", "true");
        let jaeger = Self {
            host: host.into(),
            _process: Started::new(command),
        };
        until("Jaeger is ready", || {
            matches!(get(&format!("http://{host}:14269/")), Some((200, _)))
        });
        let file = world.path("spans.json");
        fs::write(&file, json!(spans).to_string()).unwrap();
        let mut curl = world.command("curl", &["--fail-with-body", "--json"]);
        curl.args([
            format!("@{}", file.display()),
            format!("http://{host}:9411/api/v2/spans"),
        ]);
        output(curl);
        jaeger
    }

    /// The traces that a search in its interface finds.
    pub fn search(&self, query: &str) -> Vec<Value> {
        let (_, body) = get(&format!("http://{}:16686/api/traces?{query}", self.host)).unwrap();
        let found: Value = serde_json::from_str(&body).unwrap();
        found["data"].as_array().cloned().unwrap_or_default()
    }
}
