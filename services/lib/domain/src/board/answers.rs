//! The board's place in the log, and its memory of recent commands.

use imbl::{OrdMap, Vector};
use subcrew_proto::{self as pb, command::Kind};

use super::Board;
use crate::{
    Unfit, apply, assignment, commands,
    ids::{JobId, Lease},
};

/// Far more than can come between a command and its sender's next try.
const REMEMBERED: usize = 8192;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Recent {
    position: u64,
    /// By command id: its entry's position, and the newest lease after it, which for a claim is its own.
    answers: OrdMap<String, (u64, Lease)>,
    oldest_first: Vector<String>,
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
        let answer = (position, self.last_lease);
        recent.answers.insert(entry.command_id.clone(), answer);
        recent.oldest_first.push_back(entry.command_id.clone());
        if recent.oldest_first.len() > REMEMBERED
            && let Some(oldest) = recent.oldest_first.pop_front()
        {
            recent.answers.remove(&oldest);
        }
        Ok(())
    }

    /// The answer to a command whose entry the board holds.
    pub fn answer(&self, command: &pb::Command) -> Option<Result<pb::Accepted, pb::Refusal>> {
        let &(position, lease) = self.recent.answers.get(&command.id)?;
        let job = match &command.kind {
            // A claim that was repeated after its lease was lost must not start work.
            Some(Kind::ClaimJob(claim)) => commands::leased(self, JobId(claim.job), lease)
                .map(|job| assignment::of(self, &command.project, job)),
            _ => Ok(None),
        };
        Some(job.map(|job| pb::Accepted { position, job }))
    }
}
