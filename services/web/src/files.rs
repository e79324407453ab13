//! The page's files, which are built into the program. They hold nothing of any project.

use axum::{
    Extension, Router,
    extract::{Path, Query, State},
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use include_dir::{Dir, include_dir};
use subcrew_proto as pb;
use tonic::service::Routes;

use crate::{
    Tickets,
    browser::{Browser, HttpError},
};

const INDEX: &str = include_str!("../page/index.html");
static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/page");

pub fn routes(tickets: Tickets) -> Router<Routes> {
    Router::new()
        .route("/", get(page).layer(Extension(tickets)))
        .route("/board/{name}", get(file))
}

#[derive(serde::Deserialize)]
struct Address {
    #[serde(default)]
    token: String,
}

/// A refusal has the page as its body too: that goes on with a ticket that the browser has kept, as
/// after a reload, or asks for a token.
async fn page(
    State(grpc): State<Routes>,
    Extension(tickets): Extension<Tickets>,
    Query(address): Query<Address>,
) -> Response {
    let admitted = async {
        let browser = Browser::new(grpc, &format!("Bearer {}", tickets.token(&address.token)?))?;
        Ok(browser.runs().get_info(pb::GetInfoRequest {}).await?)
    };
    let admitted: Result<_, HttpError> = admitted.await;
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
