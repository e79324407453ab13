//! Starts an agent's program, and follows its output to the end.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use subcrew_sandbox::Blocked;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::WORDS_LIMIT;
use super::start::Start;
use crate::excerpt::Excerpt;
use crate::{Ending, TurnRequest, Usage};
use subcrew_sandbox::process::{self, Exit, Outlet, Stream};

/// Between looks at a program that is silent.
const LOOK: Duration = Duration::from_millis(100);

/// How long a program that was asked to stop has for saving its conversation.
const GRACE: Duration = Duration::from_secs(2);

/// Understands one program's stdout.
pub(super) trait Reader {
    /// Takes the next bytes, and returns masked text for the transcript.
    fn read(&mut self, chunk: &[u8]) -> Vec<u8>;
    /// The same at the end of the output.
    fn finish(&mut self) -> Vec<u8>;
    fn has_result(&self) -> bool;
    /// What the turn has used so far.
    fn usage(&mut self) -> Usage {
        Usage::default()
    }
    /// One of the agent's tool calls is under way, which may rightly be long and silent.
    fn runs_a_command(&self) -> bool {
        false
    }
    /// Asks the program to drop its turn and exit, and says whether there is a way to.
    fn interrupt(&mut self) -> bool {
        false
    }
}

/// How whoever runs a turn follows it, and stops it.
#[derive(Clone)]
pub(crate) struct Caller<'a> {
    pub transcript: mpsc::Sender<Bytes>,
    pub cancel: &'a CancellationToken,
}

pub(super) struct Session<'a> {
    pub turn: &'a TurnRequest,
    /// Takes masked text.
    pub transcript: Outlet,
    cancel: &'a CancellationToken,
    started: Instant,
}

pub(super) struct Finished {
    /// A program that gave its result and then had to be ended counts as having exited with 0.
    pub exit: Exit,
    /// The start and the end of its stderr, masked.
    pub stderr: String,
    pub blocked: Blocked,
    /// Why it was ended before its result, if its caller did not cancel it.
    stopped: Option<Ending>,
}

impl Finished {
    /// The ending of a turn that gave no result.
    pub fn failure(&self, words: &str) -> Ending {
        if let Some(ending) = &self.stopped {
            return ending.clone();
        }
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
    pub fn new(turn: &'a TurnRequest, caller: Caller<'a>) -> Session<'a> {
        let Caller { transcript, cancel } = caller;
        Session {
            turn,
            transcript: Outlet::new(transcript, Some(turn.timeout), cancel),
            cancel,
            started: Instant::now(),
        }
    }

    pub async fn follow(&self, mut start: Start, reader: &mut impl Reader) -> io::Result<Finished> {
        let (stop, kill) = (self.cancel.child_token(), CancellationToken::new());
        if stop.is_cancelled() {
            kill.cancel();
        }
        let mut killed_at = None;
        let (sender, mut chunks) = mpsc::channel::<(Stream, Vec<u8>)>(1);
        let mut stderr = Excerpt::new(WORDS_LIMIT);
        let mut stopped = None;
        let read = async {
            let mut masking = self.turn.mask.stream();
            let mut alive = Instant::now();
            loop {
                if self.turn.meter.show(reader.usage()) {
                    alive = Instant::now();
                }
                let next = tokio::select! {
                    biased;
                    () = self.turn.meter.stopped(), if !stop.is_cancelled() => {
                        stopped = Some(Ending::OverBudget);
                        stop.cancel();
                        continue;
                    }
                    () = stop.cancelled(), if killed_at.is_none() => {
                        let grace = if reader.interrupt() { GRACE } else { Duration::ZERO };
                        killed_at = Some(Instant::now() + grace);
                        continue;
                    }
                    () = tokio::time::sleep_until(killed_at.unwrap_or(alive)), if killed_at.is_some() && !kill.is_cancelled() => {
                        kill.cancel();
                        continue;
                    }
                    next = chunks.recv() => next,
                    () = tokio::time::sleep(LOOK), if !stop.is_cancelled() => {
                        let patience = self.patience(reader);
                        if alive.elapsed() >= patience {
                            stopped = Some(Ending::Stalled(patience));
                            stop.cancel();
                        }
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
                self.transcript.send(text).await;
                alive = Instant::now();
            }
            let rest = masking.finish();
            stderr.push(&rest);
            self.transcript.send([reader.finish(), rest].concat()).await;
        };
        let left = self.turn.timeout.saturating_sub(self.started.elapsed());
        let wiring = start.wiring();
        let supervised = process::supervise(start.launch, wiring, Some(left), sender, &kill);
        let ran = tokio::join!(supervised, read).0?;
        // One that exits when it is asked to was stopped all the same.
        let exit = killed_at.map_or(ran.exit, |_| Exit::Cancelled);
        let exit = match exit {
            Exit::Cancelled if self.cancel.is_cancelled() => Exit::Cancelled,
            Exit::Cancelled | Exit::TimedOut if reader.has_result() => Exit::Code(0),
            exit => exit,
        };
        Ok(Finished {
            exit,
            stderr: stderr.text(),
            blocked: ran.blocked,
            stopped: stopped.filter(|_| exit == Exit::Cancelled && !self.cancel.is_cancelled()),
        })
    }

    /// How long the program may now be silent.
    fn patience(&self, reader: &impl Reader) -> Duration {
        match () {
            () if reader.has_result() => self.turn.linger,
            () if reader.runs_a_command() => self.turn.stall_timeout.max(self.turn.command_timeout),
            () => self.turn.stall_timeout,
        }
    }
}
