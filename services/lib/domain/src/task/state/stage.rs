//! A task's stages, in a type that cannot express a wrong order.
//!
//! Each stage holds the proof of the one before it. The proofs' fields are private, so [`Stage::after`]
//! is the only way to a merge, and it leads through the check and both approvals of one commit.

use serde::{Deserialize, Serialize};
use subcrew_proto::{self as pb, JobKind, ReviewKind, Verdict, event::Kind};

use crate::ids::Sha;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Implement,
    Check(Submitted),
    SpecReview(Checked),
    QualityReview(SpecApproved),
    /// A person has yet to lift its risks.
    Gate(Approved),
    Merge(Approved),
    /// The task needs no change, but a person has yet to lift the risks that its reviewers raised.
    NoChangeGate(SpecApproved),
    /// The task needs no change, and may close. No way leads from here to a merge.
    NoChange(SpecApproved),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submitted {
    commit: Sha,
    no_change: bool,
}
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked(Submitted);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpecApproved(Checked);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approved(SpecApproved);

impl Stage {
    /// What a run that starts now records as its stages.
    pub const ALL: [pb::Stage; 6] = {
        use pb::Stage::*;
        [Implement, Check, SpecReview, QualityReview, Gate, Merge]
    };

    /// The stage after `event`, or none if the event cannot happen in this one.
    ///
    /// `stages` are those that the run recorded. A task never enters another, so the arm that leads
    /// to a newly added stage has to ask for it there, and runs that started earlier pass it by.
    pub fn after(self, event: &Kind, stages: &[pb::Stage]) -> Option<Self> {
        let names = |commit: &String| self.commit().is_some_and(|ours| ours == commit);
        let review = |kind, review: &pb::ReviewFinished| {
            (review.kind() == kind && names(&review.commit))
                .then_some(review.verdict() == Verdict::Approve)
        };
        let next = match (self.clone(), event) {
            (_, Kind::FixNeeded(_) | Kind::TaskTaken(_) | Kind::WorkHandedIn(_)) => Self::Implement,
            (Self::Implement, Kind::WorkHandedOut(_)) => self,
            (Self::Implement, Kind::ImplementerReplied(_) | Kind::RoundStarted(_)) => self,
            (Self::Implement, Kind::WorkSubmitted(work)) => Self::Check(Submitted {
                commit: Sha::parse(&work.commit).ok()?,
                no_change: work.no_change,
            }),
            (Self::Check(_), Kind::CheckRepeated(check)) if names(&check.commit) => self,
            (Self::Check(proof), Kind::CheckFinished(check)) if names(&check.commit) => {
                match check.result.as_ref().is_none_or(|result| result.passed) {
                    true => Self::SpecReview(Checked(proof)),
                    false => self,
                }
            }
            (Self::SpecReview(proof), Kind::ReviewFinished(finished)) => {
                match review(ReviewKind::Spec, finished)? {
                    true if !self.is_no_change() => Self::QualityReview(SpecApproved(proof)),
                    true if finished.gate.is_empty() => Self::NoChange(SpecApproved(proof)),
                    true => Self::NoChangeGate(SpecApproved(proof)),
                    false => self,
                }
            }
            (Self::QualityReview(proof), Kind::ReviewFinished(finished)) => {
                match review(ReviewKind::Quality, finished)? {
                    true if finished.gate.is_empty() => Self::Merge(Approved(proof)),
                    true => Self::Gate(Approved(proof)),
                    false => self,
                }
            }
            (Self::Gate(proof), Kind::GateLifted(lifted)) if names(&lifted.commit) => {
                Self::Merge(proof)
            }
            (Self::NoChangeGate(proof), Kind::GateLifted(lifted)) if names(&lifted.commit) => {
                Self::NoChange(proof)
            }
            (Self::NoChange(_), Kind::NoChangeConfirmed(met)) if names(&met.commit) => self,
            (Self::Merge(_), Kind::MergeFailed(_)) => self,
            (Self::Merge(_), Kind::MergeAccepted(merge)) if names(&merge.reviewed) => self,
            _ => return None,
        };
        stages.contains(&next.name()).then_some(next)
    }

    /// The commit that is being checked, reviewed or merged.
    pub fn commit(&self) -> Option<&Sha> {
        Some(&self.submitted()?.commit)
    }

    /// The submitted commit changes nothing.
    pub fn is_no_change(&self) -> bool {
        self.submitted().is_some_and(|work| work.no_change)
    }

    fn submitted(&self) -> Option<&Submitted> {
        match self {
            Self::Implement => None,
            Self::Check(work)
            | Self::SpecReview(Checked(work))
            | Self::QualityReview(SpecApproved(Checked(work)))
            | Self::NoChangeGate(SpecApproved(Checked(work)))
            | Self::NoChange(SpecApproved(Checked(work)))
            | Self::Gate(Approved(SpecApproved(Checked(work))))
            | Self::Merge(Approved(SpecApproved(Checked(work)))) => Some(work),
        }
    }

    /// The job that takes a task on from this stage. At a gate, a person does.
    pub fn job(&self) -> Option<JobKind> {
        match self {
            Self::Implement => Some(JobKind::Implement),
            Self::Check(_) => Some(JobKind::Check),
            Self::SpecReview(_) | Self::QualityReview(_) => Some(JobKind::Review),
            Self::Merge(_) => Some(JobKind::Merge),
            Self::Gate(_) | Self::NoChangeGate(_) | Self::NoChange(_) => None,
        }
    }

    pub fn is_check(&self) -> bool {
        self.job() == Some(JobKind::Check)
    }

    /// The agents' turns that the task still needs at least.
    pub fn turns_left(&self) -> u8 {
        match self {
            Self::Implement | Self::Check(_) => 3,
            Self::SpecReview(_) => 2,
            Self::QualityReview(_) => 1,
            Self::Gate(_) | Self::NoChangeGate(_) | Self::NoChange(_) | Self::Merge(_) => 0,
        }
    }

    pub fn review(&self) -> Option<ReviewKind> {
        match self {
            Self::SpecReview(_) => Some(ReviewKind::Spec),
            Self::QualityReview(_) => Some(ReviewKind::Quality),
            Self::Implement | Self::Check(_) | Self::Merge(_) => None,
            Self::Gate(_) | Self::NoChangeGate(_) | Self::NoChange(_) => None,
        }
    }

    pub fn name(&self) -> pb::Stage {
        match self {
            Self::Implement => pb::Stage::Implement,
            Self::Check(_) => pb::Stage::Check,
            Self::SpecReview(_) | Self::NoChange(_) => pb::Stage::SpecReview,
            Self::QualityReview(_) => pb::Stage::QualityReview,
            Self::Gate(_) | Self::NoChangeGate(_) => pb::Stage::Gate,
            Self::Merge(_) => pb::Stage::Merge,
        }
    }
}
