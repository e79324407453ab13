//! Commands that waited together, decided one after the other into a single entry.

use subcrew_proto as pb;

use crate::{Board, decide};

/// Past this an entry takes no further command, so that it stays one message as a rule.
const ENOUGH_EVENTS: usize = 512;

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
        let draft = match decide::draft(&self.board, command) {
            Err(refusal) => return Some(Err(refusal)),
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

    pub fn into_entry(self) -> Option<pb::Entry> {
        Some(self.entry).filter(|entry| !entry.events.is_empty())
    }
}
