//! Starts an agent's program, and follows its output to the end.

use std::ffi::OsString;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::WORDS_LIMIT;
use crate::excerpt::Excerpt;
use crate::process::{self, Exit, Launch, Stream, Wiring};
use crate::{Access, Ending, Turn};

/// How long a program may stay, silent, once it has given its result.
const LINGER: Duration = Duration::from_secs(3);

/// Understands one program's stdout.
pub(super) trait Reader {
    /// Takes the next bytes, and returns masked text for the transcript.
    fn read(&mut self, chunk: &[u8]) -> Vec<u8>;
    /// The same at the end of the output.
    fn finish(&mut self) -> Vec<u8>;
    fn has_result(&self) -> bool;
}

pub(super) struct Session<'a> {
    pub turn: &'a Turn,
    transcript: mpsc::Sender<Bytes>,
    cancel: &'a CancellationToken,
    started: Instant,
}

pub(super) struct Finished {
    /// A program that gave its result and then had to be ended counts as having exited with 0.
    pub exit: Exit,
    /// The start and the end of its stderr, masked.
    pub stderr: String,
}

impl Finished {
    /// The ending of a turn that gave no result.
    pub fn failure(&self, words: &str) -> Ending {
        let cause = match self.exit {
            Exit::TimedOut => return Ending::TimedOut,
            Exit::Cancelled => return Ending::Cancelled,
            Exit::Code(0) => "the agent exited without a result".into(),
            exit => format!("the agent {exit}"),
        };
        Ending::Crashed(match self.last_words(words) {
            words if words.is_empty() => cause,
            words => format!("{cause}: {words}"),
        })
    }

    pub fn last_words(&self, words: &str) -> String {
        let both = [words.trim(), self.stderr.trim()].join("\n");
        both.trim().into()
    }
}

impl<'a> Session<'a> {
    pub fn new(
        turn: &'a Turn,
        transcript: mpsc::Sender<Bytes>,
        cancel: &'a CancellationToken,
    ) -> Session<'a> {
        Session {
            turn,
            transcript,
            cancel,
            started: Instant::now(),
        }
    }

    /// The turn's program with further arguments, for the adapter to complete.
    pub fn launch(&self, args: Vec<OsString>) -> Launch {
        let turn = self.turn;
        let mut sandbox = turn.sandbox.clone();
        match turn.access {
            Access::Write => sandbox.writable.push(turn.worktree.clone()),
            Access::ReadOnly => sandbox.protected.push(turn.worktree.clone()),
        }
        Launch {
            argv: [turn.agent.argv(), args].concat(),
            dir: turn.worktree.clone(),
            env: turn.env.clone(),
            lock: turn.lock.clone(),
            sandbox: Some(sandbox),
        }
    }

    pub async fn follow(
        &self,
        launch: Launch,
        input: &[u8],
        reader: &mut impl Reader,
    ) -> io::Result<Finished> {
        let stop = self.cancel.child_token();
        let (sender, mut chunks) = mpsc::channel::<(Stream, Vec<u8>)>(1);
        let mut stderr = Excerpt::new(WORDS_LIMIT);
        let read = async {
            let mut masking = self.turn.mask.stream();
            loop {
                let lingers = reader.has_result() && !stop.is_cancelled();
                let next = tokio::select! {
                    biased;
                    next = chunks.recv() => next,
                    () = tokio::time::sleep(LINGER), if lingers => {
                        stop.cancel();
                        continue;
                    }
                };
                let text = match next {
                    Some((Stream::Out, chunk)) => reader.read(&chunk),
                    Some((Stream::Err, chunk)) => {
                        let masked = masking.push(&chunk);
                        stderr.push(&masked);
                        masked
                    }
                    None => break,
                };
                self.tell(text).await;
            }
            let rest = masking.finish();
            stderr.push(&rest);
            self.tell([reader.finish(), rest].concat()).await;
        };
        let left = self.turn.timeout.saturating_sub(self.started.elapsed());
        let wiring = Wiring::Separate { input };
        let supervised = process::supervise(launch, wiring, Some(left), sender, &stop);
        let exit = match tokio::join!(supervised, read).0? {
            Exit::Cancelled if self.cancel.is_cancelled() => Exit::Cancelled,
            Exit::Cancelled => Exit::Code(0),
            Exit::TimedOut if reader.has_result() => Exit::Code(0),
            exit => exit,
        };
        Ok(Finished {
            exit,
            stderr: stderr.text(),
        })
    }

    /// Adds masked text to the transcript.
    pub async fn tell(&self, text: Vec<u8>) {
        process::deliver(&self.transcript, text, self.cancel).await;
    }
}
