//! A task that rightly changes nothing. It closes on a green check and the spec reviewer's word.

use std::sync::LazyLock;

use regex::Regex;
use subcrew_analysis::text::pattern;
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
    static INVITATION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)\bask (the )?user (if|whether|for|before)\b"));
    INVITATION.is_match(&node.spec.body) || INVITATION.is_match(&node.spec.title)
}

impl Draft {
    /// Closes the task if it has been found to need no change, and no gate holds it.
    pub fn close_if_no_change(&mut self, id: NodeId) -> Decided {
        let (node, run) = (self.node(id), self.run_of(id));
        if !matches!(
            node.task().map(|task| &task.stage),
            Some(Stage::NoChange(_))
        ) {
            return Ok(());
        }
        let commit = assignment::commit(&node, &run).to_string();
        self.emit(
            id,
            Kind::NoChangeConfirmed(pb::NoChangeConfirmed { commit }),
        )?;
        self.close(id, Outcome::Success, "it needed no change")?;
        self.stop_waiting_for_base(run.id)
    }
}
