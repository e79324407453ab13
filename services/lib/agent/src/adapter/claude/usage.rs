//! Claude Code's tokens and cost. Its totals are the whole conversation's.

use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use crate::Usage;
use crate::adapter::events::{Progress, count, text};
use crate::adapter::start::Start;

/// The ids of the requests: the one before the prompt, and those after a call of the model.
const BEFORE: &str = "usage-before";
const SO_FAR: &str = "usage-so-far";

/// Before its result, Claude Code tells its cost only when it is asked on stdin.
pub(super) struct Inquiry {
    stdin: UnboundedSender<Vec<u8>>,
    /// The model's calls since the open request was sent. None: no request is open.
    calls: Option<u32>,
}

fn request(id: &str) -> String {
    let request = json!({"subtype": "get_usage", "skip_behaviors": true});
    let line = json!({"type": "control_request", "request_id": id, "request": request});
    format!("{line}\n")
}

impl Inquiry {
    pub fn open(start: &mut Start) -> Inquiry {
        start.input.insert_str(0, &request(BEFORE));
        Inquiry {
            stdin: start.keep_input_open(),
            calls: None,
        }
    }

    pub fn follow(&mut self, event: &Value, progress: &mut Progress) {
        if event["event"]["type"] == "message_stop" {
            match &mut self.calls {
                Some(calls) => *calls += 1,
                None => self.ask(),
            }
        }
        if event["type"] != "control_response" {
            return;
        }
        let session = &event["response"]["response"]["session"];
        let (cost, by_model) = (&session["total_cost_usd"], &session["model_usage"]);
        match text(&event["response"]["request_id"]) {
            // A program that was killed has not saved its last totals, and counts on from older ones.
            BEFORE if cost.is_number() && !progress.answered => {
                let saved = totals(cost, by_model);
                if saved.tokens() < progress.earlier.tokens() {
                    (progress.earlier, progress.totals) = (saved, saved);
                }
            }
            SO_FAR => {
                take_totals(cost, by_model, progress);
                if self.calls.take() > Some(0) {
                    self.ask();
                }
            }
            _ => {}
        }
    }

    fn ask(&mut self) {
        self.calls = Some(0);
        // A program that has gone has no more to tell.
        let _ = self.stdin.send(request(SO_FAR).into_bytes());
    }
}

/// Adds the tokens with which one of the model's messages starts. They stand until the next totals.
pub(super) fn add(usage: &Value, progress: &mut Progress) {
    let totals = &mut progress.totals;
    totals.input_tokens += count(&usage["input_tokens"]);
    totals.input_tokens += count(&usage["cache_creation_input_tokens"]);
    totals.cached_tokens += count(&usage["cache_read_input_tokens"]);
    totals.output_tokens += count(&usage["output_tokens"]);
}

pub(super) fn take_totals(cost: &Value, by_model: &Value, progress: &mut Progress) {
    // A program that fails as it starts reports nothing but zeros.
    let totals = totals(cost, by_model);
    if totals.tokens() > 0 {
        progress.totals = totals;
    }
}

fn totals(cost: &Value, by_model: &Value) -> Usage {
    let models = || by_model.as_object().into_iter().flat_map(|it| it.values());
    let sum = |field: &str| models().map(|model| count(&model[field])).sum::<u64>();
    Usage {
        input_tokens: sum("inputTokens") + sum("cacheCreationInputTokens"),
        cached_tokens: sum("cacheReadInputTokens"),
        output_tokens: sum("outputTokens"),
        cost_usd: cost.as_f64(),
    }
}
