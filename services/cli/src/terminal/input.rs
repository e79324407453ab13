//! Lines that a person types.

use std::{
    io::{self, IsTerminal, Read},
    time::Duration,
};

use rustix::{
    process::getpgrp,
    termios::{
        LocalModes, OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcgetpgrp,
        tcsetattr,
    },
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

/// The same, with the further lines of a paste, which would else be lost or reach the shell.
pub async fn ask_text(question: &str) -> Option<String> {
    let first = ask(question).await?;
    let rest = pasted().await.unwrap_or_default();
    if !rest.is_empty() && !rest.ends_with(b"\n") {
        note(Page::new().blank());
    }
    let text = format!("{first}\n{}", String::from_utf8_lossy(&rest));
    Some(text.trim().into())
}

async fn pasted() -> io::Result<Vec<u8>> {
    // In its usual mode a terminal holds back a last line that has no end.
    let usual = RestoreMode(tcgetattr(io::stdin())?);
    let mut at_once = usual.0.clone();
    at_once.local_modes.remove(LocalModes::ICANON);
    tcsetattr(io::stdin(), OptionalActions::Now, &at_once)?;
    let (mut bytes, mut piece) = (Vec::new(), vec![0; 1 << 16]);
    loop {
        tokio::time::sleep(BETWEEN_LOOKS).await;
        let length = match has_input() {
            true => io::stdin().read(&mut piece)?,
            false => 0,
        };
        if length == 0 {
            return Ok(bytes);
        }
        bytes.extend(&piece[..length]);
    }
}

struct RestoreMode(Termios);

impl Drop for RestoreMode {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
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
