//! The Chat Completions API, as far as opencode uses it.

use std::time::SystemTime;

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::script::{Api, Request, Step, list, text};
use super::{CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, error, fresh_id, unnamed_event};

pub(super) fn request(key: String, body: Value) -> Request {
    let mut request = Request::new(Api::Opencode, key, body.clone());
    request.tools = list(&body["tools"])
        .map(|tool| text(&tool["function"]["name"]))
        .collect();
    for message in list(&body["messages"]) {
        match message["role"].as_str() {
            Some("user") => request.add_prompt(text(&message["content"])),
            Some("tool") => request.results.push(text(&message["content"])),
            _ => {}
        }
    }
    request
}

pub(super) async fn respond(step: Step) -> Response {
    let refusal = |status, milliseconds: u128| {
        let refusal = error(status, json!({"error": {"message": "scripted failure"}}));
        ([("retry-after-ms", milliseconds.to_string())], refusal).into_response()
    };
    match step {
        Step::Say(reply) => choice(json!({"content": reply}), "stop"),
        Step::Shell(command) => call(
            "bash",
            json!({"command": command, "description": "a command"}),
        ),
        Step::Read(path) => call("read", json!({"filePath": path})),
        Step::Write { path, content } => {
            call("write", json!({"filePath": path, "content": content}))
        }
        Step::Tool { name, input } => call(&name, input),
        Step::Error(status) => refusal(status, 1),
        Step::UsageLimit(resets_at) => refusal(
            429,
            resets_at
                .duration_since(SystemTime::now())
                .unwrap_or_default()
                .as_millis(),
        ),
        Step::Overflow => {
            let words = "This model's maximum context length is 128000 tokens.";
            error(
                400,
                json!({"error": {"code": "context_length_exceeded", "message": words}}),
            )
        }
        Step::Refuse => choice(json!({}), "content_filter"),
        Step::Hang => std::future::pending().await,
    }
}

fn call(name: &str, input: Value) -> Response {
    let function = json!({"name": name, "arguments": input.to_string()});
    let call = json!({"index": 0, "id": format!("call_{}", fresh_id()), "type": "function", "function": function});
    choice(
        json!({"content": "I will use a tool.", "tool_calls": [call]}),
        "tool_calls",
    )
}

fn choice(delta: Value, finish_reason: &str) -> Response {
    unnamed_event(json!({
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": INPUT_TOKENS + CACHED_TOKENS,
            "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "completion_tokens": OUTPUT_TOKENS,
        },
    }))
}
