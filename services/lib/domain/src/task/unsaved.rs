//! Files of a turn that its commit does not hold. None is dropped without a word.

use subcrew_analysis::leftovers::Declared;
use subcrew_proto::{self as pb, FixCause, StuckCause, UnsavedCause};
use subcrew_view::warning;

use crate::{
    board::Task,
    draft::{Decided, Draft},
    ids::NodeId,
};

impl Draft {
    /// Sends the task back for its unsaved files, or asks about them. False: the work may go on
    /// without them. `task` is as it was before the reply.
    pub fn hold_for_unsaved(&mut self, id: NodeId, task: &Task, work: &pb::Work) -> Decided<bool> {
        let earlier = task.fix.clone().unwrap_or_default();
        // The agent's own git keeps such a commit, so each later turn shows it again.
        let knows_of_secrets = earlier.unsaved.iter().any(pb::Unsaved::is_secret);
        let is_past = |file: &pb::Unsaved| file.cause() == UnsavedCause::SecretInHistory;
        let mut unsaved = work.unsaved.clone();
        unsaved.retain(|file| !(knows_of_secrets && is_past(file)));
        if unsaved.is_empty() {
            return Ok(false);
        }
        let (node, run) = (self.node(id), self.run_of(id));
        let declared = Declared::new(&node.spec.files, run.directory());
        let was_told = earlier.cause() == FixCause::Unsaved;
        let fix = pb::Fix {
            cause: FixCause::Unsaved.into(),
            unsaved: unsaved.clone(),
            ..earlier
        };
        let is_large = |file: &&pb::Unsaved| file.cause() == UnsavedCause::TooLarge;
        let large: Vec<_> = unsaved.iter().filter(is_large).cloned().collect();
        if was_told && !large.is_empty() {
            self.send_back(id, fix, None)?;
            let why = "its work is too large to commit unasked";
            self.ask_stuck(id, StuckCause::TooLarge, why, &warning::unsaved(&large))?;
            return Ok(true);
        }
        // What one implementer was told of and left out is a tool's output, which every task leaves.
        let is_news = |file: &pb::Unsaved| !was_told && !run.told_unsaved.contains(&file.path);
        let must_be_saved = |file: &pb::Unsaved| match file.cause() {
            UnsavedCause::NoFilter
            | UnsavedCause::TooLarge
            | UnsavedCause::Secret
            | UnsavedCause::Refused => true,
            UnsavedCause::Copied | UnsavedCause::SecretInHistory => false,
            UnsavedCause::Ignored | UnsavedCause::Submodule | UnsavedCause::Unspecified => {
                declared.is_required(&file.path)
            }
        };
        let mut present = unsaved.iter().filter(|file| !is_past(file));
        if present.any(|file| is_news(file) || must_be_saved(file)) {
            self.fix(id, fix, None)?;
            return Ok(true);
        }
        // Nothing is left to mend, so telling the implementer uses up no round.
        if unsaved.iter().any(is_past) {
            self.send_back(id, fix, None)?;
            return Ok(true);
        }
        self.warn(id, warning::left_out(&unsaved))?;
        Ok(false)
    }

    /// A person has approved the files that were too large, so the next turn commits them.
    pub fn allow_large(&mut self, id: NodeId) -> Decided {
        let earlier = self.node(id).task().and_then(|task| task.fix.clone());
        let fix = pb::Fix {
            cause: FixCause::LargeAllowed.into(),
            unsaved: Vec::new(),
            ..earlier.unwrap_or_default()
        };
        self.send_back(id, fix, None)?;
        self.next_round(id)
    }
}
