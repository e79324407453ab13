//! The reviews that a run's tasks have had, with all that their reviewers were told.

use std::collections::HashMap;

use subcrew_proto::{self as pb, ReviewKind, Verdict, event::Kind};

use crate::{
    ApplyError, Board, apply,
    ids::{JobId, NodeId},
    job::assignment,
};

/// One commit of a task, and what came of its spec and quality reviews.
pub struct PastReview {
    pub task: pb::NodeLabel,
    /// Its first spec review, as the worker got it.
    pub job: pb::ReviewJob,
    /// Void ones too.
    pub reviews: Vec<pb::ReviewFinished>,
    /// What their turns used.
    pub usage: Vec<pb::Usage>,
}

impl PastReview {
    fn is_decided(&self) -> bool {
        let last = self.reviews.last().filter(|it| it.void_reason.is_empty());
        last.is_some_and(|it| it.verdict() != Verdict::Approve || it.kind() == ReviewKind::Quality)
    }
}

/// The commits that came to a verdict, in order. `events` are the project's whole log.
pub fn past_reviews<'a>(
    events: impl IntoIterator<Item = &'a pb::Event>,
    run: &str,
) -> Result<Vec<PastReview>, ApplyError> {
    let (mut board, mut found) = (Board::default(), Vec::<PastReview>::new());
    let (mut by_lease, mut by_node) = (HashMap::new(), HashMap::<&str, usize>::new());
    for event in events {
        apply(&mut board, event)?;
        let Some(id) = NodeId::parse(&event.node).filter(|_| event.run == run) else {
            continue;
        };
        let open = by_node.get(&*event.node).copied();
        let open = open.filter(|&at| !found[at].is_decided());
        let (lease, usage) = match &event.kind {
            Some(Kind::JobClaimed(claim)) if let Some(job) = review(&board, claim) => {
                let at = match open.filter(|&at| found[at].job.commit == job.commit) {
                    Some(at) => at,
                    None if job.kind() != ReviewKind::Spec || job.no_change => continue,
                    None => {
                        let task = board.node(id).label();
                        let (reviews, usage) = (Vec::new(), Vec::new());
                        found.push(PastReview {
                            task,
                            job,
                            reviews,
                            usage,
                        });
                        found.len() - 1
                    }
                };
                by_node.insert(&event.node, at);
                by_lease.insert(claim.lease, at);
                continue;
            }
            Some(Kind::ReviewFinished(review)) => {
                if let Some(at) = open.filter(|&at| found[at].job.commit == review.commit) {
                    found[at].reviews.push(review.clone());
                }
                continue;
            }
            Some(Kind::UsageRecorded(used)) => (used.lease, used.usage.unwrap_or_default()),
            Some(Kind::JobEnded(ended)) => (ended.lease, ended.unrecorded_usage()),
            _ => continue,
        };
        if let Some(&at) = by_lease.get(&lease) {
            found[at].usage.push(usage);
        }
    }
    found.retain(PastReview::is_decided);
    Ok(found)
}

fn review(board: &Board, claim: &pb::JobClaimed) -> Option<pb::ReviewJob> {
    let job = board.jobs.get(&JobId(claim.job))?;
    let job = Some(job).filter(|job| job.kind == pb::JobKind::Review)?;
    match assignment::of(board, "", job)?.kind? {
        pb::job::Kind::Review(review) => Some(review),
        _ => None,
    }
}
