//! The board's place in the log, and its memory of recent commands.

use imbl::{OrdMap, Vector};
use serde::{Deserialize, Serialize};
use subcrew_proto::{self as pb, command::Kind};

use super::Board;
use crate::{
    Unfit, apply, assignment, commands,
    ids::{JobId, Lease, NodeId},
    protocol,
};

/// Far more than can come between a command and its sender's next try.
const REMEMBERED: usize = 8192;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Recent {
    position: u64,
    /// By command id.
    receipts: OrdMap<String, Receipt>,
    oldest_first: Vector<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Receipt {
    position: u64,
    /// The newest lease after the command, which for a claim is its own.
    lease: Lease,
    /// The node of the command's first event, which for a creation is the new one.
    node: Option<NodeId>,
}

impl Recent {
    fn remember(&mut self, command: &str, receipt: Receipt) {
        self.receipts.insert(command.into(), receipt);
        self.oldest_first.push_back(command.into());
        if self.oldest_first.len() > REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.receipts.remove(&oldest);
        }
    }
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
        for act in entry.acts() {
            for event in act.events {
                apply(self, event)?;
            }
            let receipt = Receipt {
                position,
                lease: self.last_lease,
                node: act
                    .events
                    .first()
                    .and_then(|event| NodeId::parse(&event.node)),
            };
            self.recent.remember(act.command_id, receipt);
        }
        self.recent.position = position;
        Ok(())
    }

    /// Whether this very entry is the last that the board took in.
    pub fn ends_with(&self, position: u64, entry: &pb::Entry) -> bool {
        let receipt = self.recent.receipts.get(&entry.command_id);
        position == self.position() && receipt.is_some_and(|receipt| receipt.position == position)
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
