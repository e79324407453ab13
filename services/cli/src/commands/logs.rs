//! `logs`: the transcripts of a node's turns.

use subcrew_proto::{self as pb, Word};

use super::steer::NodeArgs;
use crate::{
    error::{Error, Result},
    session::Client,
    signals,
    terminal::{self, Page, Tone},
};

/// A longer line is shown in pieces, so that memory is bounded.
const LONGEST_LINE: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
    /// Go on until the task is closed
    #[arg(long, short)]
    follow: bool,
}

pub async fn logs(args: Args) -> Result<()> {
    signals::interruptible(print(args), Error::interrupted("")).await
}

async fn print(args: Args) -> Result<()> {
    let mut session = crate::project_of::session(&args.node.node).await?;
    let request = pb::ReadTranscriptRequest {
        project: session.project(),
        node: args.node.node,
        follow: args.follow,
    };
    let mut transcript = Transcript::default();
    loop {
        let mut pieces = session
            .call(request.clone(), Client::read_transcript)
            .await?;
        // After a lost connection, only the turn that was cut off is shown again.
        let resumed = transcript.lease.unwrap_or(0);
        let lost = loop {
            match pieces.message().await {
                Ok(Some(piece)) if piece.lease < resumed => {}
                Ok(Some(piece)) => terminal::stream(&transcript.push(piece))?,
                Ok(None) => break None,
                Err(status) => break Some(status),
            }
        };
        match lost {
            Some(_) => session.recover(lost).await?,
            None => break,
        }
    }
    if transcript.lease.is_none() {
        terminal::say("No agent has said anything on this node.");
    }
    terminal::stream(&transcript.take(usize::MAX))
}

/// Shows whole lines, since a piece may end inside a character or an escape sequence.
#[derive(Default)]
struct Transcript {
    lease: Option<u32>,
    pending: Vec<u8>,
}

impl Transcript {
    fn push(&mut self, piece: pb::ReadTranscriptResponse) -> Page {
        let mut page = Page::new();
        // An empty piece starts a turn, or starts it again if live pieces were lost.
        if self.lease.replace(piece.lease) != Some(piece.lease) || piece.data.is_empty() {
            let head = format!("== {}, round {} ==", piece.role().word(), piece.round);
            page.append(self.take(usize::MAX)).line(Tone::Strong, head);
        }
        self.pending.extend(piece.data);
        let whole = match self.pending.iter().rposition(|byte| *byte == b'\n') {
            Some(end) => end + 1,
            None if self.pending.len() > LONGEST_LINE => usize::MAX,
            None => 0,
        };
        page.append(self.take(whole));
        page
    }

    fn take(&mut self, bytes: usize) -> Page {
        let taken = self.pending.drain(..bytes.min(self.pending.len()));
        let mut page = Page::new();
        page.block(0, &String::from_utf8_lossy(taken.as_slice()));
        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_may_end_anywhere_and_each_turn_has_a_head() {
        let mut transcript = Transcript::default();
        let mut push = |lease, data: &[u8]| {
            let piece = pb::ReadTranscriptResponse {
                lease,
                role: pb::Role::Implementer.into(),
                round: lease,
                data: data.into(),
            };
            transcript.push(piece).plain()
        };
        let bytes = "é \u{1b}[31mred\nlast".as_bytes().chunks(1);
        let first: String = bytes.map(|byte| push(0, byte)).collect();
        assert_eq!(first, "== implementer, round 0 ==\né red\n");
        assert_eq!(
            push(1, b"\xff\n"),
            "last\n== implementer, round 1 ==\n\u{fffd}\n"
        );
    }
}
