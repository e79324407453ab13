//! An acknowledged command is in the log exactly once, and one that a person was refused never is.

use subcrew_proto::{self as pb, event::Kind};

use super::Oracle;
use crate::tally::Seen;

pub struct Receipt {
    position: u64,
    lease: Option<u32>,
}

impl Oracle {
    pub(super) fn note_command(&mut self, position: u64, act: &pb::Act) {
        self.tally.count(Seen::Command);
        let lease = act.events.iter().find_map(|event| match &event.kind {
            Some(Kind::JobClaimed(claim)) => Some(claim.lease),
            _ => None,
        });
        let id = act.command_id;
        let earlier = self.commands.insert(id.into(), Receipt { position, lease });
        assert!(earlier.is_none(), "once: command {id} is in the log twice");
        assert!(
            !self.refused.contains(id),
            "once: command {id} was refused, and then done"
        );
    }

    pub fn note_refused(&mut self, command: &pb::Command) {
        use pb::command::Kind::{ClaimJob, RecordUsage, ReportJob, ReportWait};
        if !matches!(
            command.kind,
            Some(ClaimJob(_) | ReportJob(_) | ReportWait(_) | RecordUsage(_))
        ) {
            self.refused.insert(command.id.clone());
        }
    }

    pub fn check_acknowledged(&self, id: &str, accepted: &pb::Accepted) {
        if accepted.unchanged {
            return;
        }
        let receipt = self.commands.get(id);
        assert!(
            receipt.is_some_and(|receipt| receipt.position == accepted.position),
            "once: command {id} is not in the log where its answer says"
        );
        assert!(
            receipt.unwrap().lease == accepted.job.as_ref().map(|job| job.lease),
            "once: command {id} was answered with another's lease"
        );
    }
}
