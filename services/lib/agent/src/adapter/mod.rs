//! Runs one turn of an agent: an adapter for each program, and what they share.

mod acp;
mod claude;
mod codex;
mod command;
mod events;
mod examination;
mod failure;
mod instructions;
mod login;
mod memory;
mod own_folder;
mod session;
mod start;
mod transcript;

use std::io;

use bytes::Bytes;
use futures::future::BoxFuture;
use subcrew_proto::Word;
use subcrew_sandbox::Environment;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::excerpt::Excerpt;
use crate::{Access, Agent, Capabilities, Ended, Ending, Program, TurnRequest, Usage};
pub use examination::examine;
use session::Caller;

/// The most that a reply keeps, of its start and its end together.
const REPLY_LIMIT: usize = 256 << 10;
/// The same for the words that explain a failure.
const WORDS_LIMIT: usize = 4 << 10;
const BILLING_REMEDY: &str = "Add credit to the account, or log in to another.";

pub(crate) fn of(program: Program) -> &'static dyn Adapter {
    match program {
        Program::Claude | Program::Unspecified => &claude::ClaudeAdapter,
        Program::Codex => &codex::CodexAdapter,
        Program::Command => &command::CommandAdapter,
        Program::Acp => &acp::AcpAdapter,
    }
}

/// All that subcrew knows of one kind of agent.
pub(crate) trait Adapter: Sync {
    /// The program that an agent without a `command` runs.
    fn package(&self) -> Option<Package> {
        None
    }

    fn capabilities(&self, agent: &Agent) -> Capabilities;

    /// Without a sandbox, it is given no read-only role.
    fn reads_only_in_a_sandbox(&self) -> bool {
        false
    }

    fn provider(&self, agent: &Agent) -> String {
        agent.program.word()
    }

    /// The model that the user's own settings of the program name.
    fn default_model(&self, _: &Agent, _: &Environment) -> Option<String> {
        None
    }

    /// This and the next pass over a settings file that needs repair. A turn reports it.
    fn key_patterns(&self, _: &Agent, _: &Environment) -> Vec<String> {
        Vec::new()
    }

    fn login_texts(&self, _: &Agent, _: &Environment) -> Environment {
        Environment::new()
    }

    /// Asks the program, at no cost, whether it can take a turn. Returns its name and version, if it has such.
    fn examine<'a>(
        &self,
        _turn: &'a mut TurnRequest,
        _is_sandboxed: bool,
        _: Caller<'a>,
    ) -> BoxFuture<'a, Result<String, Ending>> {
        Box::pin(async { Ok(String::new()) })
    }

    /// Adds to `turn` what the program needs, and runs it.
    fn run<'a>(
        &self,
        turn: &'a mut TurnRequest,
        is_sandboxed: bool,
        caller: Caller<'a>,
    ) -> BoxFuture<'a, io::Result<Ended>>;
}

/// A program as npm has it.
#[derive(Clone, Copy)]
pub(crate) struct Package {
    /// What people call it.
    pub title: &'static str,
    pub name: &'static str,
    pub program: &'static str,
    /// The first version that has all that its adapter uses.
    pub oldest: &'static str,
}

/// Runs a turn, and returns once all of the agent's processes are gone.
///
/// `transcript` gets a readable, masked transcript as it happens. It must be read meanwhile, or
/// dropped.
pub async fn run(
    mut turn: TurnRequest,
    transcript: mpsc::Sender<Bytes>,
    cancel: &CancellationToken,
) -> Ended {
    let ended = converse(&mut turn, Caller { transcript, cancel }).await;
    // Only an implementer's conversation goes on.
    if turn.access == Access::ReadOnly {
        let _ = subcrew_sandbox::remove_folder(&turn.folder());
    }
    let mut ended = ended.unwrap_or_else(|error| {
        Ending::Crashed(format!("the agent could not be run: {error}")).into()
    });
    if ended.usage != Usage::default() {
        turn.meter.show(ended.usage);
    }
    match &mut ended.ending {
        Ending::Reply(text) => *text = Excerpt::of(&turn.mask.text(text), REPLY_LIMIT),
        Ending::RateLimited { words, .. }
        | Ending::Outage(words)
        | Ending::DeadConversation(words)
        | Ending::LoginFailed(words)
        | Ending::Unusable(words)
        | Ending::Crashed(words) => {
            *words = Excerpt::of(turn.mask.text(words).trim(), WORDS_LIMIT);
        }
        Ending::TimedOut | Ending::Stalled(_) | Ending::OverBudget | Ending::Cancelled => {}
    }
    ended
}

async fn converse(turn: &mut TurnRequest, caller: Caller<'_>) -> io::Result<Ended> {
    let found = turn.agent.locate_from(&turn.env, &turn.worktree);
    found.map_err(io::Error::other)?;
    let is_sandboxed = turn.sandbox.kind().await?.is_some();
    turn.mask = turn.mask.and(&turn.agent.login_texts(&turn.env));
    if let Err(words) = turn.agent.can_have(turn.access, is_sandboxed) {
        return Ok(Ending::Unusable(words).into());
    }
    let adapter = of(turn.agent.program);
    // `run` has not seen a cluster's hosts. A program of any other kind is examined as its turn begins.
    if adapter.package().is_some()
        && let Err(ending) = adapter.examine(turn, is_sandboxed, caller.clone()).await
    {
        return Ok(ending.into());
    }
    adapter.run(turn, is_sandboxed, caller).await
}

/// Runs `work` to its end, with `upkeep` going on meanwhile.
async fn beside<T>(work: impl Future<Output = T>, upkeep: Option<impl Future<Output = ()>>) -> T {
    let upkeep = async {
        if let Some(upkeep) = upkeep {
            upkeep.await;
        }
        std::future::pending().await
    };
    tokio::select! {
        done = work => done,
        never = upkeep => never,
    }
}
