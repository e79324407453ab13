//! Runs one turn of an agent: an adapter for each program, and what they share.

pub(crate) mod claude;
pub(crate) mod codex;
mod command;
mod events;
mod login;
mod memory;
mod own_folder;
mod session;
mod start;
mod transcript;

use std::io;

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::excerpt::Excerpt;
use crate::{Access, Ended, Ending, Program, TurnRequest};
use session::Session;

/// The most that a reply keeps, of its start and its end together.
const REPLY_LIMIT: usize = 256 << 10;
/// The same for the words that explain a failure.
const WORDS_LIMIT: usize = 4 << 10;
const BILLING_REMEDY: &str = "Add credit to the account, or log in to another.";

/// Runs a turn, and returns once all of the agent's processes are gone.
///
/// `transcript` gets a readable, masked transcript as it happens. It must be read meanwhile, or
/// dropped.
pub async fn run(
    mut turn: TurnRequest,
    transcript: mpsc::Sender<Bytes>,
    cancel: &CancellationToken,
) -> Ended {
    let ended = converse(&mut turn, transcript, cancel).await;
    // Only an implementer's conversation goes on.
    if turn.access == Access::ReadOnly {
        let _ = subcrew_sandbox::remove_folder(&turn.folder());
    }
    let mut ended = ended.unwrap_or_else(|error| {
        Ending::Crashed(format!("the agent could not be run: {error}")).into()
    });
    match &mut ended.ending {
        Ending::Reply(text) => *text = Excerpt::of(&turn.mask.text(text), REPLY_LIMIT),
        Ending::RateLimited { words, .. } | Ending::LoginFailed(words) | Ending::Crashed(words) => {
            *words = Excerpt::of(turn.mask.text(words).trim(), WORDS_LIMIT);
        }
        Ending::TimedOut | Ending::Cancelled => {}
    }
    ended
}

async fn converse(
    turn: &mut TurnRequest,
    transcript: mpsc::Sender<Bytes>,
    cancel: &CancellationToken,
) -> io::Result<Ended> {
    let found = turn.agent.locate_from(&turn.env, &turn.worktree);
    found.map_err(io::Error::other)?;
    let is_sandboxed = turn.sandbox.kind().await?.is_some();
    turn.mask = turn.mask.and(&turn.agent.program.login_texts(&turn.env));
    match turn.agent.program {
        Program::Command => command::run(&Session::new(turn, transcript, cancel)).await,
        Program::Claude => {
            let (claude, login) = claude::Claude::prepare(turn, is_sandboxed).await?;
            let session = Session::new(turn, transcript, cancel);
            beside(
                events::run(&session, claude),
                login.as_ref().map(|it| it.keep_fresh()),
            )
            .await
        }
        Program::Codex => {
            let (codex, login) = codex::Codex::prepare(turn, is_sandboxed)?;
            let session = Session::new(turn, transcript, cancel);
            beside(
                events::run(&session, codex),
                login.as_ref().map(|it| it.keep_synced()),
            )
            .await
        }
    }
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
