//! The JSON that scripts rely on. Fields are added, never changed.

use serde_json::{Value, json};
use subcrew_plan::{Plan, TaskState};
use subcrew_proto::{self as pb, Word};
use subcrew_view::{attention::Item, text::time};

use crate::runs::Listed;

pub fn or_null(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

pub fn run(run: &pb::Run) -> Value {
    let disposal = run.disposal();
    json!({
        "run": or_null(&run.id),
        "state": run.state().word(),
        "seq": run.seq,
        "branch": or_null(&run.branch),
        "head": or_null(&run.head),
        "base": or_null(&run.base),
        "base_branch": run.source.as_ref().and_then(|it| or_null(&it.branch)),
        "title": run.title,
        "reason": or_null(&run.reason),
        "report": or_null(&run.report),
        "warnings": run.warnings,
        "usage": usage(run.usage),
        "schedule": or_null(&run.schedule),
        "allowed": run.allowed,
        "finished": (disposal != pb::Disposal::Unspecified).then(|| disposal.word()),
        "forge": run.forge.as_ref().map(forge),
        "tasks": run.tasks.iter().map(task).collect::<Value>(),
        "asks": run.asks.iter().map(ask).collect::<Value>(),
    })
}

/// The same, with what a person should read once it has ended.
pub fn ending(ended: &pb::Run, attention: &[Item]) -> Value {
    let item =
        |it: &Item| json!({"kind": it.kind.word(), "node": it.node, "by": it.by, "text": it.text});
    let mut run = run(ended);
    run["attention"] = attention.iter().map(item).collect();
    run
}

pub fn runs(runs: &[Listed]) -> Value {
    let run = |Listed { project, run }: &Listed| {
        json!({
            "run": run.id,
            "project": project.id,
            "remote": project.remote,
            "title": run.title,
            "state": run.state().word(),
            "branch": or_null(&run.branch),
            "started": time(run.started_ms),
            "usage": usage(run.usage),
            "asks": run.open_asks,
        })
    };
    runs.iter().map(run).collect()
}

fn forge(forge: &pb::ForgeStatus) -> Value {
    let fault = |it: &pb::ForgeFault| json!({"cause": it.cause().word(), "words": it.words});
    let state = forge.state();
    json!({
        "issue": or_null(&forge.issue_url),
        "pull_request": or_null(&forge.pull_request_url),
        "state": (state != pb::PullRequestState::Unspecified).then(|| state.word()),
        "branch": or_null(&forge.branch),
        "commit": or_null(&forge.commit),
        "attended": forge.attended,
        "fault": forge.fault.as_ref().map(fault),
    })
}

fn task(task: &pb::Node) -> Value {
    let (outcome, activity) = (task.outcome(), task.activity());
    json!({
        "id": task.id,
        "key": or_null(&task.key),
        "title": task.title,
        "stage": task.stage().word(),
        "outcome": (outcome != pb::Outcome::Unspecified).then(|| outcome.word()),
        "no_change": task.no_change,
        "evidence": evidence(task.evidence.as_ref()),
        "rounds": task.rounds,
        "activity": (activity != pb::Activity::Unspecified).then(|| activity.word()),
        "detail": or_null(&task.detail),
        "waits": task.view.as_ref().and_then(|view| view.why.as_ref()),
        "queued_ms": task.queued_ms,
        "ran_ms": task.ran_ms,
        "usage": usage(task.usage),
    })
}

pub fn evidence(evidence: Option<&pb::Evidence>) -> Value {
    json!({
        "new_tests": evidence.and_then(pb::Evidence::new_tests_word),
        "old_tests": evidence.and_then(pb::Evidence::old_tests_word),
    })
}

pub fn risk(risk: &pb::Risk) -> Value {
    json!({"class": risk.class, "path": or_null(&risk.path), "why": risk.why, "lines": risk.lines})
}

fn ask(ask: &pb::Ask) -> Value {
    json!({
        "id": ask.id,
        "kind": ask.kind().word(),
        "node": ask.node,
        "question": ask.question,
        "risks": ask.risks,
        "gate": ask.gate.iter().map(risk).collect::<Value>(),
    })
}

pub fn usage(usage: Option<pb::Usage>) -> Value {
    let usage = usage.unwrap_or_default();
    json!({
        "input_tokens": usage.input_tokens,
        "cached_tokens": usage.cached_tokens,
        "output_tokens": usage.output_tokens,
        "cost_usd": usage.cost_usd,
        "duration_ms": usage.duration_ms,
    })
}

/// `None` for an event of a later version.
pub fn event(logged: &pb::LoggedEvent) -> Option<Value> {
    let event = logged.event.as_ref()?;
    let (kind, data) = kind_and_data(event)?;
    Some(json!({
        "seq": logged.seq,
        "time": time(logged.time_ms),
        "type": kind,
        "run": or_null(&event.run),
        "node": or_null(&event.node),
        "actor": logged.actor,
        "data": data,
    }))
}

/// The field of the event's `oneof`: the only one whose value is a message.
pub fn kind_and_data(event: &pb::Event) -> Option<(String, Value)> {
    let Ok(Value::Object(fields)) = serde_json::to_value(event) else {
        return None;
    };
    fields.into_iter().find(|(_, value)| value.is_object())
}

pub fn plan(plan: &Plan, waves: &[Vec<usize>], warnings: &[String]) -> Value {
    let task = |task: &subcrew_plan::Task| {
        json!({
            "key": task.key,
            "title": task.title,
            "done": task.state == TaskState::Done,
            "skipped": task.state == TaskState::Skipped,
            "held": task.held,
            "manual": task.manual,
            "priority": Some(task.priority).filter(|&it| it > 0),
            "optional": task.optional,
            "phase": task.phase,
            "files": task.files,
            "blocked_by": task.blocked_by,
            "depends_on": task.depends_on,
            "moved_behind": *task.moved_behind,
            "risks": task.risks,
            "research": task.research,
            "brief": plan.brief(task),
        })
    };
    let wave = |wave: &Vec<usize>| -> Value {
        let keys = wave.iter().map(|&index| plan.tasks[index].key.as_str());
        keys.collect()
    };
    json!({
        "format": plan.format.to_string(),
        "title": plan.title,
        "warnings": warnings,
        "doubts": plan.doubts,
        "stated_dependencies": plan.stated_dependencies,
        "tasks": plan.tasks.iter().map(task).collect::<Value>(),
        "waves": waves.iter().map(wave).collect::<Value>(),
    })
}
