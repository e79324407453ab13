//! The board's place in the log, and its memory of recent commands.

use imbl::{OrdMap, Vector};
use subcrew_proto::{self as pb, command::Kind};

use super::Board;
use crate::{
    Unfit, apply, assignment, commands,
    ids::{JobId, Lease, NodeId},
    protocol,
};

/// Far more than can come between a command and its sender's next try.
const REMEMBERED: usize = 8192;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Recent {
    position: u64,
    /// By command id.
    receipts: OrdMap<String, Receipt>,
    oldest_first: Vector<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Receipt {
    position: u64,
    /// The newest lease after the entry, which for a claim is its own.
    lease: Lease,
    /// The node of the entry's first event, which for a creation is the new one.
    node: Option<NodeId>,
}

impl Board {
    /// The position of the last entry that the board holds.
    pub fn position(&self) -> u64 {
        self.recent.position
    }

    /// Takes in the project's next entry. One that the board holds already changes nothing.
    pub fn absorb(&mut self, position: u64, entry: &pb::Entry) -> Result<(), Unfit> {
        if position <= self.position() {
            return Ok(());
        }
        for event in &entry.events {
            apply(self, event)?;
        }
        let recent = &mut self.recent;
        recent.position = position;
        let receipt = Receipt {
            position,
            lease: self.last_lease,
            node: entry
                .events
                .first()
                .and_then(|event| NodeId::parse(&event.node)),
        };
        recent.receipts.insert(entry.command_id.clone(), receipt);
        recent.oldest_first.push_back(entry.command_id.clone());
        if recent.oldest_first.len() > REMEMBERED
            && let Some(oldest) = recent.oldest_first.pop_front()
        {
            recent.receipts.remove(&oldest);
        }
        Ok(())
    }

    /// The answer to a command whose entry the board holds.
    pub fn answer(&self, command: &pb::Command) -> Option<Result<pb::Accepted, pb::Refusal>> {
        let receipt = self.recent.receipts.get(&command.id)?;
        let mut accepted = pb::Accepted {
            position: receipt.position,
            ..Default::default()
        };
        match &command.kind {
            // A claim that was repeated after its lease was lost must not start work.
            Some(Kind::ClaimJob(claim)) => {
                match commands::leased(self, JobId(claim.job), receipt.lease) {
                    Ok(job) => accepted.job = assignment::of(self, &command.project, job),
                    Err(refusal) => return Some(Err(refusal)),
                }
            }
            Some(Kind::CreateNode(_)) => accepted.node = receipt.node?.to_string(),
            _ => {}
        }
        Some(Ok(accepted))
    }

    /// The answer to a command for which [`crate::decide`] gave no events.
    pub fn answer_unchanged(&self, command: &pb::Command) -> pb::Accepted {
        let validation = match &command.kind {
            Some(Kind::ValidateNode(of)) => NodeId::parse(&of.node)
                .filter(|id| self.nodes.contains_key(id))
                .map(|id| protocol::validate(self, id, of.strict)),
            _ => None,
        };
        pb::Accepted {
            position: self.position(),
            unchanged: true,
            validation,
            ..Default::default()
        }
    }
}
