//! A run: live, its overview, and its plan.

use std::{collections::HashMap, time::Duration};

use axum::{Json, response::Response};
use prost::Message;
use serde::Deserialize;
use serde_json::{Value, json};
use subcrew_proto as pb;
use subcrew_view::{
    board::run::{self, Card, Extra},
    report::report,
    run::{branch_fate, goal},
};
use tokio::time::{sleep, timeout};
use tonic::{Status, Streaming};

use super::{Answer, aside, events, now_ms};
use crate::{browser::Browser, text::markdown};

/// The least time between two updates of a run, which is as fast as an eye follows.
const PACE: Duration = Duration::from_millis(100);
/// A running run's times are worded anew so often. The page has no clock, so none ticks while it is cut off.
const TICK: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
pub struct Which {
    project: String,
    run: String,
    #[serde(default)]
    extra: Extra,
}

struct Watch {
    updates: Streaming<pb::WatchRunResponse>,
    run: Option<pb::Run>,
    events: Vec<pb::LoggedEvent>,
    extra: Extra,
    sent: HashMap<String, Card>,
}

pub async fn watch(
    browser: Browser,
    Json(Which {
        project,
        run,
        extra,
    }): Json<Which>,
) -> Answer<Response> {
    let past = browser.events(&project, &run).await?;
    let after_seq = Some(past.last().map_or(0, |it| it.seq));
    let request = pb::WatchRunRequest {
        project,
        run,
        after_seq,
    };
    let watch = Watch {
        updates: browser.runs().watch_run(request).await?.into_inner(),
        run: None,
        events: past,
        extra,
        sent: HashMap::new(),
    };
    let next = async |mut watch: Watch| Ok(watch.next().await?.map(|news| (news, watch)));
    Ok(events(futures::stream::try_unfold(watch, next)))
}

impl Watch {
    /// The run's header, the order of its tasks, and the cards that differ from the last ones sent.
    async fn next(&mut self) -> Result<Option<Value>, Status> {
        let mut patience = Duration::MAX;
        if let Some(run) = &self.run {
            sleep(PACE).await;
            let works = |task: &pb::Node| task.activity() == pb::Activity::Working;
            if run.state() == pb::RunState::Running || run.tasks.iter().any(works) {
                patience = TICK - PACE;
            }
        }
        while let Ok(update) = timeout(patience, self.updates.message()).await {
            let Some(update) = update? else {
                return Ok(None);
            };
            self.events.extend(update.events);
            let run = self.run.insert(update.run.unwrap_or_default());
            if self.events.last().is_none_or(|last| last.seq >= run.seq) {
                break;
            }
            patience = Duration::MAX;
        }
        let Some(run) = &self.run else {
            return Ok(None);
        };
        let (head, mut cards) = run::of(run, &self.events, self.extra, now_ms());
        let order = Vec::from_iter(run.tasks.iter().map(|task| &task.id));
        cards.retain(|card| self.sent.get(&card.id) != Some(card));
        let news = json!({"head": head, "order": order, "cards": cards});
        self.sent
            .extend(cards.into_iter().map(|card| (card.id.clone(), card)));
        Ok(Some(news))
    }
}

pub async fn overview(browser: Browser, Json(which): Json<Which>) -> Answer<Response> {
    let run = browser.run(&which.project, &which.run).await?;
    let mut events = browser.events(&which.project, &run.id).await?;
    events.retain(|logged| logged.seq <= run.seq);
    aside(move || {
        let report = match run.report.as_str() {
            "" => markdown::escaped(&report(&run, &events)),
            found => markdown::as_written(found),
        };
        json!({
            "goal": markdown::as_written(goal(&run, &events)),
            "branch": branch_fate(&run),
            "report": report,
            "plan_blob": run.plan_blob,
        })
    })
    .await
}

#[derive(Deserialize)]
pub struct Blob {
    pub blob: String,
}

/// Each of a plan's files, whole.
pub async fn plan(browser: Browser, Json(Blob { blob }): Json<Blob>) -> Answer<Response> {
    let source = pb::PlanSource::decode(&*browser.blob(&blob).await?);
    let source = source.map_err(|_| Status::invalid_argument("that blob is no plan"))?;
    let document = |it: pb::plan_source::Document| match it.text.trim_start().starts_with('{') {
        true => json!({"path": it.path, "text": markdown::verbatim(&it.text)}),
        false => json!({"path": it.path, "text": markdown::as_written(&it.text)}),
    };
    aside(move || source.documents.into_iter().map(document).collect()).await
}
