//! Any program as an agent: the prompt on stdin, the reply on stdout.

use std::io;
use std::sync::LazyLock;

use futures::future::BoxFuture;
use regex::bytes::Regex;

use super::session::{Caller, Reader, Session};
use super::start::Start;
use super::{Adapter, REPLY_LIMIT};
use crate::excerpt::Excerpt;
use crate::{Agent, Capabilities, Ended, Ending, TurnRequest};
use subcrew_sandbox::Masking;
use subcrew_sandbox::process::Exit;

/// `EX_TEMPFAIL` of sysexits.h.
const TRY_LATER: i32 = 75;

pub(super) struct CommandAdapter;

impl Adapter for CommandAdapter {
    fn capabilities(&self, _: &Agent) -> Capabilities {
        Capabilities::default()
    }

    fn run<'a>(
        &self,
        turn: &'a mut TurnRequest,
        _: bool,
        caller: Caller<'a>,
    ) -> BoxFuture<'a, io::Result<Ended>> {
        Box::pin(async move { run(&Session::new(turn, caller)).await })
    }
}

async fn run(session: &Session<'_>) -> io::Result<Ended> {
    let mut stdout = Stdout {
        masking: session.turn.mask.stream(),
        reply: Excerpt::new(REPLY_LIMIT),
    };
    let start = Start::new(session.turn, &[], session.turn.prompt.clone());
    let finished = session.follow(start, &mut stdout).await?;
    let reply = stdout.reply.text();
    let ending = match finished.exit {
        // People need to see its words, but they must not pass for a result.
        Exit::Code(0) if reply.trim().is_empty() && !finished.stderr.trim().is_empty() => {
            Ending::Reply(format!(
                "{}\n(The agent wrote this to stderr, and nothing to stdout.)",
                finished.stderr.trim()
            ))
        }
        Exit::Code(0) => Ending::Reply(reply),
        Exit::Code(TRY_LATER) => Ending::RateLimited {
            resets_at: None,
            words: finished.last_words(&reply),
        },
        _ => finished.failure(&reply),
    };
    Ok(Ended {
        blocked: finished.blocked,
        ..ending.into()
    })
}

struct Stdout {
    masking: Masking,
    reply: Excerpt,
}

impl Reader for Stdout {
    fn read(&mut self, chunk: &[u8]) -> Vec<u8> {
        let masked = self.masking.push(chunk);
        self.reply.push(&masked);
        masked
    }

    fn finish(&mut self) -> Vec<u8> {
        let masked = self.masking.finish();
        self.reply.push(&masked);
        masked
    }

    fn has_result(&self) -> bool {
        static RESULT: LazyLock<Regex> = LazyLock::new(|| {
            let line = r"(?xi) ^ [\W_]* (
                status [\W_]+ (done | done_with_concerns | needs_context | blocked | expand | no_change
                              | planned | research | answered | ask_human)
                | verdict [\W_]+ (approve | reject | escalate)
            ) [\W_]* $";
            Regex::new(line).expect("the pattern is a constant")
        });
        RESULT.is_match(self.reply.last_line())
    }
}
