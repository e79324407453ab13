//! Adding a task to a run that is under way or has ended.

use subcrew_proto::{self as pb, Origin, RunState};

use super::more_work::check_can_grow;
use crate::{
    draft::{Decided, Draft, invalid},
    graph::protocol::Kind::Spawn,
    ids::NodeId,
    job::assignment::turn::rulings,
    limits, wording,
};

pub fn revise(draft: &mut Draft, revise: &pb::ReviseRun) -> Decided {
    let run = draft.find_run(&revise.run)?;
    draft.revise(run.id, &revise.title, &revise.text).map(drop)
}

impl Draft {
    /// The task declares no files and is the youngest, so it runs alone, once nothing else is ready.
    pub fn revise(&mut self, run: NodeId, title: &str, text: &str) -> Decided<NodeId> {
        if text.trim().is_empty() {
            return invalid("the text is empty; say what should change");
        }
        check_can_grow(&self.run_of(run))?;
        limits::check_room(&self.board)?;
        // What a person has stopped, only a person starts again.
        let ends = [RunState::Succeeded, RunState::Failed, RunState::Cancelled];
        self.reopen(run, if self.by_agent { &ends[..2] } else { &ends })?;
        let task = pb::NodeCreated {
            key: self.free_key(run, "r"),
            origin: Origin::Revision.into(),
            ..wording::asked(title, text)
        };
        let id = self.create(run, Spawn(pb::Flow::Code), task)?;
        if !rulings(&self.board, &self.node(id)).is_empty() {
            self.give_ruling(id, &wording::comes_later(&self.node(id)), true)?;
        }
        self.wait_for_sync(id)?;
        self.review_later(id).and(Ok(id))
    }
}
