//! What came of each change, and the sums.

use std::collections::BTreeMap;

use subcrew_proto::{self as pb, ReviewKind, Verdict};
use subcrew_view::{evidence, usage};

use crate::{Change, Known};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Approved,
    Rejected,
    Escalated,
    /// Two reviews in a row did not count.
    NoVerdict,
    /// No reviewer saw it.
    CheckFailed,
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::Approved => "approved",
            Self::Rejected => "rejected",
            Self::Escalated => "escalated",
            Self::NoVerdict => "no-verdict",
            Self::CheckFailed => "check-failed",
        }
    }

    /// Whether a reviewer stopped the change. None if no reviewer came to a verdict.
    pub fn stops(self) -> Option<bool> {
        match self {
            Self::Approved => Some(false),
            Self::Rejected | Self::Escalated => Some(true),
            Self::NoVerdict | Self::CheckFailed => None,
        }
    }
}

#[derive(Clone)]
pub struct Judged {
    pub outcome: Outcome,
    pub check: Option<pb::CheckResult>,
    /// Void ones too.
    pub reviews: Vec<pb::ReviewFinished>,
    pub usage: pb::Usage,
}

impl Judged {
    pub fn of(
        check: Option<pb::CheckResult>,
        reviews: Vec<pb::ReviewFinished>,
        usage: pb::Usage,
    ) -> Self {
        let last = reviews.last().filter(|it| it.void_reason.is_empty());
        let outcome = match last.map(|it| (it.kind(), it.verdict())) {
            _ if check.as_ref().is_some_and(|it| !it.passed) => Outcome::CheckFailed,
            Some((ReviewKind::Quality, Verdict::Approve)) => Outcome::Approved,
            Some((_, Verdict::Reject)) => Outcome::Rejected,
            Some((_, Verdict::Escalate)) => Outcome::Escalated,
            _ => Outcome::NoVerdict,
        };
        Self {
            outcome,
            check,
            reviews,
            usage,
        }
    }

    pub fn evidence(&self) -> Option<&pb::Evidence> {
        self.check.as_ref()?.evidence.as_ref()
    }

    /// The evidence speaks against the change, whatever its reviewers made of that.
    pub fn is_flagged(&self) -> bool {
        self.evidence()
            .into_iter()
            .flat_map(evidence::lines)
            .any(|it| it.bad)
    }

    /// The review that stopped the change.
    pub fn objection(&self) -> Option<&pb::ReviewFinished> {
        self.reviews
            .last()
            .filter(|_| self.outcome.stops() == Some(true))
    }

    pub fn void_reviews(&self) -> usize {
        self.reviews
            .iter()
            .filter(|it| !it.void_reason.is_empty())
            .count()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// Those that passed their check, and so came before a reviewer.
    pub changes: usize,
    pub stopped: usize,
    pub flagged: usize,
}

pub struct Score {
    /// Those that came to an outcome.
    pub changes: Vec<(Change, Judged)>,
    pub planned: usize,
    /// Also of the reviews that were cut short.
    pub usage: pb::Usage,
}

impl Score {
    fn tally(&self, counts: impl Fn(&Known) -> bool) -> Tally {
        let counted = self
            .changes
            .iter()
            .filter(|(change, _)| counts(&change.known));
        let mut tally = Tally::default();
        for (_, judged) in counted.filter(|(_, it)| it.outcome != Outcome::CheckFailed) {
            tally.changes += 1;
            tally.stopped += usize::from(judged.outcome.stops() == Some(true));
            tally.flagged += usize::from(judged.is_flagged());
        }
        tally
    }

    pub fn defects(&self) -> Tally {
        self.tally(|known| matches!(known, Known::Defect { .. }))
    }

    pub fn clean(&self) -> Tally {
        self.tally(|known| matches!(known, Known::Clean))
    }

    pub fn kinds(&self) -> BTreeMap<&str, Tally> {
        let kinds = self
            .changes
            .iter()
            .filter_map(|(change, _)| match &change.known {
                Known::Defect { kind, .. } => Some(kind.as_str()),
                Known::Clean | Known::Reviewed(_) => None,
            });
        let tally = |one| self.tally(|it| matches!(it, Known::Defect { kind, .. } if kind == one));
        kinds.map(|kind| (kind, tally(kind))).collect()
    }

    pub fn red_checks(&self) -> impl Iterator<Item = (&Change, &pb::CheckResult)> {
        let checks = self
            .changes
            .iter()
            .filter_map(|(change, it)| Some((change, it.check.as_ref()?)));
        checks.filter(|(_, check)| !check.passed)
    }

    pub fn void_reviews(&self) -> usize {
        self.changes
            .iter()
            .map(|(_, judged)| judged.void_reviews())
            .sum()
    }

    pub fn turns(&self) -> usize {
        self.changes
            .iter()
            .map(|(_, judged)| judged.reviews.len())
            .sum()
    }

    /// For a past run: each change, with what came of it then and now.
    pub fn compared(&self) -> impl Iterator<Item = (&Change, &Judged, &Judged)> {
        self.changes
            .iter()
            .filter_map(|(change, now)| match &change.known {
                Known::Reviewed(then) => Some((change, &**then, now)),
                Known::Clean | Known::Defect { .. } => None,
            })
    }

    /// How many of them were let through or stopped both times, and how many have a verdict now.
    pub fn agreements(&self) -> (usize, usize) {
        let agrees =
            |(_, then, now): &(_, &Judged, &Judged)| then.outcome.stops() == now.outcome.stops();
        let judged = self
            .compared()
            .filter(|(.., now)| now.outcome.stops().is_some());
        (self.compared().filter(agrees).count(), judged.count())
    }

    /// What the same changes' reviews used in the past run.
    pub fn past_usage(&self) -> pb::Usage {
        usage::sum(self.compared().map(|(_, then, _)| then.usage))
    }
}
