//! The scripted model: a server on loopback that the real agent programs take for their
//! provider. The programs and the tool calls are real; only the model's choices are scripted.

mod claude;
mod codex;
mod gemini;
mod opencode;
mod programs;
mod script;

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::extract::{self, DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing::post};
use serde_json::Value;

pub use programs::{acp_command, claude, codex};
pub use script::{Api, Request, Step};

/// The dummy key that the programs are given.
pub const KEY: &str = "scripted-key-0000";
/// The token that a login is renewed to.
pub const RENEWED: &str = "renewed-token-0000";
/// What each answer claims to have used.
pub const INPUT_TOKENS: u64 = 100;
pub const CACHED_TOKENS: u64 = 40;
pub const OUTPUT_TOKENS: u64 = 10;

/// Bounds a test that would otherwise wait for ever.
const PATIENCE: Duration = Duration::from_secs(120);

/// Serves until it is dropped.
pub struct Model {
    url: String,
    shared: Arc<Shared>,
    _stop_on_drop: tokio::sync::oneshot::Sender<()>,
}

struct Shared {
    script: Box<dyn Fn(&Request) -> Step + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    arrived: Condvar,
}

impl Model {
    /// Starts the server on a thread of its own. `script` may block, and is called concurrently.
    pub fn start(script: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Model {
        let shared = Arc::new(Shared {
            script: Box::new(script),
            requests: Mutex::default(),
            arrived: Condvar::new(),
        });
        let routes = Router::new()
            .route("/v1/messages", post(messages))
            .route("/v1/responses", post(responses))
            .route("/v1/chat/completions", post(completions))
            .route("/v1beta/models/{call}", post(contents))
            .route("/oauth/token", post(renewal))
            .route("/v1/oauth/token", post(renewal))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a free port");
        listener.set_nonblocking(true).expect("a socket option");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let (stop, stopped) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            let mut builder = tokio::runtime::Builder::new_current_thread();
            let runtime = builder.enable_all().build().expect("a runtime");
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).expect("a listener");
                tokio::spawn(axum::serve(listener, routes).into_future());
                let _ = stopped.await;
            });
            runtime.shutdown_background();
        });
        Model {
            url,
            shared,
            _stop_on_drop: stop,
        }
    }

    /// `HOME` and the other variables that point both programs at this model. Codex takes its
    /// provider from a file, which this writes under `home`.
    pub fn environment(&self, home: &Path) -> Vec<(String, String)> {
        programs::environment(&self.url, home, "ANTHROPIC_API_KEY")
    }

    /// The same with Claude Code on a subscription: only then does it report when a limit resets.
    pub fn subscription_environment(&self, home: &Path) -> Vec<(String, String)> {
        programs::environment(&self.url, home, "CLAUDE_CODE_OAUTH_TOKEN")
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The same for opencode and Gemini CLI, whose settings this writes under `home`. opencode has the models
    /// `scripted/usual` and `scripted/chosen`.
    pub fn acp_environment(&self, home: &Path) -> Vec<(String, String)> {
        programs::acp_environment(&self.url, home)
    }

    /// Gives Codex a subscription's login that it must renew here first. Returns the variables for that.
    pub fn store_expired_codex_login(&self, home: &Path) -> [(String, String); 1] {
        programs::store_expired_codex_login(&self.url, home);
        let renewal = format!("{}/oauth/token", self.url);
        [("CODEX_REFRESH_TOKEN_URL_OVERRIDE".into(), renewal)]
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests().clone()
    }

    /// The first request that is `wanted`, once it has arrived.
    pub fn wait_for(&self, wanted: impl Fn(&Request) -> bool) -> Request {
        let missing = |requests: &mut Vec<Request>| !requests.iter().any(&wanted);
        let (requests, _) = (self.shared.arrived)
            .wait_timeout_while(self.shared.requests(), PATIENCE, missing)
            .unwrap_or_else(PoisonError::into_inner);
        let found = requests.iter().find(|request| wanted(request));
        found.expect("the awaited request never came").clone()
    }
}

impl Shared {
    fn requests(&self) -> MutexGuard<'_, Vec<Request>> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn step(self: Arc<Self>, request: &Request) -> Step {
        self.requests().push(request.clone());
        self.arrived.notify_all();
        let request = request.clone();
        let script = move || panic::catch_unwind(AssertUnwindSafe(|| (self.script)(&request)));
        match tokio::task::spawn_blocking(script).await {
            Ok(Ok(step)) => step,
            // The script's panic is printed, and the agent's turn fails.
            _ => Step::Error(400),
        }
    }
}

async fn messages(shared: State<Arc<Shared>>, headers: HeaderMap, body: Json<Value>) -> Response {
    let request = claude::request(key(&headers), body.0);
    claude::respond(shared.0.step(&request).await, &request).await
}

async fn responses(shared: State<Arc<Shared>>, headers: HeaderMap, body: Json<Value>) -> Response {
    let request = codex::request(key(&headers), body.0);
    codex::respond(shared.0.step(&request).await).await
}

async fn completions(
    shared: State<Arc<Shared>>,
    headers: HeaderMap,
    body: Json<Value>,
) -> Response {
    let request = opencode::request(key(&headers), body.0);
    opencode::respond(shared.0.step(&request).await).await
}

async fn contents(
    shared: State<Arc<Shared>>,
    call: extract::Path<String>,
    headers: HeaderMap,
    body: Json<Value>,
) -> Response {
    let request = gemini::request(&call, key(&headers), body.0);
    gemini::respond(shared.0.step(&request).await).await
}

async fn renewal() -> Json<Value> {
    Json(serde_json::json!({"access_token": RENEWED, "refresh_token": RENEWED, "expires_in": 3600}))
}

fn key(headers: &HeaderMap) -> String {
    let names = [
        "proxy-authorization",
        "x-api-key",
        "x-goog-api-key",
        "authorization",
    ];
    let value = names.into_iter().find_map(|name| headers.get(name));
    let value = value.and_then(|value| value.to_str().ok()).unwrap_or("");
    value.trim_start_matches("Bearer ").into()
}

/// A response of server-sent events, each named after its `type`.
fn events(events: &[Value]) -> Response {
    let event = |data: &Value| format!("event: {}\ndata: {data}\n\n", script::text(&data["type"]));
    let body: String = events.iter().map(event).collect();
    ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
}

fn unnamed_event(data: Value) -> Response {
    (
        [(header::CONTENT_TYPE, "text/event-stream")],
        format!("data: {data}\n\n"),
    )
        .into_response()
}

fn error(status: u16, body: Value) -> Response {
    let status = StatusCode::from_u16(status).expect("an HTTP status");
    (status, Json(body)).into_response()
}

/// Programs match a tool's result to its call by this.
fn fresh_id() -> u64 {
    static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
    NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}
