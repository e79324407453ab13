//! Codex.

mod failure;
mod invocation;
mod own_sandbox;
mod provider;
mod rollout;

use std::io;
use std::path::PathBuf;

use futures::future::BoxFuture;
use jiff::tz::TimeZone;
use regex::regex;
use serde_json::Value;
use subcrew_sandbox::Environment;

use super::events::{self, Dialect, Progress, list, text};
use super::login::Login;
use super::session::{Caller, Session};
use super::start::Start;
use super::{Adapter, Package, beside, examination};
use crate::{Agent, Capabilities, Ended, Ending, Seen, TurnRequest};
use rollout::Rollout;

const PACKAGE: Package = Package {
    title: "Codex",
    name: "@openai/codex",
    program: "codex",
    // It brought `--ignore-user-config` and `--ignore-rules`.
    oldest: "0.122.0",
};

struct Codex {
    config: toml::Table,
    is_sandboxed: bool,
    zone: TimeZone,
    last_message: String,
    /// Codex's own folder, and the conversation's rollout once that is found in it.
    folder: PathBuf,
    rollout: Option<Rollout>,
}

pub(super) struct CodexAdapter;

impl Adapter for CodexAdapter {
    fn package(&self) -> Option<Package> {
        Some(PACKAGE)
    }

    fn capabilities(&self, _: &Agent) -> Capabilities {
        Capabilities {
            read_only: true,
            reports_tokens: true,
            ..Capabilities::default()
        }
    }

    fn default_model(&self, _: &Agent, env: &Environment) -> Option<String> {
        let config = invocation::user_config(env).ok()?;
        Some(config.get("model")?.as_str()?.into())
    }

    fn key_patterns(&self, _: &Agent, env: &Environment) -> Vec<String> {
        provider::key_patterns(&invocation::user_config(env).unwrap_or_default())
    }

    fn login_texts(&self, _: &Agent, env: &Environment) -> Environment {
        let config = serde_json::to_value(invocation::user_config(env).unwrap_or_default());
        invocation::FOLDER.texts(env, &config.unwrap_or_default())
    }

    fn examine<'a>(
        &self,
        turn: &'a mut TurnRequest,
        is_sandboxed: bool,
        caller: Caller<'a>,
    ) -> BoxFuture<'a, Result<String, Ending>> {
        Box::pin(async move {
            let answer = regex!(r"codex-cli (\d\S*)\s");
            let version = examination::version(turn, PACKAGE, answer, caller.cancel).await?;
            if !is_sandboxed {
                own_sandbox::try_out(turn, caller.cancel).await?;
            }
            Ok(version)
        })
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
            folder: invocation::FOLDER.path(&turn.env).unwrap_or_default(),
            rollout: None,
        };
        Ok((codex, login.transpose()?))
    }

    fn item(&mut self, item: &Value, completed: bool, progress: &mut Progress) {
        let transcript = &mut progress.transcript;
        if item["type"] != "error" {
            // If Codex was waiting for the network, that is back.
            (progress.answered, progress.ending) = (true, None);
        }
        match (text(&item["type"]), completed) {
            ("agent_message", true) => {
                self.last_message = text(&item["text"]).into();
                transcript.said(&self.last_message);
            }
            ("command_execution", false) => {
                progress.commands += 1;
                transcript.called("Shell", text(&item["command"]));
            }
            ("command_execution", true) => {
                progress.commands = progress.commands.saturating_sub(1);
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
    fn start(
        &mut self,
        turn: &TurnRequest,
        thread: Option<&str>,
        prompt: &str,
    ) -> io::Result<Start> {
        invocation::start(turn, &self.config, self.is_sandboxed, thread, prompt)
    }

    fn event(&mut self, event: &Value, progress: &mut Progress) {
        match text(&event["type"]) {
            "thread.started" => {
                progress.thread = Some(text(&event["thread_id"]).into());
                self.rollout = None;
            }
            "item.started" => self.item(&event["item"], false, progress),
            "item.completed" => self.item(&event["item"], true, progress),
            "error" => {
                let words = text(&event["message"]);
                progress.transcript.noted(words);
                if failure::waits_for_network(words) {
                    progress.ending = Some(Ending::Outage(words.into()));
                }
            }
            "turn.completed" => {
                // The whole conversation's.
                progress.totals = rollout::usage(&event["usage"]);
                progress.ending = Some(Ending::Reply(self.last_message.clone()));
            }
            "turn.failed" => {
                let now = jiff::Timestamp::now().to_zoned_datetime(self.zone.clone());
                progress.ending = Some(failure::ending(text(&event["error"]["message"]), &now));
            }
            _ => {}
        }
        if let (None, Some(thread)) = (&self.rollout, &progress.thread) {
            self.rollout = Rollout::open(&self.folder, thread);
        }
    }

    fn look(&mut self, progress: &mut Progress) {
        let totals = self.rollout.as_mut().and_then(Rollout::totals);
        // The rollout of a resumed conversation starts with the earlier turns.
        if let Some(totals) = totals.filter(|it| it.tokens() > progress.totals.tokens()) {
            progress.totals = totals;
        }
    }

    /// Its reads are shell commands, which say nothing certain.
    fn seen(&self) -> Option<Vec<Seen>> {
        None
    }
}
