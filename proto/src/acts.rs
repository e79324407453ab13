//! The commands of a log entry, one by one.

use crate::{Entry, Event};

/// One command's share of an entry.
#[derive(Clone, Copy, Debug)]
pub struct Act<'a> {
    pub command_id: &'a str,
    pub actor: &'a str,
    pub events: &'a [Event],
}

impl Entry {
    pub fn acts(&self) -> impl Iterator<Item = Act<'_>> {
        let joined = self.joined.iter();
        let heads = joined.map(|next| (next.first_event as usize, &next.command_id, &next.actor));
        let ends = heads
            .clone()
            .map(|(first, ..)| first)
            .chain([self.events.len()]);
        let heads = [(0, &self.command_id, &self.actor)]
            .into_iter()
            .chain(heads);
        heads
            .zip(ends)
            .map(|((first, command_id, actor), end)| Act {
                command_id,
                actor,
                events: self.events.get(first..end).unwrap_or_default(),
            })
    }

    /// Each event, with the act that it belongs to.
    pub fn deeds(&self) -> impl Iterator<Item = (Act<'_>, &Event)> {
        self.acts()
            .flat_map(|act| act.events.iter().map(move |event| (act, event)))
    }
}
