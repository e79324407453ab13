//! Turns of the programs that keep conversations and report in JSON Lines.

use std::io;

use serde_json::Value;

use super::WORDS_LIMIT;
use super::memory::{Memory, Remembered};
use super::session::{Reader, Session};
use super::start::Start;
use super::transcript::Transcript;
use crate::excerpt::Excerpt;
use crate::{Ended, Ending, Seen, TurnRequest, Usage};
use subcrew_sandbox::process::Exit;

/// A longer event is passed over. No reply comes near it.
const LONGEST_EVENT: usize = 16 << 20;

/// One program's arguments and events.
pub(super) trait Dialect: Send {
    fn start(
        &mut self,
        turn: &TurnRequest,
        thread: Option<&str>,
        prompt: &str,
    ) -> io::Result<Start>;
    fn event(&mut self, event: &Value, progress: &mut Progress);
    /// Takes in what the program tells elsewhere than in its events.
    fn look(&mut self, _: &mut Progress) {}
    /// As [`Reader::interrupt`].
    fn interrupt(&mut self) -> bool {
        false
    }
    fn seen(&self) -> Option<Vec<Seen>>;
}

/// What the events have told so far.
pub(super) struct Progress {
    /// Known once the program has started, or found, the conversation.
    pub thread: Option<String>,
    /// The model has answered, so the conversation holds the prompt.
    pub answered: bool,
    pub ending: Option<Ending>,
    /// What the conversation's earlier turns used.
    pub earlier: Usage,
    /// The same with this turn.
    pub totals: Usage,
    /// How many of the agent's tool calls are under way.
    pub commands: usize,
    pub transcript: Transcript,
}

impl Progress {
    /// What this turn has used.
    pub fn used(&self) -> Usage {
        since(self.earlier, self.totals)
    }
}

pub(super) async fn run(session: &Session<'_>, mut dialect: impl Dialect) -> io::Result<Ended> {
    let turn = session.turn;
    let memory = Memory::of(turn)?;
    if let (Some(follow_up), Some(earlier)) = (&turn.follow_up, memory.recall()) {
        let resumed = attempt(session, &mut dialect, &memory, Some(earlier), follow_up).await?;
        if !resumed.never_started {
            return Ok(resumed.ended);
        }
        let note = "[The conversation cannot be resumed; a fresh one starts.]\n";
        session.transcript.send(note.into()).await;
    }
    memory.forget();
    let fresh = attempt(session, &mut dialect, &memory, None, &turn.prompt).await?;
    Ok(fresh.ended)
}

struct Attempt {
    ended: Ended,
    never_started: bool,
}

async fn attempt(
    session: &Session<'_>,
    dialect: &mut impl Dialect,
    memory: &Memory,
    resumed: Option<Remembered>,
    prompt: &str,
) -> io::Result<Attempt> {
    let turn = session.turn;
    let thread = resumed.as_ref().map(|earlier| earlier.thread.as_str());
    let start = dialect.start(turn, thread, prompt)?;
    let is_resumed = resumed.is_some();
    let earlier = resumed.map(|earlier| earlier.totals).unwrap_or_default();
    let mut events = Events {
        dialect,
        memory,
        line: Vec::new(),
        stray: Excerpt::new(WORDS_LIMIT),
        turn,
        remembered: None,
        progress: Progress {
            thread: None,
            answered: false,
            ending: None,
            earlier,
            totals: earlier,
            commands: 0,
            transcript: Transcript::new(&turn.mask),
        },
    };
    let finished = session.follow(start, &mut events).await?;
    let usage = events.usage();
    let ending = match (finished.exit, events.progress.ending) {
        (Exit::Cancelled, _) | (_, None) => finished.failure(&events.stray.text()),
        (_, Some(ending)) => ending,
    };
    // A conversation whose history the provider will not take would fail at every retry.
    let is_rejected =
        is_resumed && !events.progress.answered && matches!(ending, Ending::Crashed(_));
    let never_loaded =
        events.progress.thread.is_none() && matches!(ending, Ending::Stalled(_) | Ending::TimedOut);
    if is_rejected || never_loaded || matches!(ending, Ending::DeadConversation(_)) {
        memory.forget();
    }
    Ok(Attempt {
        never_started: events.progress.thread.is_none() && matches!(ending, Ending::Crashed(_)),
        ended: Ended {
            ending,
            usage,
            seen: events.dialect.seen(),
            blocked: finished.blocked,
        },
    })
}

fn since(earlier: Usage, totals: Usage) -> Usage {
    // A total that has fallen was counted from zero again.
    let tokens = |total: u64, earlier| total.checked_sub(earlier).unwrap_or(total);
    let cost = |total: f64| total - earlier.cost_usd.filter(|e| *e <= total).unwrap_or(0.0);
    Usage {
        input_tokens: tokens(totals.input_tokens, earlier.input_tokens),
        cached_tokens: tokens(totals.cached_tokens, earlier.cached_tokens),
        output_tokens: tokens(totals.output_tokens, earlier.output_tokens),
        cost_usd: totals.cost_usd.map(cost),
    }
}

struct Events<'a, D> {
    dialect: &'a mut D,
    memory: &'a Memory,
    turn: &'a TurnRequest,
    line: Vec<u8>,
    /// Output that is not an event, masked.
    stray: Excerpt,
    /// The totals that `memory` has from this turn.
    remembered: Option<Usage>,
    progress: Progress,
}

impl<D: Dialect> Events<'_, D> {
    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if line.len() > LONGEST_EVENT {
            return self
                .progress
                .transcript
                .noted("a very long event is left out");
        }
        let line = String::from_utf8_lossy(&line);
        if let Ok(event @ Value::Object(_)) = line.parse() {
            self.dialect.event(&event, &mut self.progress);
        } else {
            self.stray.push(self.turn.mask.text(&line).as_bytes());
            self.progress.transcript.said(&line);
        }
    }

    /// At once, so that the conversation goes on, and is counted once, even if this process is killed.
    fn remember(&mut self) {
        let totals = self.progress.totals;
        if let (Some(thread), true) = (&self.progress.thread, self.progress.answered)
            && self.remembered.replace(totals) != Some(totals)
        {
            self.memory.keep(thread, totals);
        }
    }
}

impl<D: Dialect> Reader for Events<'_, D> {
    fn read(&mut self, chunk: &[u8]) -> Vec<u8> {
        for part in chunk.split_inclusive(|byte| *byte == b'\n') {
            if self.line.len() <= LONGEST_EVENT {
                self.line.extend_from_slice(part);
            }
            if part.ends_with(b"\n") {
                self.end_line();
            }
        }
        self.progress.transcript.take()
    }

    fn finish(&mut self) -> Vec<u8> {
        self.end_line();
        self.progress.transcript.take()
    }

    fn has_result(&self) -> bool {
        self.progress.ending.is_some()
    }

    fn usage(&mut self) -> Usage {
        self.dialect.look(&mut self.progress);
        self.remember();
        self.progress.used()
    }

    fn interrupt(&mut self) -> bool {
        self.dialect.interrupt()
    }

    fn runs_a_command(&self) -> bool {
        self.progress.commands > 0
    }
}

/// A field's text; empty if it has none.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
