//! Lines that a person types.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use rustix::{
    process::getpgrp,
    termios::{QueueSelector, tcflush, tcgetpgrp},
};

use super::{Page, Tone, note};

const BETWEEN_LOOKS: Duration = Duration::from_millis(30);

/// Whether a person can be asked in place. A job in the background would be stopped for reading.
pub fn is_attended() -> bool {
    io::stderr().is_terminal()
        && io::stdin().is_terminal()
        && !tcgetpgrp(io::stdin()).is_ok_and(|group| group != getpgrp())
}

/// Returns the line that was typed, trimmed. `None`: the input has ended. Dropping the call leaves
/// no reader behind that would swallow the next line.
pub async fn ask(question: &str) -> Option<String> {
    note(Page::new().span(Tone::Strong, format!("{question} ")));
    while !has_input() {
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
    Some(io::stdin().lines().next()?.ok()?.trim().into())
}

fn has_input() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdin = io::stdin();
    poll(
        &mut [PollFd::new(&stdin, PollFlags::IN)],
        Some(&Timespec::default()),
    ) != Ok(0)
}

pub fn forget_typed() {
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
}
