//! A code task under way.

mod stage;

use serde::{Deserialize, Serialize};
use subcrew_proto::{self as pb, FixCause};

use crate::ids::{Lease, Sha};

pub use stage::Stage;

/// A red batch costs a check for each halving, so batches stay small.
pub const LARGEST_BATCH: u32 = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub stage: Stage,
    pub base: Sha,
    /// The implementer's last reply, and the work that came with it.
    pub reply: Option<pb::ImplementerReplied>,
    /// Turns since then that came to no reply, oldest first. Each may have saved work.
    pub interrupted: Vec<Lease>,
    pub conversation: Option<Conversation>,
    /// Why its implementer gets its next turn.
    pub occasion: pb::Occasion,
    /// Its question, while that is with the planner, and how many the planner has answered.
    pub question: Option<String>,
    pub planner_answers: u32,
    /// Its last reply is a plan that divides the task, and is yet to be read.
    pub expanding: bool,
    pub fix: Option<pb::Fix>,
    pub fix_rounds: u32,
    pub merge_rounds: u32,
    /// It has come to its last fix, and its implementer is of the strong tier from then on.
    pub escalated: bool,
    /// The tree that was last sent back. A round that ends on it has changed nothing.
    pub refused_tree: Option<String>,
    /// It was the check that sent that tree back, and no reviewer or person.
    pub refused_by_check: bool,
    /// The tree that it last submitted, or whose merge was red.
    pub checked_tree: Option<String>,
    /// The results of the check on that tree, until it has passed or an ask about it closes.
    pub check_results: Vec<pb::CheckResult>,
    /// It has been sent back for a failure that the run's base has too.
    pub tried_to_fix_base: bool,
    /// A person has settled an ask about its red check, so the next failure gets a fix in any case.
    pub fix_granted: bool,
    /// A person has seen that its implementer changes nothing, and lets a reviewer judge that.
    pub no_change_granted: bool,
    /// A person has allowed huge files, and any number of new ones.
    pub may_be_large: bool,
    /// Files whose conflicts the implementer has to resolve.
    pub conflicts: Vec<String>,
    /// The red merges of the approved commit.
    pub red_merges: Vec<pb::MergeFailed>,
    /// Its last red merge, be it alone or with other tasks.
    pub last_red_merge: Option<pb::MergeFailed>,
    /// How many merges may be checked at once with its own among them. Each red check halves it.
    pub largest_batch: u32,
    /// The last review that sent it back, and the last quality review that did.
    pub last_rejection: Option<Objection>,
    pub last_quality_rejection: Option<Objection>,
    /// About the tests of its submitted commit, once that has passed the check.
    pub evidence: Option<pb::Evidence>,
    /// The LOW findings on its submitted commit.
    pub notes: Vec<String>,
    /// It has waited for a person since its last job, and others may have started meanwhile.
    pub parked: bool,
    /// The rulings that its implementer has yet to reply to, and how many of them its latest turn got.
    pub told: Vec<String>,
    pub heard: usize,
    /// Its brief has changed since its latest turn began.
    pub new_brief: bool,
    pub by_hand: Option<ByHand>,
}

/// A review that counts, and does not approve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objection {
    pub commit: String,
    pub reply: String,
    /// The node's terms at the time. None for an escalation, whose reviewer may have stopped early.
    pub terms: Option<u64>,
}

/// How far a task has come that no implementer has at present.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ByHand {
    /// This person has taken it, and its work is being saved for them.
    HandingOut(String),
    Taken {
        by: String,
        commit: String,
    },
    /// Git has yet to tell what the commit holds. With no person, it is the task's own work again.
    HandedIn {
        by: Option<String>,
        commit: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: String,
    pub host: String,
    pub turns: u32,
}

impl Task {
    pub fn new(base: Sha) -> Self {
        Self {
            base,
            occasion: pb::Occasion::Start,
            largest_batch: LARGEST_BATCH,
            ..Self::default()
        }
    }

    pub fn work(&self) -> Option<&pb::Work> {
        self.reply.as_ref()?.work.as_ref()
    }

    /// Its implementer must have a turn before its work goes on.
    pub fn has_news(&self) -> bool {
        self.new_brief || !self.told.is_empty()
    }

    /// Its latest work is the tree that was last sent back.
    pub fn is_unchanged(&self) -> bool {
        let tree = self.work().map(|work| &work.tree);
        tree.is_some() && tree == self.refused_tree.as_ref()
    }

    /// Its fix follows from a merge, not from its own work. Such rounds have their own limit.
    pub fn fixes_a_merge(&self) -> bool {
        let cause = self.fix.as_ref().map(pb::Fix::cause);
        matches!(
            cause,
            Some(FixCause::Conflict | FixCause::RedMerge | FixCause::MendedBase)
        )
    }
}
