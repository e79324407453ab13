//! A node's trace. Its ids are computed from the node's name, so any process can add to it, whoever's
//! command or timer brought the work about, and after any crash.

use std::{cell::Cell, ops::Range, time::SystemTime};

use opentelemetry::{
    Context, KeyValue, SpanId, TraceFlags, TraceId, global,
    trace::{Span, SpanBuilder, SpanContext, TraceContextExt, TraceState},
};
use opentelemetry_sdk::trace::{IdGenerator, RandomIdGenerator};
use sha2::{Digest, Sha256};

#[derive(Clone, Copy)]
pub struct NodeTrace {
    trace: TraceId,
    root: SpanId,
}

thread_local! {
    /// The trace whose root span is being made. The SDK has no other way to give a span its ids.
    static MAKING: Cell<Option<NodeTrace>> = const { Cell::new(None) };
}

#[derive(Debug)]
pub struct Ids;

impl IdGenerator for Ids {
    fn new_trace_id(&self) -> TraceId {
        let random = || RandomIdGenerator::default().new_trace_id();
        MAKING.get().map_or_else(random, |node| node.trace)
    }

    fn new_span_id(&self) -> SpanId {
        let random = || RandomIdGenerator::default().new_span_id();
        MAKING.get().map_or_else(random, |node| node.root)
    }
}

impl NodeTrace {
    pub fn of(project: &str, node: &str) -> Self {
        let hash = Sha256::digest(format!("{project}/{node}"));
        Self {
            trace: TraceId::from_bytes(std::array::from_fn(|at| hash[at])),
            root: SpanId::from_bytes(std::array::from_fn(|at| hash[16 + at])),
        }
    }

    /// Names the root span, as the parent of whatever is done for the node.
    pub fn traceparent(self) -> String {
        crate::inject(&self.context())
    }

    /// Records the node's whole life, once it is over.
    pub fn record_root(self, name: String, time: Range<SystemTime>, attributes: Vec<KeyValue>) {
        MAKING.set(Some(self));
        record(&Context::new(), name, time, attributes);
        MAKING.set(None);
    }

    /// Records a part of it that is over.
    pub fn record_part(self, name: String, time: Range<SystemTime>, attributes: Vec<KeyValue>) {
        record(&self.context(), name, time, attributes);
    }

    fn context(self) -> Context {
        let (flags, state) = (TraceFlags::SAMPLED, TraceState::NONE);
        let root = SpanContext::new(self.trace, self.root, flags, true, state);
        Context::new().with_remote_span_context(root)
    }
}

fn record(parent: &Context, name: String, time: Range<SystemTime>, attributes: Vec<KeyValue>) {
    SpanBuilder::from_name(name)
        .with_start_time(time.start)
        .with_attributes(attributes)
        .start_with_context(&global::tracer(crate::SCOPE), parent)
        .end_with_timestamp(time.end);
}
