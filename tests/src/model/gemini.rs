//! The Gemini API, as far as Gemini CLI uses it.

use axum::response::Response;
use serde_json::{Value, json};

use super::script::{Api, Request, Step, list, text};
use super::{CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, error, unnamed_event};

/// `call` is the end of the address, as in `a-model:streamGenerateContent`.
pub(super) fn request(call: &str, key: String, body: Value) -> Request {
    let mut request = Request::new(Api::Gemini, key, body.clone());
    request.model = call.split(':').next().unwrap_or_default().into();
    let tools = list(&body["tools"][0]["functionDeclarations"]);
    request.tools = tools.map(|tool| text(&tool["name"])).collect();
    let users = list(&body["contents"]).filter(|content| content["role"] == "user");
    for part in users.flat_map(|content| list(&content["parts"])) {
        let result = &part["functionResponse"]["response"];
        match part["text"].as_str() {
            Some(words) if words.starts_with("<session_context>") => {}
            Some(words) => request.add_prompt(words.into()),
            None => request
                .results
                .push(text(&result["output"]) + &text(&result["error"])),
        }
    }
    request
}

pub(super) async fn respond(step: Step) -> Response {
    let refusal = |status| {
        error(
            status,
            json!({"error": {"code": status, "message": "scripted failure"}}),
        )
    };
    match step {
        Step::Say(reply) => candidate(json!([{"text": reply}])),
        Step::Shell(command) => call("run_shell_command", json!({"command": command})),
        Step::Read(path) => call("read_file", json!({"file_path": path})),
        Step::Write { path, content } => {
            call("write_file", json!({"file_path": path, "content": content}))
        }
        Step::Tool { name, input } => call(&name, input),
        Step::Error(status) => refusal(status),
        Step::UsageLimit(_) => refusal(429),
        Step::Overflow => {
            let words = "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).";
            error(400, json!({"error": {"code": 400, "message": words}}))
        }
        Step::Refuse => unnamed_event(json!({"candidates": [{"finishReason": "SAFETY"}]})),
        Step::Hang => std::future::pending().await,
    }
}

fn call(name: &str, input: Value) -> Response {
    candidate(
        json!([{"text": "I will use a tool."}, {"functionCall": {"name": name, "args": input}}]),
    )
}

fn candidate(parts: Value) -> Response {
    unnamed_event(json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS + CACHED_TOKENS,
            "cachedContentTokenCount": CACHED_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS,
        },
    }))
}
