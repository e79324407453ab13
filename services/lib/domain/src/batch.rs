//! Commands that waited together, decided one after the other into a single entry.

use prost::Message;
use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, command::Kind};

use crate::{Board, decide};

/// Past this an entry takes no further command, so that it stays one message as a rule.
const ENOUGH_EVENTS: usize = 512;

/// A gateway passes on no more of a refusal.
const REFUSAL_BYTES: usize = 3000;

/// Whether a late copy could do what its sender was told had not been done. Services act on each answer
/// that they get, and a question changes nothing.
fn is_worth_remembering(command: &pb::Command) -> bool {
    match &command.kind {
        None
        | Some(
            Kind::ClaimJob(_)
            | Kind::ReportJob(_)
            | Kind::ReportWait(_)
            | Kind::RecordUsage(_)
            | Kind::Tick(_)
            | Kind::ReadForgeWork(_)
            | Kind::ForgeReport(_)
            | Kind::ValidateNode(_),
        ) => false,
        Some(Kind::AmendRun(amend)) => !amend.dry,
        Some(Kind::FinishRun(finish)) => !finish.dry,
        // One that is too large stays so.
        Some(kind) => crate::check_size(kind).is_ok(),
    }
}

pub struct Batch {
    /// With the entry's events in it.
    board: Board,
    entry: pb::Entry,
}

impl Batch {
    pub fn new(board: &Board) -> Self {
        Self {
            board: board.clone(),
            entry: pb::Entry::default(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.entry.events.len() >= ENOUGH_EVENTS
    }

    /// Gives the answer to a command that brings no events. That answer holds only once the entry is
    /// stored or, with no entry, if the board was current. Other commands get theirs from
    /// [`Board::answer`], once the board has taken in the entry.
    pub fn add(
        &mut self,
        command: &pb::Command,
        traceparent: &str,
    ) -> Option<Result<pb::Accepted, pb::Refusal>> {
        let entry = &mut self.entry;
        if !entry.events.is_empty() && entry.acts().any(|act| act.command_id == command.id) {
            return None;
        }
        if entry.refused.iter().any(|it| it.command_id == command.id) {
            return None;
        }
        let draft = match decide::draft(&self.board, command) {
            Err(refusal) => {
                self.remember(command, &refusal);
                return Some(Err(refusal));
            }
            Ok(draft) if draft.events.is_empty() => {
                return Some(Ok(pb::Accepted {
                    amendment: draft.preview,
                    ..self.board.answer_unchanged(command)
                }));
            }
            Ok(draft) => draft,
        };
        if entry.events.is_empty() {
            entry.project.clone_from(&command.project);
            entry.command_id.clone_from(&command.id);
            entry.actor.clone_from(&command.actor);
            entry.time_ms = command.time_ms;
            entry.traceparent = traceparent.into();
        } else {
            entry.joined.push(pb::entry::Joined {
                first_event: entry.events.len() as u32,
                command_id: command.id.clone(),
                actor: command.actor.clone(),
                traceparent: traceparent.into(),
            });
        }
        entry.events.extend(draft.events);
        self.board = draft.board;
        None
    }

    fn remember(&mut self, command: &pb::Command, refusal: &pb::Refusal) {
        if !is_worth_remembering(command) {
            return;
        }
        let entry = &mut self.entry;
        if entry.events.is_empty() {
            entry.project.clone_from(&command.project);
            // Under the command's own id, the entry would say that it was accepted.
            entry.command_id = format!("refused:{}", command.id);
            entry.actor.clone_from(&command.actor);
            entry.time_ms = command.time_ms;
        }
        let refusal = pb::Refusal {
            message: shorten(&refusal.message, REFUSAL_BYTES),
            ..refusal.clone()
        };
        entry.refused.push(pb::entry::Refused {
            command_id: command.id.clone(),
            refusal: refusal.encode_to_vec(),
        });
    }

    pub fn into_entry(self) -> Option<pb::Entry> {
        Some(self.entry).filter(|entry| !entry.events.is_empty() || !entry.refused.is_empty())
    }
}
