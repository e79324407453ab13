//! A claimed job's span. An agent's turn follows OpenTelemetry's conventions for generative AI.

use subcrew_proto::{self as pb, Program, Tier, Word, job::Kind, report};
use subcrew_telemetry::{KeyValue, describe, fail};
use tracing::Span;

fn turn(job: &pb::Job) -> Option<&pb::Turn> {
    match job.kind.as_ref()? {
        Kind::Implement(job) => job.turn.as_ref(),
        Kind::Review(job) => job.turn.as_ref(),
        Kind::Consult(job) => job.turn.as_ref(),
        _ => None,
    }
}

/// An agent's role, or the kind of a job that needs no agent.
pub fn activity(job: &pb::Job) -> String {
    match (turn(job), &job.kind) {
        (Some(turn), _) => turn.role().word(),
        (_, Some(Kind::ReadPlan(_))) => pb::JobKind::ReadPlan.word(),
        (_, Some(Kind::Check(_))) => pb::JobKind::Check.word(),
        (_, Some(Kind::Merge(_))) => pb::JobKind::Merge.word(),
        (_, Some(Kind::Publish(_))) => pb::JobKind::Publish.word(),
        (_, Some(Kind::Locate(_))) => pb::JobKind::Locate.word(),
        (_, Some(Kind::HandOver(_))) => pb::JobKind::HandOver.word(),
        _ => "other".into(),
    }
}

pub fn begin(job: &pb::Job, host: &str) -> Span {
    let name = match turn(job) {
        Some(_) => format!("invoke_agent {}", activity(job)),
        None => activity(job),
    };
    let span = tracing::info_span!("work", otel.name = name);
    let attributes = [
        KeyValue::new("subcrew.project", job.project.clone()),
        KeyValue::new("subcrew.run", job.run.clone()),
        KeyValue::new("subcrew.node", job.node.clone()),
        KeyValue::new("subcrew.task", job.key.clone()),
        KeyValue::new("subcrew.round", i64::from(job.round)),
        KeyValue::new("subcrew.host", host.to_owned()),
    ];
    describe(&span, attributes);
    if let Some(turn) = turn(job) {
        describe(&span, agent(job, turn));
    }
    span
}

fn agent(job: &pb::Job, turn: &pb::Turn) -> impl Iterator<Item = KeyValue> {
    let agent = job.config.as_ref().and_then(|all| all.agent(turn.role()));
    let agent = agent.cloned().unwrap_or_default();
    let program = match turn.program() {
        Program::Unspecified => agent.program(),
        routed => routed,
    };
    let provider = match program {
        Program::Claude | Program::Unspecified => "anthropic".into(),
        Program::Codex => "openai".into(),
        other => other.word(),
    };
    let model = match turn.tier() {
        _ if !turn.model.is_empty() || program != agent.program() => turn.model.clone(),
        Tier::Strong => agent.strong_model,
        Tier::Small => agent.small_model,
        Tier::Standard | Tier::Unspecified => agent.standard_model,
    };
    let attributes = [
        ("gen_ai.operation.name", "invoke_agent".into()),
        ("gen_ai.provider.name", provider),
        ("gen_ai.agent.name", turn.role().word()),
        ("gen_ai.conversation.id", turn.conversation.clone()),
        ("gen_ai.request.model", model),
    ];
    let known = attributes.into_iter().filter(|(_, v)| !v.is_empty());
    known.map(|(name, value)| KeyValue::new(name, value))
}

pub fn end(span: Span, report: &pb::Report) {
    if let Some(usage) = &report.usage {
        // The conventions count cached tokens among the input.
        let input = usage.input_tokens.saturating_add(usage.cached_tokens);
        let tokens = [
            ("gen_ai.usage.input_tokens", input),
            ("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens),
            ("gen_ai.usage.output_tokens", usage.output_tokens),
        ];
        describe(&span, tokens.map(|(name, n)| KeyValue::new(name, n as i64)));
        let cost = |usd| KeyValue::new("subcrew.cost_usd", usd);
        describe(&span, usage.cost_usd.map(cost));
    }
    if let Some(report::Result::Setback(setback)) = &report.result {
        fail(&span, setback.kind().word());
    }
}
