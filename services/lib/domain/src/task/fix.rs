//! Sending a task back to its implementer, up to the round limits.

use subcrew_proto::{self as pb, FixCause, StuckCause, UnsavedCause, event::Kind};
use subcrew_view::warning;

use crate::{
    draft::{Decided, Draft},
    ids::NodeId,
    job::routes,
    wording,
};

pub fn new(cause: FixCause) -> pb::Fix {
    pb::Fix {
        cause: cause.into(),
        ..Default::default()
    }
}

impl Draft {
    /// Voids the task's check and approvals, and moves its base if `base` is given.
    pub fn send_back(&mut self, id: NodeId, fix: pb::Fix, base: Option<String>) -> Decided {
        let needed = pb::FixNeeded {
            fix: Some(fix),
            base: base.unwrap_or_default(),
        };
        self.emit(id, Kind::FixNeeded(needed))
    }

    /// Sends the task back for another round or, past its limit, asks a person.
    pub fn fix(&mut self, id: NodeId, fix: pb::Fix, base: Option<String>) -> Decided {
        self.send_back(id, fix.clone(), base)?;
        let (node, limits) = (self.node(id), self.run_of(id).limits);
        let rounds = routes::effective(&self.board, &node).rounds;
        let left = node.task().map_or(0, |task| match task.fixes_a_merge() {
            true => limits.merge_rounds.saturating_sub(task.merge_rounds),
            false => (rounds.unwrap_or(limits.fix_rounds)).saturating_sub(task.fix_rounds),
        });
        if left > 0 {
            // An agent that has failed so far would likely go the same way again.
            let started = pb::RoundStarted {
                round: node.round + 1,
                escalated: left == 1,
            };
            return self.emit(id, Kind::RoundStarted(started));
        }
        let files = fix.files.join("\n");
        let output = fix.checks.last().map_or(String::new(), |check| {
            wording::red_check(&node, &self.run_of(id), check)
        });
        let unsaved = warning::unsaved(&fix.unsaved);
        let is_secret = |file: &pb::Unsaved| file.cause() == UnsavedCause::Secret;
        let (fault, words) = match fix.cause() {
            FixCause::RedCheck => ("the check fails", &output),
            FixCause::RedMerge => ("the check fails once it is merged", &output),
            FixCause::SpecReview => ("the spec review rejects it", &fix.review),
            FixCause::QualityReview => ("the quality review rejects it", &fix.review),
            FixCause::Conflict => ("it conflicts with the run's head", &files),
            FixCause::MendedBase => ("it needs the run's head to pass the check", &files),
            FixCause::BadExpansion => ("its expansion is refused", &fix.fault),
            FixCause::Unsaved if fix.unsaved.iter().any(is_secret) => (
                "its work holds a secret",
                &warning::secret_stays(&fix.unsaved),
            ),
            FixCause::Unsaved => ("some of its files cannot be committed", &unsaved),
            FixCause::Markers => ("it still has conflict markers", &files),
            FixCause::OffBase => ("its commit does not descend from its base", &String::new()),
            // These are sent back without counting against a limit, so they do not come here.
            FixCause::Blocked
            | FixCause::Gate
            | FixCause::LargeAllowed
            | FixCause::NoChange
            | FixCause::NoStatus
            | FixCause::Synced
            | FixCause::Told
            | FixCause::Unspecified => ("it needs another fix", &fix.fault),
        };
        let why = format!("{fault}, and the round limit is reached");
        self.ask_stuck(id, StuckCause::RoundLimit, &why, words)
    }
}
