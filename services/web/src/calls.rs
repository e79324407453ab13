//! The page's calls. Each takes JSON, makes gRPC calls, and answers with what `view` makes of them: as
//! JSON, or as server-sent events.

mod decisions;
mod inbox;
mod node;
mod run;

use std::time::SystemTime;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    http::StatusCode,
    middleware,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
    routing::post,
};
use futures::{Stream, StreamExt};
use serde_json::Value;
use tonic::{Status, service::Routes};

use crate::browser::HttpError;

type Answer<T = Json<Value>> = Result<T, HttpError>;

pub fn routes(max_request_bytes: usize) -> Router<Routes> {
    let calls = [
        ("ListProjects", post(inbox::projects)),
        ("ListRuns", post(inbox::runs)),
        ("Inbox", post(inbox::inbox)),
        ("Watch", post(run::watch)),
        ("Overview", post(run::overview)),
        ("Plan", post(run::plan)),
        ("Story", post(node::story)),
        ("Changes", post(node::changes)),
        ("Diff", post(node::diff)),
        ("Output", post(node::output)),
        ("Transcript", post(node::transcript)),
        ("ListMessages", post(node::messages)),
        ("CreateMessage", post(decisions::create_message)),
        ("Decide", post(decisions::decide)),
    ];
    calls
        .into_iter()
        .fold(Router::new(), |router, (name, call)| {
            router.route(&format!("/board/api/{name}"), call)
        })
        .route_layer(DefaultBodyLimit::max(max_request_bytes))
        .route_layer(middleware::map_response_with_state(
            max_request_bytes,
            name_the_limit,
        ))
}

/// The extractor's own refusal gives no figure.
async fn name_the_limit(State(max_bytes): State<usize>, response: Response) -> Response {
    match response.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => {
            let mib = max_bytes >> 20;
            (status, format!("the request is over {mib} MiB")).into_response()
        }
        _ => response,
    }
}

/// A stream that fails breaks off, so the page never takes a part for the whole.
fn events(stream: impl Stream<Item = Result<Value, Status>> + Send + 'static) -> Response {
    let events = stream.map(|item| Event::default().json_data(item.map_err(axum::Error::new)?));
    // Otherwise nginx would hold the events back.
    let unbuffered = [("x-accel-buffering", "no")];
    (unbuffered, Sse::new(events).keep_alive(KeepAlive::new())).into_response()
}

/// For reading megabytes of text, which must not hold up the threads that serve runs.
async fn aside(work: impl FnOnce() -> Value + Send + 'static) -> Answer<Response> {
    let done = tokio::task::spawn_blocking(|| Json(work()).into_response()).await;
    Ok(done.map_err(|error| Status::internal(error.to_string()))?)
}

fn now_ms() -> i64 {
    (SystemTime::UNIX_EPOCH.elapsed()).map_or(0, |since| since.as_millis() as i64)
}
