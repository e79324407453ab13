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

fn show(output: Output, verb: &str, issue: pb::Issue, fields: &[&str]) -> Result<Reply> {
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
    show(output, "created", session.create_issue(create).await?, &[])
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
    let fields: Vec<_> = fields.into_iter().flatten().collect();
    show(
        output,
        "updated",
        session.update_issue(edit).await?,
        &fields,
    )
}

pub async fn claim(session: &mut Session, output: Output, issue: String) -> Result<Reply> {
    show(output, "claimed", session.claim_issue(issue).await?, &[])
}

pub async fn open(session: &mut Session, output: Output, issue: String) -> Result<Reply> {
    show(output, "opened", session.open_issue(issue).await?, &[])
}

pub async fn close(
    session: &mut Session,
    output: Output,
    id: String,
    outcome: Outcome,
) -> Result<Reply> {
    show(
        output,
        "closed",
        session.close_issue(id, outcome).await?,
        &[],
    )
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
    let linked = session.link_issues(link.clone()).await?;
    let record = json::edge(&link, &linked);
    let verb = if remove { "removed" } else { "added" };
    let (source, link, target) = (linked.source, edge.link.word(), linked.target);
    let line = format!("dep {verb}: {source} {link} {target} ok={}", record["ok"]);
    output.show(|| record, || text::line(line))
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
