//! Which leases and nodes are still open, as far as the log has been read.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use subcrew_proto::{self as pb, event::Kind};

use crate::assignment::Holder;

/// By project. It holds only what is open, so it does not grow with the log.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OpenWork(HashMap<String, Board>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Board {
    /// Leases rise, so the claim of each one up to this has been read.
    last_lease: u32,
    /// The lease of each claimed job that has not ended.
    leases: HashMap<u32, u32>,
    /// The run of each node that has had a job and is not closed.
    nodes: HashMap<String, String>,
}

impl OpenWork {
    /// Says whether the entry may have ended a lease or a node.
    pub fn read(&mut self, entry: &pb::Entry) -> bool {
        let board = self.0.entry(entry.project.clone()).or_default();
        let mut ended = false;
        for event in &entry.events {
            ended |= match &event.kind {
                Some(Kind::JobClaimed(claim)) => {
                    board.last_lease = board.last_lease.max(claim.lease);
                    board.nodes.insert(event.node.clone(), event.run.clone());
                    board.leases.insert(claim.job, claim.lease).is_some()
                }
                Some(Kind::JobEnded(end)) => board.leases.remove(&end.job).is_some(),
                Some(Kind::NodeClosed(_)) => board.nodes.remove(&event.node).is_some(),
                Some(Kind::RunStateChanged(change)) if change.state().has_ended() => {
                    board.nodes.retain(|_, run| *run != event.run);
                    true
                }
                _ => false,
            };
        }
        ended
    }

    /// The holder's job has ended, or has gone to a later lease.
    pub fn is_lease_over(&self, holder: &Holder) -> bool {
        let board = self.board_since(holder);
        board.is_some_and(|board| board.leases.get(&holder.job) != Some(&holder.lease))
    }

    /// The holder's node was closed, or its run has ended.
    pub fn is_node_over(&self, holder: &Holder) -> bool {
        let board = self.board_since(holder);
        board.is_some_and(|board| !board.nodes.contains_key(holder.node.as_str()))
    }

    /// All that came before the holder's claim has been read.
    pub fn has_reached(&self, holder: &Holder) -> bool {
        self.board_since(holder).is_some()
    }

    /// The holder's board, once the holder's claim has been read.
    fn board_since(&self, holder: &Holder) -> Option<&Board> {
        let board = self.0.get(holder.project.as_str());
        board.filter(|board| board.last_lease >= holder.lease)
    }
}
