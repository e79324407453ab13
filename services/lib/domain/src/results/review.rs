//! A reviewer's reply. An approval counts only with evidence that subcrew has verified.

use subcrew_proto::{
    self as pb, FixCause, Outcome, ReviewKind, Severity, StuckCause, Verdict, Word, event::Kind,
};

use super::senseless;
use crate::{
    assignment,
    board::Flow,
    draft::{Decided, Draft},
    ids::NodeId,
    protocol::Kind::Spawn,
    reply, wording,
};

/// After one review that does not count, one fresh reviewer tries.
const REVIEWERS: u32 = 2;

impl Draft {
    pub fn take_review(&mut self, id: NodeId, report: pb::ReviewReport) -> Decided {
        let node = self.node(id);
        let kind = node.review_kind().ok_or(senseless("no review is due"))?;
        let findings = reply::findings(&report.reply);
        let judged = judge(&report, &findings);
        let finished = pb::ReviewFinished {
            kind: kind.into(),
            commit: assignment::commit(&node, &self.run_of(id)).to_string(),
            verdict: judged.clone().unwrap_or(Verdict::Reject).into(),
            reply: report.reply.clone(),
            findings,
            citations: report.citations,
            void_reason: judged.clone().err().unwrap_or_default(),
        };
        self.emit(id, Kind::ReviewFinished(finished))?;

        let (node, reply) = (self.node(id), report.reply);
        let cause = match kind {
            ReviewKind::Spec => FixCause::SpecReview,
            _ => FixCause::QualityReview,
        };
        let fix = pb::Fix {
            cause: cause.into(),
            review: reply.clone(),
            ..Default::default()
        };
        match (judged, &node.flow) {
            (Err(_), _) if node.void.count < REVIEWERS => Ok(()),
            (Err(reason), _) => {
                let kind = kind.word();
                let why = format!("no {kind} review counted; in the last reply, {reason}");
                self.ask_stuck(id, StuckCause::NoVerdict, &why, &reply)
            }
            (Ok(Verdict::Escalate), flow) => {
                if let Flow::Code(_) = flow {
                    self.send_back(id, fix, None)?;
                }
                let why = format!("the {} reviewer wants a person to decide", kind.word());
                self.ask_stuck(id, StuckCause::Escalated, &why, &reply)
            }
            (Ok(Verdict::Approve), Flow::Review(_)) => self.close(id, Outcome::Success, ""),
            (Ok(Verdict::Approve), _) => Ok(()),
            (Ok(_), Flow::Review(review)) if review.rejections > 1 => {
                let why = "it rejects the change again after a fix";
                self.ask_stuck(id, StuckCause::RoundLimit, why, &reply)
            }
            (Ok(_), Flow::Review(_)) => self.fix_findings(id),
            (Ok(_), _) => self.fix(id, fix, None),
        }
    }

    /// A review node's findings become one task beside it, after which it looks again.
    pub fn fix_findings(&mut self, review: NodeId) -> Decided {
        let node = self.node(review);
        let (Flow::Review(state), Some(parent)) = (&node.flow, node.edges.parent) else {
            return Err(senseless("there has been no such review"));
        };
        let findings = state.earlier.as_ref().map_or("", |earlier| &earlier.reply);
        let fix = self.create(parent, Spawn(pb::Flow::Code), wording::fix(&node, findings))?;
        self.block(review, fix)?;
        self.next_round(review)
    }
}

/// The verdict to record, or why the review does not count.
fn judge(report: &pb::ReviewReport, findings: &[pb::Finding]) -> Result<Verdict, String> {
    if report.tree_changed {
        return Err("the reviewer changed the worktree".into());
    }
    let verdict = reply::verdict(&report.reply)?;
    if verdict != Verdict::Approve {
        return Ok(verdict);
    }
    if findings
        .iter()
        .any(|found| found.severity() != Severity::Low)
    {
        return Ok(Verdict::Reject);
    }
    let mut real = report.citations.iter().filter(|cited| cited.exists);
    if let Some(unread) = real.clone().find(|cited| cited.unread) {
        let (path, line) = (&unread.path, unread.first);
        return Err(format!(
            "the approval cites {path}:{line}, which the reviewer never read"
        ));
    }
    match real.any(|cited| cited.in_change) {
        true => Ok(Verdict::Approve),
        false => Err("the approval cites no existing line of a changed file".into()),
    }
}
