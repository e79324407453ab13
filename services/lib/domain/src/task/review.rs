//! A reviewer's reply. An approval counts only with evidence that subcrew has verified.

use subcrew_analysis::reply::{self, Author};
use subcrew_proto::{
    self as pb, FixCause, Outcome, ReviewKind, Severity, StuckCause, Verdict, Word, event::Kind,
};

use crate::{
    board::{Flow, Node},
    draft::{Decided, Draft},
    gate,
    graph::protocol::Kind::Spawn,
    ids::NodeId,
    job::{assignment, report::unusable},
    task::merge_queue,
    wording,
};

/// After one review that does not count, one fresh reviewer tries.
const REVIEWERS: u32 = 2;
/// Just below what is kept of an agent's reply. A longer one may have lost its middle, and a finding with it.
const LONGEST_APPROVAL: usize = 255 << 10;

impl Draft {
    pub fn on_review_report(&mut self, id: NodeId, mut report: pb::ReviewReport) -> Decided {
        let node = self.node(id);
        let kind = node.review_kind().ok_or(unusable("no review is due"))?;
        report.reply.insert_str(0, &left_open(&node, &report.reply));
        let findings = reply::findings(&report.reply);
        let work = node.task().and_then(|task| task.work());
        let no_change = work.is_some_and(|work| work.tree == work.base_tree);
        let judged = judge(&report, &findings, no_change);
        let risks = self.raise(id, reply::raised_risks(&report.reply, Author::Reviewer))?;
        let finished = pb::ReviewFinished {
            kind: kind.into(),
            commit: assignment::commit(&node, &self.run_of(id)).to_string(),
            verdict: judged.clone().unwrap_or(Verdict::Reject).into(),
            risks,
            reply: report.reply,
            findings,
            citations: report.citations,
            diff_blob: report.diff_blob,
            void_reason: judged.err().unwrap_or_default(),
            lens: node.spec.lens,
            ..Default::default()
        };
        self.act_on_review(id, finished)
    }

    /// Records a review with the gate that it leads to, and does what its verdict calls for.
    pub fn act_on_review(&mut self, id: NodeId, mut review: pb::ReviewFinished) -> Decided {
        let (node, kind) = (self.node(id), review.kind());
        let is_last = kind != ReviewKind::Spec || node.claims_no_change();
        if review.verdict() == Verdict::Approve && is_last && !node.is_lens() {
            review.gate = gate::after_approval(&self.board, &node, &review);
        }
        self.emit(id, Kind::ReviewFinished(review.clone()))?;

        let (node, reply) = (self.node(id), &review.reply);
        let cause = match kind {
            ReviewKind::Spec => FixCause::SpecReview,
            ReviewKind::Quality
            | ReviewKind::Join
            | ReviewKind::Final
            | ReviewKind::Unspecified => FixCause::QualityReview,
        };
        let fix = pb::Fix {
            cause: cause.into(),
            review: reply.clone(),
            ..Default::default()
        };
        let only_reviews = self.run_of(id).only_reviews();
        let is_void = !review.void_reason.is_empty();
        match (review.verdict(), &node.flow) {
            _ if is_void && node.unusable_replies.count < REVIEWERS => Ok(()),
            _ if is_void => {
                let (kind, reason) = (kind.word(), &review.void_reason);
                let why = format!("no {kind} review counted; in the last reply, {reason}");
                self.ask_stuck(id, StuckCause::NoVerdict, &why, reply)
            }
            (Verdict::Approve, _) if only_reviews && is_last => self.end_branch_review(id, None),
            (Verdict::Approve, _) if only_reviews => Ok(()),
            _ if only_reviews => {
                let fault = format!("the {} review does not approve it", kind.word());
                self.end_branch_review(id, Some(&fault))
            }
            // Whatever it found, a lens has done its part.
            _ if node.is_lens() => self.close(id, Outcome::Success, ""),
            (Verdict::Escalate, flow) => {
                if let Flow::Code(_) = flow {
                    self.send_back(id, fix, None)?;
                }
                let why = format!("the {} reviewer wants a person to decide", kind.word());
                self.ask_stuck(id, StuckCause::Escalated, &why, reply)
            }
            (Verdict::Approve, _) if !review.gate.is_empty() => self.ask_at_gate(id),
            (Verdict::Approve, Flow::Review(_)) => self.close(id, Outcome::Success, ""),
            (Verdict::Approve, _) => {
                match merge_queue::should_restart(&self.board, &node, self.now) {
                    Some(leader) => self.cancel_activity(leader, ""),
                    None => self.close_if_no_change(id),
                }
            }
            (_, Flow::Review(state)) if state.rejections > 1 => {
                let why = "it rejects the change again after a fix";
                self.ask_stuck(id, StuckCause::RoundLimit, why, reply)
            }
            (_, Flow::Review(_)) => self.fix_findings(id, reply),
            _ => self.fix(id, fix, None),
        }
    }

    /// A review node's findings become one task beside it, after which it looks again.
    pub fn fix_findings(&mut self, review: NodeId, findings: &str) -> Decided {
        let node = self.node(review);
        let parent = node
            .edges
            .parent
            .ok_or(unusable("there has been no such review"))?;
        let fix = self.create(parent, Spawn(pb::Flow::Code), wording::fix(&node, findings))?;
        self.block(review, fix)?;
        self.next_round(review)
    }
}

/// The earlier findings that a re-review marks as not met, unless it has written them again. The implementer
/// and the next reviewer get only the latest reply, so these go before it.
fn left_open(node: &Node, reply: &str) -> String {
    let unmet = reply::unmet(reply);
    let earlier = node
        .objection()
        .filter(|_| reply::serious_findings(reply).len() < unmet.len());
    let earlier = earlier
        .into_iter()
        .flat_map(|it| reply::serious_findings(&it.reply));
    let open = earlier
        .zip(1..)
        .filter(|(_, number)| unmet.contains(number));
    open.map(|(finding, _)| format!("- {finding}\n\n"))
        .collect()
}

/// The verdict to record, or why the review does not count.
fn judge(
    report: &pb::ReviewReport,
    findings: &[pb::Finding],
    no_change: bool,
) -> Result<Verdict, String> {
    if report.tree_changed {
        return Err("the reviewer changed the worktree".into());
    }
    let verdict = reply::verdict(&report.reply)?;
    if verdict != Verdict::Approve {
        return Ok(verdict);
    }
    if findings.iter().any(|it| it.severity() != Severity::Low)
        || !reply::unmet(&report.reply).is_empty()
    {
        return Ok(Verdict::Reject);
    }
    if report.reply.len() > LONGEST_APPROVAL {
        let limit = LONGEST_APPROVAL >> 10;
        return Err(format!(
            "the approval is over {limit} KiB, and cannot be kept whole"
        ));
    }
    let mut real = report.citations.iter().filter(|cited| cited.exists);
    if let Some(unread) = real.clone().find(|cited| cited.unread) {
        let (path, line) = (&unread.path, unread.first);
        return Err(format!(
            "the approval cites {path}:{line}, which the reviewer never read"
        ));
    }
    match real.any(|cited| cited.in_change || no_change) {
        true => Ok(Verdict::Approve),
        false if no_change => Err("the approval cites no existing line".into()),
        false => Err("the approval cites no existing line of a changed file".into()),
    }
}
