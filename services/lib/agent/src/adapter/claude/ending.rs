//! How a turn of Claude Code has ended.

use std::time::SystemTime;

use serde_json::Value;

use crate::Ending;
use crate::adapter::BILLING_REMEDY;
use crate::adapter::events::{count, list, text};

const LOGIN_REMEDY: &str = "Run `claude auth login`, or start the run with ANTHROPIC_API_KEY set.";
const CLOUD_REMEDY: &str = "If your login to that cloud has expired, renew it.";

/// The reasons for which a conversation cannot take another prompt.
const DEAD_ENDS: [&str; 4] = [
    "blocking_limit",
    "image_error",
    "prompt_too_long",
    "rapid_refill_breaker",
];

/// The model's last message.
#[derive(Default)]
pub(super) struct LastMessage {
    pub id: String,
    /// Its last text.
    pub said: String,
    /// The kind of error, if it is one.
    pub error: String,
}

/// A failed request arrives as `subtype: "success"`, and with either exit code.
pub(super) fn of(result: &Value, last: &LastMessage, resets_at: Option<SystemTime>) -> Ending {
    let words = list(&result["errors"]).chain([&result["result"]]).map(text);
    let words = words.collect::<Vec<_>>().join("\n").trim().to_owned();
    let (subtype, stop) = (text(&result["subtype"]), text(&result["stop_reason"]));
    if result["is_error"] != true && subtype == "success" && last.error.is_empty() {
        return Ending::Reply(words);
    }
    if subtype == "error_max_budget_usd" {
        // A reply that is paid for is not thrown away.
        return match stop == "end_turn" && last.error.is_empty() {
            true => Ending::Reply(last.said.trim().into()),
            false => Ending::OverBudget,
        };
    }
    if stop == "refusal" || DEAD_ENDS.contains(&text(&result["terminal_reason"])) {
        return Ending::DeadConversation(words);
    }
    match (last.error.as_str(), count(&result["api_error_status"])) {
        ("billing_error", _) => Ending::LoginFailed(format!("{words}\n{BILLING_REMEDY}")),
        ("rate_limit", _) | (_, 429) => Ending::RateLimited { resets_at, words },
        // Fetching them needs the network too.
        ("cloud_credential_error", _) => Ending::Outage(format!("{words}\n{CLOUD_REMEDY}")),
        ("account_on_hold" | "verification_required", _) => Ending::LoginFailed(words),
        ("authentication_failed" | "oauth_org_not_allowed", _) | (_, 401 | 403) => {
            Ending::LoginFailed(format!("{words}\n{LOGIN_REMEDY}"))
        }
        _ if resets_at.is_some() => Ending::RateLimited { resets_at, words },
        ("overloaded" | "server_error", _) | (_, 408 | 500..) => Ending::Outage(words),
        _ => Ending::Crashed(format!("Claude Code failed: {words}")),
    }
}
