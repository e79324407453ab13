//! The page's files, which are built into the program. They hold nothing of any project.

use axum::{
    Router,
    extract::{Path, Query, State},
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use include_dir::{Dir, include_dir};
use subcrew_proto as pb;
use tonic::service::Routes;

use crate::calls::Browser;

const INDEX: &str = include_str!("../page/index.html");
static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/page");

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
    let admitted: Result<_, crate::calls::HttpError> = admitted.await;
    let mut response = admitted.map(drop).into_response();
    let (page, body) = Html(INDEX).into_response().into_parts();
    response.headers_mut().extend(page.headers);
    response.map(|_| body)
}

async fn file(Path(name): Path<String>) -> Response {
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    match FILES.get_file(name) {
        Some(file) => ([(header::CONTENT_TYPE, kind)], file.contents()).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
