//! Codex.

mod failure;
mod invocation;
mod provider;

use std::io;

use futures::future::BoxFuture;
use jiff::tz::TimeZone;
use serde_json::Value;
use subcrew_sandbox::Environment;

use super::events::{self, Dialect, Progress, count, list, text};
use super::login::Login;
use super::session::{Caller, Session};
use super::start::Start;
use super::{Adapter, Package, beside};
use crate::{Agent, Capabilities, Ended, Ending, Seen, TurnRequest, Usage};

struct Codex {
    config: toml::Table,
    is_sandboxed: bool,
    zone: TimeZone,
    last_message: String,
}

pub(super) struct CodexAdapter;

impl Adapter for CodexAdapter {
    fn package(&self) -> Option<Package> {
        Some(Package {
            name: "@openai/codex",
            program: "codex",
        })
    }

    fn capabilities(&self, _: &Agent) -> Capabilities {
        Capabilities {
            read_only: true,
            ..Capabilities::default()
        }
    }

    fn key_patterns(&self, _: &Agent, env: &Environment) -> Vec<String> {
        provider::key_patterns(&invocation::user_config(env).unwrap_or_default())
    }

    fn login_texts(&self, _: &Agent, env: &Environment) -> Environment {
        let config = serde_json::to_value(invocation::user_config(env).unwrap_or_default());
        invocation::FOLDER.texts(env, &config.unwrap_or_default())
    }

    fn run<'a>(
        &self,
        turn: &'a mut TurnRequest,
        is_sandboxed: bool,
        caller: Caller<'a>,
    ) -> BoxFuture<'a, io::Result<Ended>> {
        Box::pin(async move {
            let (codex, login) = Codex::prepare(turn, is_sandboxed)?;
            let upkeep = login.as_ref().map(Login::keep_synced);
            beside(events::run(&Session::new(turn, caller), codex), upkeep).await
        })
    }
}

impl Codex {
    fn prepare(turn: &mut TurnRequest, is_sandboxed: bool) -> io::Result<(Codex, Option<Login>)> {
        let mut config = invocation::user_config(&turn.env)?;
        turn.sandbox
            .network
            .named
            .extend(provider::hosts(&turn.env, &config));
        let login = is_sandboxed.then(|| provider::share_login(turn, &mut config));
        let codex = Codex {
            config,
            is_sandboxed,
            zone: failure::zone(&turn.env),
            last_message: String::new(),
        };
        Ok((codex, login.transpose()?))
    }

    fn item(&mut self, item: &Value, completed: bool, progress: &mut Progress) {
        let transcript = &mut progress.transcript;
        progress.answered |= item["type"] != "error";
        match (text(&item["type"]), completed) {
            ("agent_message", true) => {
                self.last_message = text(&item["text"]).into();
                transcript.said(&self.last_message);
            }
            ("command_execution", false) => transcript.called("Shell", text(&item["command"])),
            ("command_execution", true) => {
                transcript.got(text(&item["aggregated_output"]));
                if let Some(code) = item["exit_code"].as_i64().filter(|code| *code != 0) {
                    transcript.got(&format!("(exit code {code})"));
                }
            }
            ("file_change", true) => {
                for change in list(&item["changes"]) {
                    let (kind, path) = (text(&change["kind"]), text(&change["path"]));
                    transcript.called("Patch", &format!("{kind} {path}"));
                }
            }
            ("web_search", true) => transcript.called("Search", text(&item["query"])),
            ("error", true) => transcript.noted(text(&item["message"])),
            _ => {}
        }
    }
}

impl Dialect for Codex {
    fn start(&self, turn: &TurnRequest, thread: Option<&str>, prompt: &str) -> io::Result<Start> {
        invocation::start(turn, &self.config, self.is_sandboxed, thread, prompt)
    }

    fn event(&mut self, event: &Value, progress: &mut Progress) {
        match text(&event["type"]) {
            "thread.started" => progress.thread = Some(text(&event["thread_id"]).into()),
            "item.started" => self.item(&event["item"], false, progress),
            "item.completed" => self.item(&event["item"], true, progress),
            "error" => progress.transcript.noted(text(&event["message"])),
            "turn.completed" => {
                // The whole conversation's, and its input includes what was cached.
                let usage = &event["usage"];
                let cached_tokens = count(&usage["cached_input_tokens"]);
                progress.totals = Usage {
                    input_tokens: count(&usage["input_tokens"]).saturating_sub(cached_tokens),
                    cached_tokens,
                    output_tokens: count(&usage["output_tokens"]),
                    cost_usd: None,
                };
                progress.ending = Some(Ending::Reply(self.last_message.clone()));
            }
            "turn.failed" => {
                let now = jiff::Timestamp::now().to_zoned_datetime(self.zone.clone());
                progress.ending = Some(failure::ending(text(&event["error"]["message"]), &now));
            }
            _ => {}
        }
    }

    /// Its reads are shell commands, which say nothing certain.
    fn seen(&self) -> Option<Vec<Seen>> {
        None
    }
}
