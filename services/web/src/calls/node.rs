//! A node's page: its story, its changes, its checks' output, its transcripts and its forum topic.

use axum::{Json, response::Response};
use futures::TryStreamExt;
use serde::Deserialize;
use serde_json::json;
use subcrew_proto::{self as pb, Lens};
use subcrew_view::{
    board::story::{self, Version},
    node::label,
    text::short,
};

use super::{Answer, aside, events, run::Blob};
use crate::{
    browser::Browser,
    text::{diff::Diff, markdown, terminal::Terminal},
};

#[derive(Deserialize)]
pub struct Which {
    project: String,
    node: String,
    /// For its changes. Empty: the latest.
    #[serde(default)]
    commit: String,
    /// For its topic.
    #[serde(default)]
    limit: u32,
}

pub async fn story(browser: Browser, Json(which): Json<Which>) -> Answer {
    let (node, events) = browser.node(&which.project, &which.node).await?;
    if node.run.is_empty() {
        let words = format!(
            "{0} is in no run; `subcrew issues get {0}` shows it",
            node.id
        );
        return Err(tonic::Status::not_found(words).into());
    }
    let run = browser.run(&which.project, &node.run).await?;
    let brief = match story::brief(&node.id, &events) {
        ("", body) => body.into(),
        (blob, _) => browser.text(blob).await?,
    };
    let mut story = json!(story::of(&run, &node, &events));
    story["brief"] = json!(markdown::as_written(&brief));
    (story["id"], story["title"]) = (node.id.into(), node.title.into());
    Ok(Json(story))
}

pub async fn changes(browser: Browser, Json(which): Json<Which>) -> Answer<Response> {
    let (node, mut events) = browser.node(&which.project, &which.node).await?;
    if node.flow() == pb::Flow::FinalReview && node.lens() == Lens::Unspecified {
        let tasks = browser.run(&which.project, &node.run).await?.tasks;
        let is_its_lens =
            |it: &&pb::Node| it.lens() != Lens::Unspecified && node.blocked_by.contains(&it.id);
        for lens in tasks.iter().filter(is_its_lens) {
            events.extend(browser.node(&which.project, &lens.id).await?.1);
        }
        events.sort_by_key(|logged| logged.seq);
    }
    let (place, blob) = {
        let versions = story::versions(&events);
        let unknown = || tonic::Status::not_found("this task has no such commit");
        let place = match which.commit.as_str() {
            "" => versions.len().saturating_sub(1),
            start => {
                (versions.iter().position(|it| it.commit.starts_with(start))).ok_or_else(unknown)?
            }
        };
        (
            place,
            versions.get(place).map_or("", |it| it.diff_blob).to_owned(),
        )
    };
    let text = browser.text(&blob).await?;
    aside(move || {
        let versions = story::versions(&events);
        let Some(version) = versions.get(place) else {
            return json!(null);
        };
        let mut diff = Diff::of(&text);
        let findings = version.reviews.iter().flat_map(|review| &review.findings);
        findings.for_each(|finding| diff.place(finding.clone()));
        let choice = |it: &Version| {
            let findings = it.reviews.iter().flat_map(|review| &review.findings);
            let findings = findings.filter(|finding| !finding.void).count();
            json!({"commit": it.commit, "short": short(it.commit), "label": it.label, "findings": findings})
        };
        let review = |it: &story::Review| json!({"by": it.by, "verdict": it.verdict, "tone": it.tone, "reply": it.reply});
        json!({
            "versions": Vec::from_iter(versions.iter().map(choice)),
            "chosen": place,
            "reply": markdown::as_written(version.reply),
            "reviews": Vec::from_iter(version.reviews.iter().map(review)),
            "diff": (!blob.is_empty()).then_some(diff),
        })
    })
    .await
}

#[derive(Deserialize)]
pub struct DiffOf {
    blob: String,
    before: String,
    paths: Vec<String>,
}

pub async fn diff(browser: Browser, Json(of): Json<DiffOf>) -> Answer<Response> {
    let (text, before) = (
        browser.text(&of.blob).await?,
        browser.text(&of.before).await?,
    );
    aside(move || {
        let mut diff = match of.before.is_empty() {
            true => Diff::of(&text),
            false => Diff::since(&before, &text),
        };
        diff.narrow(&of.paths);
        json!(diff)
    })
    .await
}

pub async fn output(browser: Browser, Json(Blob { blob }): Json<Blob>) -> Answer<Response> {
    let bytes = browser.blob(&blob).await?;
    aside(move || json!(Terminal::default().read(&bytes))).await
}

/// An item with no `pieces` starts a turn, or starts it again.
pub async fn transcript(
    browser: Browser,
    Json(Which { project, node, .. }): Json<Which>,
) -> Answer<Response> {
    let request = pb::ReadTranscriptRequest {
        project,
        node,
        follow: true,
    };
    let chunks = browser.runs().read_transcript(request).await?.into_inner();
    let mut terminal = Terminal::default();
    Ok(events(chunks.map_ok(move |chunk| {
        if chunk.data.is_empty() {
            terminal = Terminal::default();
        }
        let pieces = (!chunk.data.is_empty()).then(|| terminal.read(&chunk.data));
        json!({"lease": chunk.lease, "who": label(chunk.role()), "round": chunk.round, "pieces": pieces})
    })))
}

pub async fn messages(browser: Browser, Json(which): Json<Which>) -> Answer {
    let request = pb::ListMessagesRequest {
        project: which.project,
        topic: format!("issue:{}", which.node),
        limit: which.limit,
        ..Default::default()
    };
    let listed = browser.issues().list_messages(request).await?.into_inner();
    let message = |it: pb::ForumMessage| json!({"author": it.author, "time_ms": it.created_ms, "body": markdown::as_written(&it.body)});
    Ok(Json(listed.messages.into_iter().map(message).collect()))
}
