//! What spans runs: the list of them, and all that needs a person.

use axum::Json;
use serde::Deserialize;
use serde_json::json;
use subcrew_proto as pb;
use subcrew_view::{
    board::{home, inbox},
    node::has_failed,
};
use tonic::{Code, Status};

use super::{Answer, now_ms};
use crate::browser::Browser;

pub async fn projects(browser: Browser) -> Answer {
    let listed = browser
        .admin()
        .list_projects(pb::ListProjectsRequest::default())
        .await?;
    let project = |it: pb::Project| json!({"id": it.id, "remote": it.remote});
    Ok(Json(
        listed
            .into_inner()
            .projects
            .into_iter()
            .map(project)
            .collect(),
    ))
}

/// A `limit` of 0 gives all.
async fn list(
    browser: &Browser,
    project: &str,
    limit: u32,
) -> Result<pb::ListRunsResponse, Status> {
    let request = pb::ListRunsRequest {
        project: project.into(),
        limit,
        ..Default::default()
    };
    Ok(browser.runs().list_runs(request).await?.into_inner())
}

#[derive(Deserialize)]
pub struct Runs {
    project: String,
    /// The `seq` of the last answer. While that is the project's, the runs are left out.
    known: Option<u64>,
}

/// The page asks every few seconds, which also tells it that the gateway is alive.
pub async fn runs(browser: Browser, Json(Runs { project, known }): Json<Runs>) -> Answer {
    let mut listed = list(&browser, &project, 1).await?;
    let caller = browser
        .runs()
        .get_info(pb::GetInfoRequest {})
        .await?
        .into_inner();
    let mut home = None;
    if known != Some(listed.seq) {
        listed = list(&browser, &project, 0).await?;
        home = Some(home::of(&listed.runs, now_ms()));
    }
    Ok(Json(
        json!({"seq": listed.seq, "actor": caller.actor, "may_steer": caller.may_steer, "home": home}),
    ))
}

#[derive(Deserialize)]
pub struct Inbox {
    project: String,
    /// This run's come first. With `node`, only that node's come at all.
    run: String,
    node: String,
    limit: usize,
    /// What the page has shown. Those that no longer need a person come too, with what became of them.
    shown: Vec<String>,
}

pub async fn inbox(browser: Browser, Json(asked): Json<Inbox>) -> Answer {
    let (project, now_ms) = (&asked.project, now_ms());
    let is_wanted = |node: &String| asked.node.is_empty() || asked.node == *node;
    let mut runs = list(&browser, project, 0).await?.runs;
    runs.retain(|run| run.open_asks + home::failures(run, now_ms) > 0);
    runs.retain(|run| asked.node.is_empty() || run.id == asked.run);
    runs.sort_by_key(|run| run.id != asked.run);
    let (mut items, mut more) = (Vec::new(), 0);
    for listed in &runs {
        let run = browser.run(project, &listed.id).await?;
        let mut has_room = |id: &String, count: usize| {
            let has_room = count < asked.limit || asked.shown.contains(id);
            more += usize::from(!has_room);
            has_room
        };
        for ask in run.asks.iter().filter(|ask| is_wanted(&ask.node)) {
            if has_room(&ask.id, items.len()) {
                let events = match ask.kind() {
                    pb::AskKind::Gate => browser.node(project, &ask.node).await?.1,
                    _ => Vec::new(),
                };
                items.push(inbox::ask(&run, ask, &events));
            }
        }
        // A task's own page shows its failure already.
        let shows_failures = asked.node.is_empty() && home::failures(listed, now_ms) > 0;
        for task in run
            .tasks
            .iter()
            .filter(|task| shows_failures && has_failed(task))
        {
            if has_room(&task.id, items.len()) {
                items.push(inbox::failure(&run, task));
            }
        }
    }
    for id in &asked.shown {
        if items.iter().all(|item| item.id != *id) {
            match browser.node(project, id).await {
                Ok((node, events)) => items.extend(inbox::settled(&node, &events)),
                Err(status) if status.code() == Code::NotFound => {}
                Err(status) => return Err(status.into()),
            }
        }
    }
    Ok(Json(json!({"items": items, "more": more})))
}
