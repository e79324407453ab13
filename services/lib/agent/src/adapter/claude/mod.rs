//! Claude Code.

mod invocation;
mod provider;
mod reads;

use std::collections::HashMap;
use std::io;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures::future::BoxFuture;
use serde_json::Value;
use subcrew_sandbox::Environment;

use super::BILLING_REMEDY;
use super::events::{self, Dialect, Progress, count, list, text};
use super::session::{Caller, Session};
use super::start::Start;
use super::{Adapter, Package, beside};
use crate::{Agent, Capabilities, Ended, Ending, Seen, TurnRequest, Usage};
use provider::SandboxLogin;
use reads::Reads;

const LOGIN_REMEDY: &str = "Run `claude auth login`, or start the run with ANTHROPIC_API_KEY set.";
/// The fields of a tool's input that say best what the call is about.
const SUBJECTS: [&str; 4] = ["command", "pattern", "file_path", "path"];

struct Claude {
    settings: Value,
    reads: Reads,
    /// The inputs of the searches that await their results, by id.
    searches: HashMap<String, Value>,
    /// The model's last message. Each of its blocks is an event that repeats its usage.
    message: String,
    /// The kind of error, if that message is one.
    error: String,
    resets_at: Option<SystemTime>,
}

pub(super) struct ClaudeAdapter;

impl Adapter for ClaudeAdapter {
    fn package(&self) -> Option<Package> {
        Some(Package {
            name: "@anthropic-ai/claude-code",
            program: "claude",
        })
    }

    fn capabilities(&self, _: &Agent) -> Capabilities {
        Capabilities {
            read_only: true,
            reports_reads: true,
            reports_cost: true,
        }
    }

    fn key_patterns(&self, _: &Agent, env: &Environment) -> Vec<String> {
        let mut env = env.clone();
        let _ = invocation::user_settings(&mut env);
        provider::key_patterns(&env)
    }

    fn login_texts(&self, _: &Agent, env: &Environment) -> Environment {
        let mut all = env.clone();
        let settings = invocation::user_settings(&mut all).unwrap_or_default();
        [all, invocation::FOLDER.texts(env, &settings)].concat()
    }

    fn run<'a>(
        &self,
        turn: &'a mut TurnRequest,
        is_sandboxed: bool,
        caller: Caller<'a>,
    ) -> BoxFuture<'a, io::Result<Ended>> {
        Box::pin(async move {
            let (claude, login) = Claude::prepare(turn, is_sandboxed).await?;
            let upkeep = login.as_ref().map(SandboxLogin::keep_fresh);
            beside(events::run(&Session::new(turn, caller), claude), upkeep).await
        })
    }
}

impl Claude {
    async fn prepare(
        turn: &mut TurnRequest,
        is_sandboxed: bool,
    ) -> io::Result<(Claude, Option<SandboxLogin>)> {
        let mut settings = invocation::user_settings(&mut turn.env)?;
        let mut login = None;
        if is_sandboxed {
            turn.sandbox
                .network
                .named
                .extend(provider::hosts(&turn.env));
            login = Some(SandboxLogin::new(turn, &mut settings).await?);
            // The proxy would refuse it, and name each host to the user.
            turn.env.push((
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".into(),
                "1".into(),
            ));
        }
        let claude = Claude {
            settings,
            reads: Reads::new(&turn.worktree),
            searches: HashMap::new(),
            message: String::new(),
            error: String::new(),
            resets_at: None,
        };
        Ok((claude, login))
    }

    fn assistant(&mut self, event: &Value, progress: &mut Progress) {
        let message = &event["message"];
        self.error = text(&event["error"]).into();
        progress.answered |= self.error.is_empty();
        // The result has the exact figures, but a turn that is cut short has no result.
        if message["id"] != self.message {
            self.message = text(&message["id"]).into();
            progress.totals = plus(progress.totals, &message["usage"]);
        }
        for block in list(&message["content"]) {
            progress.transcript.said(text(&block["text"]));
            if block["type"] == "tool_use" {
                let (tool, input) = (text(&block["name"]), &block["input"]);
                let subject: Vec<_> = SUBJECTS.iter().filter_map(|f| input[f].as_str()).collect();
                progress.transcript.called(tool, &subject.join(" in "));
                if tool == "Grep" {
                    (self.searches).insert(text(&block["id"]).into(), input.clone());
                }
            }
        }
    }

    fn tool_results(&mut self, event: &Value, progress: &mut Progress) {
        let blocks = list(&event["message"]["content"]);
        for block in blocks.filter(|block| block["type"] == "tool_result") {
            let parts = list(&block["content"]).map(|part| text(&part["text"]));
            let result: String = parts.chain(block["content"].as_str()).collect();
            progress.transcript.got(&result);
            match self.searches.remove(text(&block["tool_use_id"])) {
                _ if block["is_error"] == true => {}
                Some(search) => self.reads.searched(&search, &result),
                None => self.reads.read(&event["tool_use_result"]["file"]),
            }
        }
    }

    /// A failed request arrives as `subtype: "success"`, and with either exit code.
    fn ending(&self, result: &Value) -> Ending {
        let words = list(&result["errors"]).chain([&result["result"]]).map(text);
        let words = words.collect::<Vec<_>>().join("\n").trim().to_owned();
        if result["is_error"] != true && result["subtype"] == "success" && self.error.is_empty() {
            return Ending::Reply(words);
        }
        let limited = Ending::RateLimited {
            resets_at: self.resets_at,
            words: words.clone(),
        };
        match (self.error.as_str(), count(&result["api_error_status"])) {
            ("rate_limit", _) | (_, 429 | 529) => limited,
            ("billing_error", _) => Ending::LoginFailed(format!("{words}\n{BILLING_REMEDY}")),
            ("authentication_failed", _) | (_, 401 | 403) => {
                Ending::LoginFailed(format!("{words}\n{LOGIN_REMEDY}"))
            }
            _ if self.resets_at.is_some() => limited,
            _ => Ending::Crashed(format!("Claude Code failed: {words}")),
        }
    }
}

impl Dialect for Claude {
    fn start(&self, turn: &TurnRequest, thread: Option<&str>, prompt: &str) -> io::Result<Start> {
        invocation::start(turn, &self.settings, thread, prompt)
    }

    fn event(&mut self, event: &Value, progress: &mut Progress) {
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => progress.thread = Some(text(&event["session_id"]).into()),
            ("system", "api_retry") => {
                let note = format!("a request failed ({}); trying again", text(&event["error"]));
                progress.transcript.noted(&note);
            }
            ("assistant", _) => self.assistant(event, progress),
            ("user", _) => self.tool_results(event, progress),
            ("rate_limit_event", _) => {
                let limit = &event["rate_limit_info"];
                let blocked = limit["status"] == "rejected" && limit["isUsingOverage"] != true;
                let seconds = limit["resetsAt"].as_u64().filter(|_| blocked);
                self.resets_at =
                    seconds.and_then(|s| UNIX_EPOCH.checked_add(Duration::from_secs(s)));
            }
            ("result", _) => {
                // Its tokens are this turn's, and its cost is the whole conversation's.
                progress.totals = plus(progress.earlier, &event["usage"]);
                let cost = event["total_cost_usd"].as_f64();
                progress.totals.cost_usd = cost.or(progress.earlier.cost_usd);
                progress.ending = Some(self.ending(event));
            }
            _ => {}
        }
    }

    fn seen(&self) -> Option<Vec<Seen>> {
        Some(self.reads.seen())
    }
}

fn plus(mut totals: Usage, usage: &Value) -> Usage {
    totals.input_tokens += count(&usage["input_tokens"]);
    totals.input_tokens += count(&usage["cache_creation_input_tokens"]);
    totals.cached_tokens += count(&usage["cache_read_input_tokens"]);
    totals.output_tokens += count(&usage["output_tokens"]);
    totals
}
