//! The commands that change issues.

use serde_json::json;
use subcrew_proto::{self as pb, Outcome, Word};

use super::{
    args::{Create, Edge, Update},
    json,
    output::{Output, Reply},
    text,
};
use crate::{error::Result, session::Session};

fn show(output: Output, verb: &str, issue: Option<pb::Issue>, fields: &[&str]) -> Result<Reply> {
    let issue = issue.unwrap_or_default();
    output.show(
        || json::issue(&issue),
        || text::written(verb, &issue, fields),
    )
}

fn split(csv: &str) -> Vec<String> {
    csv.split(',').map(Into::into).collect()
}

pub async fn create(session: &mut Session, output: Output, args: Create) -> Result<Reply> {
    let create = pb::CreateNode {
        title: args.title,
        body: args.body.unwrap_or_default(),
        parent: args.parent.unwrap_or_default(),
        tags: [
            args.tag,
            args.tags.as_deref().map(split).unwrap_or_default(),
        ]
        .concat(),
        priority: args.priority.unwrap_or_default(),
    };
    let request = pb::CreateIssueRequest {
        write: session.write(),
        create: Some(create),
    };
    let created = session.call_issues(request, async |c, r| c.create_issue(r).await);
    show(output, "created", created.await?.issue, &[])
}

pub async fn update(session: &mut Session, output: Output, args: Update) -> Result<Reply> {
    let retags = args.tags.is_some() || !args.add_tag.is_empty() || !args.remove_tag.is_empty();
    let fields = [
        args.body.is_some().then_some("body"),
        args.outcome.is_some().then_some("outcome"),
        args.priority.is_some().then_some("priority"),
        args.status.is_some().then_some("status"),
        retags.then_some("tags"),
        args.title.is_some().then_some("title"),
    ];
    let edit = pb::EditNode {
        node: args.id,
        title: args.title,
        body: args.body,
        priority: args.priority,
        status: args.status.map(Into::into),
        outcome: args.outcome.map(Into::into),
        tags: args
            .tags
            .map(|csv| pb::edit_node::Tags { tags: split(&csv) }),
        add_tags: args.add_tag,
        remove_tags: args.remove_tag,
    };
    let request = pb::UpdateIssueRequest {
        write: session.write(),
        edit: Some(edit),
    };
    let updated = session.call_issues(request, async |c, r| c.update_issue(r).await);
    let fields: Vec<_> = fields.into_iter().flatten().collect();
    show(output, "updated", updated.await?.issue, &fields)
}

pub async fn claim(session: &mut Session, output: Output, issue: String) -> Result<Reply> {
    let request = pb::ClaimIssueRequest {
        write: session.write(),
        issue,
    };
    let claimed = session.call_issues(request, async |c, r| c.claim_issue(r).await);
    show(output, "claimed", claimed.await?.issue, &[])
}

pub async fn open(session: &mut Session, output: Output, issue: String) -> Result<Reply> {
    let request = pb::OpenIssueRequest {
        write: session.write(),
        issue,
    };
    let opened = session.call_issues(request, async |c, r| c.open_issue(r).await);
    show(output, "opened", opened.await?.issue, &[])
}

pub async fn close(
    session: &mut Session,
    output: Output,
    issue: String,
    outcome: Outcome,
) -> Result<Reply> {
    let request = pb::CloseIssueRequest {
        write: session.write(),
        issue,
        outcome: outcome.into(),
    };
    let closed = session.call_issues(request, async |c, r| c.close_issue(r).await);
    show(output, "closed", closed.await?.issue, &[])
}

pub async fn link(
    session: &mut Session,
    output: Output,
    edge: Edge,
    remove: bool,
) -> Result<Reply> {
    let link = pb::LinkNodes {
        source: edge.src,
        link: edge.link.into(),
        target: edge.dst,
        remove,
    };
    let request = pb::LinkIssuesRequest {
        write: session.write(),
        link: Some(link),
    };
    let linked = session.call_issues(request, async |c, r| c.link_issues(r).await);
    let pb::LinkIssuesResponse {
        source,
        target,
        unchanged,
    } = linked.await?;
    let (ok, link) = (!(remove && unchanged), edge.link.word());
    let verb = if remove { "removed" } else { "added" };
    output.show(
        || json!({ "ok": ok, "src": source, "type": link, "dst": target }),
        || text::line(format!("dep {verb}: {source} {link} {target} ok={ok}")),
    )
}

pub async fn token(session: &mut Session, output: Output, issue: String) -> Result<Reply> {
    let request = pb::CreateScopedTokenRequest {
        write: session.write(),
        issue,
    };
    let made = session.call_issues(request, async |c, r| c.create_scoped_token(r).await);
    let made = made.await?;
    output.show(
        || json!({ "id": made.issue, "token": made.token }),
        || text::line(&made.token),
    )
}
