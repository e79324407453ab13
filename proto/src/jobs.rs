//! The one table of job kinds: which pool does each, and with which agent.

use crate::{JobKind, ReviewKind, Role};

/// The workers that take one family of jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    Planner,
    Implementer,
    Reviewer,
    Worktree,
}

impl Pool {
    pub const ALL: [Self; 4] = [
        Self::Planner,
        Self::Implementer,
        Self::Reviewer,
        Self::Worktree,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Planner => "planner",
            Self::Implementer => "implementer-runner",
            Self::Reviewer => "reviewer-runner",
            Self::Worktree => "worktree-manager",
        }
    }
}

enum Agent {
    None,
    In(Role),
    /// Its role is that of the review.
    Reviewer,
}

impl JobKind {
    /// None for a kind that this version does not know.
    fn row(self) -> Option<(Pool, Agent)> {
        Some(match self {
            Self::ReadPlan => (Pool::Planner, Agent::None),
            Self::Plan | Self::Answer => (Pool::Planner, Agent::In(Role::Planner)),
            Self::Synthesize => (Pool::Planner, Agent::In(Role::Synthesizer)),
            Self::Summarize => (Pool::Planner, Agent::In(Role::Ops)),
            Self::Implement => (Pool::Implementer, Agent::In(Role::Implementer)),
            Self::Review => (Pool::Reviewer, Agent::Reviewer),
            Self::Research => (Pool::Reviewer, Agent::In(Role::Researcher)),
            Self::Check | Self::Merge | Self::Publish | Self::Locate | Self::HandOver => {
                (Pool::Worktree, Agent::None)
            }
            Self::HandOut | Self::HandIn | Self::Sync => (Pool::Worktree, Agent::None),
            Self::Unspecified => return None,
        })
    }

    pub fn pool(self) -> Option<Pool> {
        Some(self.row()?.0)
    }

    pub fn needs_agent(self) -> bool {
        !matches!(self.row(), None | Some((_, Agent::None)))
    }

    /// The role of the job's agent, if it needs one. `review` is the review that its node is due.
    pub fn role(self, review: Option<ReviewKind>) -> Option<Role> {
        match self.row()?.1 {
            Agent::None => None,
            Agent::In(role) => Some(role),
            Agent::Reviewer => match review? {
                ReviewKind::Spec | ReviewKind::Join => Some(Role::SpecReviewer),
                ReviewKind::Quality => Some(Role::QualityReviewer),
                ReviewKind::Final => Some(Role::FinalReviewer),
                ReviewKind::Unspecified => None,
            },
        }
    }
}
