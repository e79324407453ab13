//! The page's files, which are built into the program. They hold nothing of any project.

use axum::{
    Router,
    extract::{Path, Query, State},
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use subcrew_proto as pb;
use tonic::service::Routes;

use super::calls::Browser;

macro_rules! files {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../board/", $name)))),*]
    };
}

const PAGE: &str = include_str!("../../board/index.html");
const FILES: &[(&str, &str)] = &files! {
    "icon.svg" "base.css" "run.css" "task.css"
    "actions.js" "api.js" "changes.js" "checks.js" "diff.js" "dom.js" "forum.js" "graph.js"
    "header.js" "inbox.js" "jobs.js" "kanban.js" "keys.js" "layout.js" "live.js" "main.js"
    "needs.js" "parts.js" "place.js" "prose.js" "standing.js" "task.js" "timeline.js"
    "token.js" "transcript.js" "words.js"
};

pub fn routes() -> Router<Routes> {
    Router::new()
        .route("/", get(page))
        .route("/board/{name}", get(file))
}

#[derive(serde::Deserialize)]
struct Address {
    #[serde(default)]
    token: String,
}

/// A refusal has the page as its body too: that goes on with a token that the browser has kept, as
/// after a reload, or says how to get one.
async fn page(State(grpc): State<Routes>, Query(address): Query<Address>) -> Response {
    let admitted = async {
        let browser = Browser::new(grpc, &format!("Bearer {}", address.token))?;
        Ok(browser.runs().get_info(pb::GetInfoRequest {}).await?)
    };
    let admitted: Result<_, super::calls::Refusal> = admitted.await;
    let mut response = admitted.map(drop).into_response();
    let (page, body) = Html(PAGE).into_response().into_parts();
    response.headers_mut().extend(page.headers);
    response.map(|_| body)
}

async fn file(Path(name): Path<String>) -> Response {
    let Some((_, text)) = FILES.iter().find(|(own, _)| *own == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind)], *text).into_response()
}
