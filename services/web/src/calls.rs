//! The page's calls: gRPC requests in protobuf's JSON, with streams as server-sent events.

use std::{collections::HashMap, time::Duration};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, FromRequestParts, State},
    http::{StatusCode, header, request::Parts},
    middleware,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
    routing::post,
};
use futures::{Stream, TryStreamExt};
use serde::Serialize;
use subcrew_proto::{
    self as pb, MAX_MESSAGE_BYTES, event::Kind, issue_service_client::IssueServiceClient,
    subcrew_service_client::SubcrewServiceClient,
};
use tokio_stream::StreamExt;
use tonic::{
    Code, Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, Routes, interceptor::InterceptedService},
};

/// The least time between two updates of a run, which is as fast as an eye follows.
const PACE: Duration = Duration::from_millis(100);

pub fn routes(max_request_bytes: usize) -> Router<Routes> {
    macro_rules! call {
        ($service:ident.$method:ident, $answer:expr) => {
            post(async |browser: Browser, Json(request)| {
                let answer = browser.$service().$method(Request::new(request)).await?;
                Ok::<_, HttpError>($answer(answer.into_inner()))
            })
        };
    }
    let calls = [
        ("WatchRun", call!(runs.watch_run, changes)),
        ("ReadJobEvents", call!(runs.read_events, job_events)),
        ("ReadBlob", call!(runs.read_blob, events)),
        ("ReadTranscript", call!(runs.read_transcript, events)),
        ("ListRuns", call!(runs.list_runs, Json)),
        ("GetNode", call!(runs.get_node, Json)),
        ("SettleAsk", call!(runs.settle_ask, Json)),
        ("PauseRun", call!(runs.pause_run, Json)),
        ("ResumeRun", call!(runs.resume_run, Json)),
        ("CancelRun", call!(runs.cancel_run, Json)),
        ("RetryNode", call!(runs.retry_node, Json)),
        ("SkipNode", call!(runs.skip_node, Json)),
        ("TellNode", call!(runs.tell_node, Json)),
        ("ReviseRun", call!(runs.revise_run, Json)),
        ("SyncRun", call!(runs.sync_run, Json)),
        ("ListMessages", call!(issues.list_messages, Json)),
        ("CreateMessage", call!(issues.create_message, Json)),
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

/// The gRPC services, as the bearer of a browser's token.
pub struct Browser(InterceptedService<Routes, Authorization>);

pub struct Authorization(AsciiMetadataValue);

impl Interceptor for Authorization {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request
            .metadata_mut()
            .insert("authorization", self.0.clone());
        Ok(request)
    }
}

impl Browser {
    /// A gateway that has no token of its own takes gRPC calls without one, but never a browser's.
    pub fn new(grpc: Routes, authorization: &str) -> Result<Self, HttpError> {
        let token = authorization.strip_prefix("Bearer ").unwrap_or_default();
        match authorization.parse() {
            Ok(value) if !token.trim().is_empty() => {
                Ok(Self(InterceptedService::new(grpc, Authorization(value))))
            }
            _ => Err(Status::unauthenticated("the board needs a token").into()),
        }
    }

    pub fn runs(self) -> SubcrewServiceClient<InterceptedService<Routes, Authorization>> {
        SubcrewServiceClient::new(self.0).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    fn issues(self) -> IssueServiceClient<InterceptedService<Routes, Authorization>> {
        IssueServiceClient::new(self.0).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }
}

impl FromRequestParts<Routes> for Browser {
    type Rejection = HttpError;

    async fn from_request_parts(request: &mut Parts, grpc: &Routes) -> Result<Self, HttpError> {
        let authorization = request.headers.get(header::AUTHORIZATION);
        let authorization = authorization.and_then(|value| value.to_str().ok());
        Self::new(grpc.clone(), authorization.unwrap_or_default())
    }
}

pub struct HttpError(Status);

impl From<Status> for HttpError {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let message = self.0.message().to_owned();
        let status = match self.0.code() {
            Code::Unauthenticated => {
                let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
                return (StatusCode::UNAUTHORIZED, challenge, message).into_response();
            }
            Code::InvalidArgument => StatusCode::BAD_REQUEST,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::FailedPrecondition => StatusCode::CONFLICT,
            Code::Unavailable | Code::ResourceExhausted => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, message).into_response()
    }
}

/// A stream that fails breaks off, so the page never takes a part for the whole.
fn events<T: Serialize>(
    stream: impl Stream<Item = Result<T, Status>> + Send + 'static,
) -> Response {
    let events = stream.map(|item| Event::default().json_data(item.map_err(axum::Error::new)?));
    Sse::new(events)
        .keep_alive(KeepAlive::new())
        .into_response()
}

#[derive(Serialize)]
struct Changes {
    /// With only the tasks that differ from the last update's.
    run: pb::Run,
    /// The ids of all tasks.
    order: Vec<String>,
    events: Vec<pb::LoggedEvent>,
}

/// A run of 2,000 tasks has a megabyte, of which little is new.
fn changes(updates: tonic::Streaming<pb::WatchRunResponse>) -> Response {
    let mut sent = HashMap::<String, pb::Node>::new();
    events(updates.throttle(PACE).map_ok(move |update| {
        let mut run = update.run.unwrap_or_default();
        let order = run.tasks.iter().map(|task| task.id.clone()).collect();
        run.tasks.retain(|task| sent.get(&task.id) != Some(task));
        sent.extend(run.tasks.iter().map(|task| (task.id.clone(), task.clone())));
        let events = update.events;
        Changes { run, order, events }
    }))
}

/// All that the timeline needs of a run's past.
fn job_events(pages: tonic::Streaming<pb::ReadEventsResponse>) -> Response {
    events(pages.map_ok(|mut page| {
        page.events.retain(|logged| {
            let kind = logged.event.as_ref().and_then(|event| event.kind.as_ref());
            matches!(
                kind,
                Some(Kind::JobRequested(_) | Kind::JobClaimed(_) | Kind::JobEnded(_))
            )
        });
        page
    }))
}
