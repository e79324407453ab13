//! Answers to commands. A command that is sent again gets its first answer.

use prost::Message;
use subcrew_proto::{self as pb, command::Kind};

use crate::{
    board::Board,
    forge,
    graph::protocol,
    ids::{JobId, NodeId},
    job::{assignment, claim::leased},
};

impl Board {
    /// Whether this very entry is the last that the board took in.
    pub fn ends_with(&self, position: u64, entry: &pb::Entry) -> bool {
        let receipt = self.recent.receipts.get(&entry.command_id);
        position == self.position() && receipt.is_some_and(|receipt| receipt.position == position)
    }

    /// The answer to a command whose entry the board holds.
    pub fn answer(&self, command: &pb::Command) -> Option<Result<pb::Accepted, pb::Refusal>> {
        if let Some(refusal) = self.recent.refusals.get(&command.id) {
            return Some(Err(pb::Refusal::decode(&refusal[..]).unwrap_or_default()));
        }
        let receipt = self.recent.receipts.get(&command.id)?;
        let mut accepted = pb::Accepted {
            position: receipt.position,
            allowance_usd: self.allowance_for(command),
            ..Default::default()
        };
        match &command.kind {
            // A claim that was repeated after its lease was lost must not start work.
            Some(Kind::ClaimJob(claim)) => match leased(self, JobId(claim.job), receipt.lease) {
                Ok(job) => accepted.job = assignment::of(self, &command.project, job),
                Err(refusal) => return Some(Err(refusal)),
            },
            Some(Kind::CreateNode(_)) => {
                let node = self.node(receipt.node?);
                accepted.node = node.id.to_string();
                accepted.validation = node.run.map(|_| protocol::validate_alone(node));
            }
            Some(Kind::ReviseRun(_) | Kind::SyncRun(_)) => {
                accepted.node = receipt.node?.to_string()
            }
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
        let forge_work = match &command.kind {
            Some(Kind::ReadForgeWork(asked)) => Some(forge::work::read(self, asked)),
            _ => None,
        };
        pb::Accepted {
            position: self.position(),
            unchanged: true,
            validation,
            allowance_usd: self.allowance_for(command),
            forge_work,
            ..Default::default()
        }
    }

    /// A worker that records its usage hears what the run may still spend.
    fn allowance_for(&self, command: &pb::Command) -> Option<f64> {
        let Some(Kind::RecordUsage(record)) = &command.kind else {
            return None;
        };
        let run = self.nodes.get(&NodeId::parse(&record.node)?)?.run?;
        self.runs.get(&run)?.allowance_usd()
    }
}
