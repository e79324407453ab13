//! A node's transcripts, turn by turn: from their blobs, or live where there is none.

use futures::StreamExt;
use subcrew_projection::Turn;
use subcrew_proto::{self as pb, Outcome, RunState};

use super::{Api, CHUNK, Sink};
use crate::error::{Error, Result};

struct Reader {
    api: Api,
    project: String,
    node: String,
    sink: Sink<pb::ReadTranscriptResponse>,
}

/// The request's node is a whole id.
pub async fn send(
    api: Api,
    request: pb::ReadTranscriptRequest,
    sink: Sink<pb::ReadTranscriptResponse>,
) -> Result<()> {
    let mut changes = api.projection.changes(&request.project);
    let reader = Reader {
        api,
        project: request.project,
        node: request.node,
        sink,
    };
    let mut next_lease = 0;
    loop {
        let (turns, over) = reader.turns(next_lease).await?;
        let follow = request.follow && !over;
        for turn in turns {
            next_lease = turn.lease + 1;
            reader.send_turn(turn, follow).await?;
        }
        if !follow {
            return Ok(());
        }
        changes.next().await;
    }
}

impl Reader {
    /// The turns from the lease `first` on, and whether the node is closed or its run has ended.
    async fn turns(&self, first: u32) -> Result<(Vec<Turn>, bool)> {
        let mut snapshot = self.api.projection.snapshot(&self.project).await?;
        let node = snapshot.node(&self.node).await?;
        let state = snapshot.state(&node.run).await?;
        let over = node.outcome() != Outcome::Unspecified || state.is_some_and(RunState::has_ended);
        Ok((snapshot.turns(&self.node, first).await?, over))
    }

    async fn send_turn(&self, mut turn: Turn, follow: bool) -> Result<()> {
        self.piece(&turn, &[]).await?;
        let mut sent = Vec::new();
        if follow && !turn.ended {
            turn.transcript_blob = tokio::select! {
                blob = self.blob_when_ended(turn.lease) => blob?,
                forwarded = self.forward(&turn, &mut sent) => return forwarded,
            };
        }
        let whole = self.whole(&turn).await?;
        let rest = match whole.strip_prefix(sent.as_slice()) {
            Some(rest) => rest,
            None if turn.transcript_blob.is_empty() || sent.starts_with(&whole) => &[],
            // Live pieces were lost or pushed out, so the turn starts again, whole.
            None => {
                self.piece(&turn, &[]).await?;
                &whole
            }
        };
        for chunk in rest.chunks(CHUNK) {
            self.piece(&turn, chunk).await?;
        }
        Ok(())
    }

    /// Sends live pieces without end. Wherever it is cancelled, `sent` has exactly those sent.
    async fn forward(&self, turn: &Turn, sent: &mut Vec<u8>) -> Result<()> {
        let pieces = self
            .api
            .bus
            .live_transcript(&self.project, turn.lease, true);
        let mut pieces = pieces.await.map_err(Error::bus)?;
        while let Some(piece) = pieces.next().await {
            // An empty response would mark the start of a turn.
            if !piece.is_empty() {
                self.piece(turn, &piece).await?;
                sent.extend_from_slice(&piece);
            }
        }
        Ok(())
    }

    async fn blob_when_ended(&self, lease: u32) -> Result<String> {
        let mut changes = self.api.projection.changes(&self.project);
        loop {
            let (turns, over) = self.turns(lease).await?;
            match turns.into_iter().next() {
                Some(turn) if turn.ended || over => return Ok(turn.transcript_blob),
                _ => changes.next().await,
            }
        }
    }

    /// All that there is of the turn now.
    async fn whole(&self, turn: &Turn) -> Result<Vec<u8>> {
        let bus = &self.api.bus;
        if !turn.transcript_blob.is_empty() {
            let read = async {
                match bus.has_blob(&turn.transcript_blob).await? {
                    true => bus.blob(&turn.transcript_blob).await,
                    false => Ok(subcrew_view::text::FREED.into()),
                }
            };
            return read.await.map_err(Error::bus);
        }
        let pieces = bus.live_transcript(&self.project, turn.lease, false).await;
        let pieces: Vec<_> = pieces.map_err(Error::bus)?.collect().await;
        Ok(pieces.concat())
    }

    async fn piece(&self, turn: &Turn, data: &[u8]) -> Result<()> {
        let response = pb::ReadTranscriptResponse {
            lease: turn.lease,
            role: turn.role,
            round: turn.round,
            data: data.to_vec(),
        };
        self.sink.send(response).await
    }
}
