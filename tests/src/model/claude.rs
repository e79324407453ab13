//! The Messages API, as far as Claude Code uses it.

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::script::{Api, Request, Step, list, seconds, text};
use super::{CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, events, fresh_id};

pub(super) fn request(key: String, body: Value) -> Request {
    let mut request = Request::new(Api::Claude, key, body.clone());
    for message in list(&body["messages"]).filter(|message| message["role"] == "user") {
        if let Some(prompt) = message["content"].as_str() {
            request.add_prompt(prompt.into());
        }
        for block in list(&message["content"]) {
            let words = text(&block["text"]);
            if block["type"] == "tool_result" {
                request.results.push(text(&block["content"]));
            } else if !words.starts_with("<system-reminder>") {
                request.add_prompt(words);
            }
        }
    }
    request
}

pub(super) async fn respond(step: Step, request: &Request) -> Response {
    let call = |name: &str, input: Value| {
        let id = format!("toolu_{}", fresh_id());
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
        message(request, block, delta, "tool_use")
    };
    match step {
        Step::Say(reply) => {
            let delta = json!({"type": "text_delta", "text": reply});
            message(
                request,
                json!({"type": "text", "text": ""}),
                delta,
                "end_turn",
            )
        }
        Step::Shell(command) => call("Bash", json!({"command": command})),
        Step::Read(path) => call("Read", json!({"file_path": path})),
        Step::Write { path, content } => {
            call("Write", json!({"file_path": path, "content": content}))
        }
        Step::Tool { name, input } => call(&name, input),
        Step::Error(status) => error(status),
        Step::UsageLimit(resets_at) => {
            let reset = seconds(resets_at).to_string();
            let headers = [
                ("anthropic-ratelimit-unified-status", "rejected"),
                ("anthropic-ratelimit-unified-reset", &reset),
                (
                    "anthropic-ratelimit-unified-representative-claim",
                    "five_hour",
                ),
            ];
            (headers, error(429)).into_response()
        }
        Step::Overflow => {
            let words = "prompt is too long: 1200000 tokens > 1000000 maximum";
            let error = json!({"type": "invalid_request_error", "message": words});
            super::error(400, json!({"type": "error", "error": error}))
        }
        Step::Refuse => {
            let delta = json!({"type": "text_delta", "text": "I"});
            message(
                request,
                json!({"type": "text", "text": ""}),
                delta,
                "refusal",
            )
        }
        Step::Hang => std::future::pending().await,
    }
}

fn message(request: &Request, block: Value, delta: Value, stop_reason: &str) -> Response {
    events(&[
        json!({"type": "message_start", "message": {
            "id": format!("msg_{}", fresh_id()),
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": [],
            "usage": {
                "input_tokens": INPUT_TOKENS,
                "cache_read_input_tokens": CACHED_TOKENS,
                "output_tokens": 1,
            },
        }}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason},
            "usage": {"output_tokens": OUTPUT_TOKENS},
        }),
        json!({"type": "message_stop"}),
    ])
}

fn error(status: u16) -> Response {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    let error = json!({"type": kind, "message": "scripted failure"});
    super::error(status, json!({"type": "error", "error": error}))
}
