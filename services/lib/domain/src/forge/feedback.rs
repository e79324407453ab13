//! Comments, red checks and conflicts on a watched pull request become work of its run, each once.
//!
//! A revision is an ordinary task. What a comment says is only that task's text, and settles nothing.

use subcrew_proto::{self as pb, PullRequestState, event::Kind, forge_report::Item};
use subcrew_view::forge::{briefs, round_limit};

use crate::{
    draft::{Decided, Draft, USUAL_PRIORITY, invalid},
    forge::work,
    graph::protocol,
    ids::{NodeId, Sha},
    steer::retry::skip,
};

/// In one revision. The rest go into the next.
pub const MOST_FEEDBACK: usize = 30;

impl Draft {
    pub fn take_feedback(&mut self, id: NodeId, items: &[Item]) -> Decided {
        let on = self.board.forges.runs[&id].clone();
        let (mut new, mut feedback) = (Vec::new(), Vec::<pb::Feedback>::new());
        for item in items {
            let Some(it) = &item.feedback else { continue };
            let mut known = on.taken.iter().chain(&feedback);
            if new.len() < MOST_FEEDBACK && !known.any(|known| known.is(it)) {
                new.push(item);
                feedback.push(it.clone());
            }
        }
        if new.is_empty() || !work::takes_feedback(&self.board, id) {
            return Ok(());
        }
        let task = self.revise(id, &briefs::revision_title(&new), &briefs::revision(&new))?;
        let mut ask = String::new();
        if on.rounds >= on.spec.rounds {
            ask = self
                .ask_for_more_rounds(id, task, on.spec.rounds)?
                .to_string();
        }
        let taken = pb::FeedbackTaken {
            feedback,
            task: task.to_string(),
            ask,
        };
        self.emit(id, Kind::FeedbackTaken(taken))
    }

    /// It holds the task back by an edge, as an ask that is made by hand does.
    fn ask_for_more_rounds(&mut self, run: NodeId, task: NodeId, rounds: u32) -> Decided<NodeId> {
        let (id, (title, body)) = (self.new_node_id(), round_limit(rounds, &task.to_string()));
        let ask = pb::NodeCreated {
            parent: run.to_string(),
            title,
            body,
            tags: protocol::Kind::Ask.tags(),
            priority: USUAL_PRIORITY,
            ..Default::default()
        };
        self.record(Some(run), Some(id), Kind::NodeCreated(ask))?;
        self.adopt(run, id)?;
        self.block(task, id)?;
        Ok(id)
    }

    /// A person who denies more rounds ends the watch, and does not fail the run.
    pub fn drop_denied_revisions(&mut self) -> Decided {
        let forges = self.board.forges.clone();
        for id in &forges.attended {
            if let Some(revision) = &forges.runs[id].revision
                && let Some(ask) = revision.ask.filter(|&ask| self.node(ask).has_failed())
            {
                if !self.node(revision.task).is_closed() {
                    skip(self, &revision.task.to_string())?;
                }
                skip(self, &ask.to_string())?;
                self.end_pull_request(*id, PullRequestState::Left)?;
            }
        }
        Ok(())
    }

    pub fn take_conflict(&mut self, id: NodeId, taken: &pb::ConflictTaken) -> Decided {
        if Sha::parse(&taken.commit).is_err() {
            return invalid("a conflict needs the whole SHA of the base's tip");
        }
        let on = self.board.forges.runs[&id].clone();
        if on.conflict == taken.commit || !work::takes_feedback(&self.board, id) {
            return Ok(());
        }
        self.emit(id, Kind::ConflictTaken(taken.clone()))?;
        let name = if taken.is_pushed {
            "the pull request"
        } else {
            &on.spec.base
        };
        self.sync(id, name, &taken.commit).map(drop)
    }
}
