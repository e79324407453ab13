//! The commands that change issues.

use serde_json::json;
use subcrew_proto::{self as pb, Word};

use super::{
    args::{Create, Edge, Update},
    json,
    text::written,
};
use crate::{
    error::Result,
    session::{IssueClient, Session},
    terminal::Shown,
};

fn split(csv: &str) -> Vec<String> {
    csv.split(',').map(Into::into).collect()
}

pub async fn create(session: &mut Session, args: Create) -> Result<Shown> {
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
    let (issue, faults) = session.create_issue(create).await?;
    if !faults.is_empty() {
        let (id, faults) = (&issue.id, faults.join("; "));
        crate::terminal::warn(format!(
            "its run cannot take {id} on yet: {faults}. `subcrew issues update {id}` mends that"
        ));
    }
    Ok(written("created", &issue, &[]))
}

pub async fn update(session: &mut Session, args: Update) -> Result<Shown> {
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
    let issue = session.update_issue(edit).await?;
    Ok(written("updated", &issue, &fields))
}

pub async fn link(session: &mut Session, edge: Edge, remove: bool) -> Result<Shown> {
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
    Ok(Shown::line(record, line))
}

pub async fn token(session: &mut Session, issue: String) -> Result<Shown> {
    let request = pb::CreateScopedTokenRequest {
        write: session.write(),
        issue,
    };
    let made = session
        .call(request, IssueClient::create_scoped_token)
        .await?;
    let record = json!({ "id": made.issue, "token": made.token });
    Ok(Shown::line(record, made.token))
}
