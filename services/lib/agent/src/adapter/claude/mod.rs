//! Claude Code.

mod ending;
mod invocation;
mod provider;
mod reads;
mod usage;

use std::collections::HashMap;
use std::io;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures::future::BoxFuture;
use regex::regex;
use serde_json::Value;
use subcrew_sandbox::Environment;

use super::events::{self, Dialect, Progress, list, text};
use super::session::{Caller, Session};
use super::start::Start;
use super::{Adapter, Package, beside, examination};
use crate::{Agent, Capabilities, Ended, Ending, Seen, TurnRequest};
use ending::LastMessage;
use provider::SandboxLogin;
use reads::Reads;
use usage::Inquiry;

const PACKAGE: Package = Package {
    title: "Claude Code",
    name: "@anthropic-ai/claude-code",
    program: "claude",
    // It brought `--restricted`.
    oldest: "2.1.248",
};
/// The fields of a tool's input that say best what the call is about.
const SUBJECTS: [&str; 6] = ["command", "pattern", "query", "url", "file_path", "path"];

struct Claude {
    settings: Value,
    reads: Reads,
    /// The inputs of the searches that await their results, by id.
    searches: HashMap<String, Value>,
    last: LastMessage,
    /// Until the result, with which the program's stdin must close.
    inquiry: Option<Inquiry>,
    resets_at: Option<SystemTime>,
}

pub(super) struct ClaudeAdapter;

impl Adapter for ClaudeAdapter {
    fn package(&self) -> Option<Package> {
        Some(PACKAGE)
    }

    fn capabilities(&self, _: &Agent) -> Capabilities {
        Capabilities {
            read_only: true,
            reports_reads: true,
            reports_cost: true,
            reports_tokens: true,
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

    fn examine<'a>(
        &self,
        turn: &'a mut TurnRequest,
        _: bool,
        caller: Caller<'a>,
    ) -> BoxFuture<'a, Result<String, Ending>> {
        let answer = regex!(r"(\d\S*) \(Claude Code\)");
        Box::pin(examination::version(turn, PACKAGE, answer, caller.cancel))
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
            last: LastMessage::default(),
            inquiry: None,
            resets_at: None,
        };
        Ok((claude, login))
    }

    fn assistant(&mut self, event: &Value, progress: &mut Progress) {
        let message = &event["message"];
        // Each of a message's blocks is an event that repeats its usage.
        if message["id"] != self.last.id {
            self.last = LastMessage::default();
            self.last.id = text(&message["id"]).into();
            usage::add(&message["usage"], progress);
        }
        self.last.error = text(&event["error"]).into();
        progress.answered |= self.last.error.is_empty();
        for block in list(&message["content"]) {
            progress.transcript.said(text(&block["text"]));
            if let Some(said) = block["text"].as_str() {
                self.last.said = said.into();
            }
            if block["type"] == "tool_use" {
                progress.commands += 1;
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
            progress.commands = progress.commands.saturating_sub(1);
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
}

impl Dialect for Claude {
    fn start(
        &mut self,
        turn: &TurnRequest,
        thread: Option<&str>,
        prompt: &str,
    ) -> io::Result<Start> {
        let mut start = invocation::start(turn, &self.settings, thread, prompt)?;
        self.inquiry = Some(Inquiry::open(&mut start));
        Ok(start)
    }

    fn event(&mut self, event: &Value, progress: &mut Progress) {
        if let Some(inquiry) = &mut self.inquiry {
            inquiry.follow(event, progress);
        }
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
                self.inquiry = None;
                usage::take_totals(&event["total_cost_usd"], &event["modelUsage"], progress);
                progress.ending = Some(ending::of(event, &self.last, self.resets_at));
            }
            _ => {}
        }
    }

    fn seen(&self) -> Option<Vec<Seen>> {
        Some(self.reads.seen())
    }
}
