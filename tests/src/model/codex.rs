//! The Responses API, as far as Codex uses it.

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::script::{Api, Request, Step, list, seconds, text};
use super::{CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, error, events, fresh_id};

/// How the messages start that Codex sends in the user's name.
const ADDED: [&str; 3] = ["# AGENTS.md", "<environment_context>", "<turn_aborted>"];

pub(super) fn request(key: String, body: Value) -> Request {
    let mut request = Request::new(Api::Codex, key, body.clone());
    for item in list(&body["input"]) {
        let words = text(&item["content"]);
        if item["type"] == "function_call_output" {
            request.results.push(text(&item["output"]));
        } else if item["role"] == "user" && !ADDED.iter().any(|start| words.starts_with(start)) {
            request.add_prompt(words);
        }
    }
    request
}

pub(super) async fn respond(step: Step) -> Response {
    match step {
        Step::Say(reply) => output(json!({
            "type": "message",
            "role": "assistant",
            "id": format!("msg_{}", fresh_id()),
            "content": [{"type": "output_text", "text": reply}],
        })),
        Step::Shell(command) => shell(command),
        Step::Read(path) => shell(format!("cat -n {}", quoted(&path))),
        Step::Write { path, content } => {
            let added: String = content.lines().map(|line| format!("+{line}\n")).collect();
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch");
            shell(format!("apply_patch <<'PATCH'\n{patch}\nPATCH"))
        }
        Step::Tool { name, input } => call(&name, input),
        // These two stand for a workspace's spend cap, and for a plan that does not include Codex.
        Step::Error(402) => {
            let reached = [(
                "x-codex-rate-limit-reached-type",
                "workspace_owner_usage_limit_reached",
            )];
            (
                reached,
                error(429, json!({"error": {"type": "usage_limit_reached"}})),
            )
                .into_response()
        }
        Step::Error(426) => error(429, json!({"error": {"type": "usage_not_included"}})),
        Step::Error(status) => error(status, json!({"error": {"message": "scripted failure"}})),
        Step::UsageLimit(resets_at) => {
            let limit = json!({"type": "usage_limit_reached", "resets_at": seconds(resets_at)});
            error(429, json!({"error": limit}))
        }
        Step::Overflow => failed("context_length_exceeded", "Your input is too long."),
        Step::Refuse => failed("invalid_prompt", "Invalid prompt: it was flagged."),
        Step::Hang => std::future::pending().await,
    }
}

fn failed(code: &str, message: &str) -> Response {
    let response = json!({"id": "resp_failed", "error": {"code": code, "message": message}});
    events(&[json!({"type": "response.failed", "response": response})])
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

fn shell(command: String) -> Response {
    // Codex hands a command back unfinished after this time; it is the longest that it allows.
    let input = json!({"cmd": command, "login": false, "yield_time_ms": 30_000});
    call("exec_command", input)
}

fn call(name: &str, input: Value) -> Response {
    output(json!({
        "type": "function_call",
        "call_id": format!("call_{}", fresh_id()),
        "name": name,
        "arguments": input.to_string(),
    }))
}

fn output(item: Value) -> Response {
    let id = format!("resp_{}", fresh_id());
    events(&[
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": {
            "input_tokens": INPUT_TOKENS + CACHED_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS,
        }}}),
    ])
}
