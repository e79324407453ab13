//! Runs that need no plan: one of a single task, and one that only checks and reviews a commit.

use subcrew_proto::{self as pb, Origin, Outcome, event::Kind};

use crate::{
    draft::{Decided, Draft},
    graph::protocol::Kind::Spawn,
    ids::NodeId,
    wording,
};

impl Draft {
    /// Does nothing for a run of another kind.
    pub fn create_only_task(&mut self, run: NodeId) -> Decided {
        let started = self.run_of(run).started.clone();
        let title = self.node(run).spec.title.clone();
        let task = |origin: Origin, node| pb::NodeCreated {
            key: "1".into(),
            origin: origin.into(),
            ..node
        };
        let read = pb::PlanRead {
            title: title.clone(),
            ..Default::default()
        };
        if let Some(review) = &started.review {
            let node = task(Origin::Review, wording::branch_review(&title, review));
            let id = self.create(run, Spawn(pb::Flow::Code), node)?;
            self.emit(run, Kind::PlanRead(read))?;
            self.accept_plan(run, false)?;
            self.start_by_hand(id)?;
            return self.hand_in(id, &review.commit, self.actor.clone());
        }
        if started.task.is_empty() {
            return Ok(());
        }
        let node = task(Origin::Unspecified, wording::asked(&title, &started.task));
        self.create(run, Spawn(pb::Flow::Code), node)?;
        let overview = format!("{}\n\n", started.task);
        self.create_last_step(run, wording::final_review(&overview), String::new())?;
        self.propose(run, read)
    }

    /// In a run that only reviews, nobody fixes anything and nothing is merged: the first verdict
    /// that counts against the commit, or the last approval, ends it.
    pub fn end_branch_review(&mut self, id: NodeId, fault: Option<&str>) -> Decided {
        match fault {
            Some(fault) => self.fail(id, fault),
            None => self.close(id, Outcome::Success, "both reviews approve it"),
        }
    }
}
