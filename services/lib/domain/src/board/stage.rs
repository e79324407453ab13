//! A task's stages, in a type that cannot express a wrong order.
//!
//! Each stage holds the proof of the one before it. The proofs' fields are private, so [`Stage::after`]
//! is the only way to a merge, and it leads through the check and both approvals of one commit.

use serde::{Deserialize, Serialize};
use subcrew_proto::{self as pb, ReviewKind, Verdict, event::Kind};

use crate::ids::Sha;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Implement,
    Check(Submitted),
    SpecReview(Checked),
    QualityReview(SpecApproved),
    /// A person has yet to lift its risks.
    Gate(Approved),
    Merge(Approved),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submitted(Sha);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked(Submitted);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpecApproved(Checked);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approved(SpecApproved);

impl Stage {
    /// The stage after `event`, or none if the event cannot happen in this one.
    pub fn after(self, event: &Kind) -> Option<Self> {
        let names = |commit: &String| self.commit().is_some_and(|ours| ours == commit);
        let review = |kind, review: &pb::ReviewFinished| {
            (review.kind() == kind && names(&review.commit))
                .then_some(review.verdict() == Verdict::Approve)
        };
        Some(match (self.clone(), event) {
            (_, Kind::FixNeeded(_)) => Self::Implement,
            (Self::Implement, Kind::ImplementerReplied(_) | Kind::RoundStarted(_)) => self,
            (Self::Implement, Kind::WorkSubmitted(work)) => {
                Self::Check(Submitted(Sha::parse(&work.commit)?))
            }
            (Self::Check(proof), Kind::CheckFinished(check)) if names(&check.commit) => {
                match check.result.as_ref().is_none_or(|result| result.passed) {
                    true => Self::SpecReview(Checked(proof)),
                    false => self,
                }
            }
            (Self::SpecReview(proof), Kind::ReviewFinished(finished)) => {
                match review(ReviewKind::Spec, finished)? {
                    true => Self::QualityReview(SpecApproved(proof)),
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
            (Self::Merge(_), Kind::MergeFailed(_)) => self,
            (Self::Merge(_), Kind::MergeAccepted(merge)) if names(&merge.reviewed) => self,
            _ => return None,
        })
    }

    /// The commit that is on its way.
    pub fn commit(&self) -> Option<&Sha> {
        match self {
            Self::Implement => None,
            Self::Check(Submitted(commit))
            | Self::SpecReview(Checked(Submitted(commit)))
            | Self::QualityReview(SpecApproved(Checked(Submitted(commit))))
            | Self::Gate(Approved(SpecApproved(Checked(Submitted(commit)))))
            | Self::Merge(Approved(SpecApproved(Checked(Submitted(commit))))) => Some(commit),
        }
    }

    pub fn name(&self) -> pb::Stage {
        match self {
            Self::Implement => pb::Stage::Implement,
            Self::Check(_) => pb::Stage::Check,
            Self::SpecReview(_) => pb::Stage::SpecReview,
            Self::QualityReview(_) => pb::Stage::QualityReview,
            Self::Gate(_) => pb::Stage::Gate,
            Self::Merge(_) => pb::Stage::Merge,
        }
    }
}
