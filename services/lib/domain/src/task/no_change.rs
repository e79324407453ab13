//! A task that rightly changes nothing. It closes on a green check and the spec reviewer's word.

use regex::regex;
use subcrew_proto::{self as pb, Outcome, event::Kind};

use crate::{
    board::{Node, Stage},
    draft::{Decided, Draft},
    ids::NodeId,
    job::assignment,
};

/// Kiro ends its checkpoints with "ask the user if questions arise", and agents then ask whether
/// they may go on.
pub fn invites_questions(node: &Node) -> bool {
    let invitation = regex!(r"(?i)\bask (the )?user (if|whether|for|before)\b");
    invitation.is_match(&node.spec.body) || invitation.is_match(&node.spec.title)
}

impl Draft {
    /// Closes the task if it has been found to need no change, and no gate holds it.
    pub fn close_if_no_change(&mut self, id: NodeId) -> Decided {
        let (node, run) = (self.node(id), self.run_of(id));
        let stage = node.task().map(|task| &task.stage);
        if !matches!(stage, Some(Stage::NoChange(_))) {
            return Ok(());
        }
        let commit = assignment::commit(&node, &run).to_string();
        let confirmed = pb::NoChangeConfirmed { commit };
        self.emit(id, Kind::NoChangeConfirmed(confirmed))?;
        self.close(id, Outcome::Success, "it needed no change")?;
        self.stop_waiting_for_base(run.id)
    }
}
