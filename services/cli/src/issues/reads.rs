//! The commands that only look at issues.

use subcrew_proto::{self as pb, IssueOrder};

use super::{
    args::{Format, List, Ready},
    graph, json,
    output::{Output, Reply},
    text,
};
use crate::{
    error::Result,
    session::Session,
    terminal::{Page, Shown},
};

pub async fn get(session: &mut Session, issue: String) -> Result<Shown> {
    let issue = session.get_issue(issue).await?;
    Ok(Shown::new(json::issue(&issue), text::issue(&issue)))
}

async fn show(
    session: &mut Session,
    output: Output,
    filter: pb::ListIssuesRequest,
    page: fn(&[pb::Issue]) -> Page,
) -> Result<Shown> {
    let request = pb::ListIssuesRequest {
        omit_bodies: !output.is_json(),
        ..filter
    };
    let issues = session.list_issues(request).await?;
    Ok(Shown::new(json::issues(&issues), page(&issues)))
}

pub async fn list(session: &mut Session, output: Output, args: List) -> Result<Shown> {
    let filter = pb::ListIssuesRequest {
        status: args.status.unwrap_or_default().into(),
        root: args.among.root,
        tags: args.among.tag,
        limit: args.limit.number(),
        ..Default::default()
    };
    show(session, output, filter, text::issues).await
}

pub async fn ready(session: &mut Session, output: Output, args: Ready) -> Result<Shown> {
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

pub async fn children(session: &mut Session, output: Output, parent: String) -> Result<Shown> {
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
) -> Result<Shown> {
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
    let answer = session.validate_issue(issue, strict).await?;
    let record = json::validation(&answer, strict);
    let faults = answer.validation.unwrap_or_default().faults;
    Ok(match faults.is_empty() {
        true => Reply::Json(record),
        false => Reply::Faults(record),
    })
}
