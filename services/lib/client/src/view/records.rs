//! The records, with mu's keys first and in mu's order. Times are Unix seconds.

use serde_json::{Value, json};
use subcrew_proto::{self as pb, Outcome, Word};

use crate::view::json::or_null;

pub fn outcome(issue: &pb::Issue) -> Option<String> {
    (issue.outcome() != Outcome::Unspecified).then(|| issue.outcome().word())
}

pub fn issue(issue: &pb::Issue) -> Value {
    let dep = |dep: &pb::issue::Dep| json!({ "type": dep.link().word(), "target": dep.target });
    json!({
        "id": issue.id,
        "title": issue.title,
        "body": issue.body,
        "status": issue.status().word(),
        "outcome": outcome(issue),
        "tags": issue.tags,
        "deps": Value::from_iter(issue.deps.iter().map(dep)),
        "priority": issue.priority,
        "created_at": issue.created_ms / 1000,
        "updated_at": issue.updated_ms / 1000,
        "ready": issue.ready,
        "run": or_null(&issue.run),
    })
}

pub fn issues(issues: &[pb::Issue]) -> Value {
    issues.iter().map(issue).collect()
}

pub fn message(message: &pb::ForumMessage) -> Value {
    json!({
        "topic": message.topic,
        "body": message.body,
        "author": message.author,
        "created_at": message.created_ms / 1000,
    })
}

pub fn topic(topic: &pb::Topic) -> Value {
    json!({ "topic": topic.topic, "messages": topic.messages, "last_at": topic.last_ms / 1000 })
}

pub fn validation(answer: &pb::ValidateIssueResponse, strict: bool) -> Value {
    let found = answer.validation.clone().unwrap_or_default();
    let mut record =
        json!({ "root_id": answer.issue, "is_final": found.is_final, "reason": found.reason });
    if strict {
        let faults = found.faults.iter();
        record["faults"] =
            Value::from_iter(faults.map(|f| json!({ "node": f.node, "fault": f.fault })));
    }
    record
}

/// `ok` is false for the removal of an edge that was not there.
pub fn edge(asked: &pb::LinkNodes, answer: &pb::LinkIssuesResponse) -> Value {
    let ok = !(asked.remove && answer.unchanged);
    json!({ "ok": ok, "src": answer.source, "type": asked.link().word(), "dst": answer.target })
}
