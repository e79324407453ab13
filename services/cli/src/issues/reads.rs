//! The commands that only look at issues.

use serde_json::{Value, json};
use subcrew_proto::{self as pb, IssueOrder};

use super::{
    args::{Format, List, Ready},
    graph, json,
    output::{Output, Reply},
    text,
};
use crate::{error::Result, session::Session, terminal::Page};

pub async fn get(session: &mut Session, output: Output, issue: String) -> Result<Reply> {
    let request = pb::GetIssueRequest {
        project: session.project(),
        issue,
    };
    let found = session.call_issues(request, async |c, r| c.get_issue(r).await);
    let issue = found.await?.issue.unwrap_or_default();
    output.show(|| json::issue(&issue), || text::issue(&issue))
}

async fn show(
    session: &mut Session,
    output: Output,
    filter: pb::ListIssuesRequest,
    page: fn(&[pb::Issue]) -> Page,
) -> Result<Reply> {
    let request = pb::ListIssuesRequest {
        project: session.project(),
        omit_bodies: !output.is_json(),
        ..filter
    };
    let found = session.call_issues(request, async |c, r| c.list_issues(r).await);
    let issues = found.await?.issues;
    output.show(|| json::issues(&issues), || page(&issues))
}

pub async fn list(session: &mut Session, output: Output, args: List) -> Result<Reply> {
    let filter = pb::ListIssuesRequest {
        status: args.status.unwrap_or_default().into(),
        root: args.among.root,
        tags: args.among.tag,
        limit: args.limit.number(),
        ..Default::default()
    };
    show(session, output, filter, text::issues).await
}

pub async fn ready(session: &mut Session, output: Output, args: Ready) -> Result<Reply> {
    let filter = pb::ListIssuesRequest {
        ready: true,
        order: IssueOrder::PriorityThenId.into(),
        root: args.among.root,
        tags: args.among.tag,
        contains: args.contains.unwrap_or_default(),
        limit: args.limit.number(),
        ..Default::default()
    };
    show(session, output, filter, text::issues).await
}

pub async fn children(session: &mut Session, output: Output, parent: String) -> Result<Reply> {
    let filter = pb::ListIssuesRequest {
        parent: Some(parent),
        order: IssueOrder::PriorityThenCreation.into(),
        ..Default::default()
    };
    show(session, output, filter, text::issues).await
}

pub async fn tree(
    session: &mut Session,
    output: Output,
    root: Option<String>,
    format: Format,
) -> Result<Reply> {
    let filter = pb::ListIssuesRequest {
        root,
        ..Default::default()
    };
    let page = match format {
        Format::Text => graph::tree,
        Format::Mermaid => graph::mermaid,
        Format::Dot => graph::dot,
    };
    show(session, output, filter, page).await
}

pub async fn validate(session: &mut Session, issue: String, strict: bool) -> Result<Reply> {
    let request = pb::ValidateIssueRequest {
        project: session.project(),
        issue,
        strict,
    };
    let answer = session.call_issues(request, async |c, r| c.validate_issue(r).await);
    let answer = answer.await?;
    let found = answer.validation.unwrap_or_default();
    let mut record =
        json!({ "root_id": answer.issue, "is_final": found.is_final, "reason": found.reason });
    if strict {
        let faults = found.faults.iter();
        record["faults"] =
            Value::from_iter(faults.map(|f| json!({ "node": f.node, "fault": f.fault })));
    }
    Ok(match found.faults.is_empty() {
        true => Reply::Json(record),
        false => Reply::Faults(record),
    })
}
