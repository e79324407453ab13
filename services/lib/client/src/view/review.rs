//! What came of the review of a branch.

use serde_json::{Value, json};
use subcrew_analysis::reply;
use subcrew_proto::{self as pb, RunState, Word, event::Kind};

pub struct Review {
    pub run: pb::Run,
    /// None if the project has no check, or it has not run.
    pub check: Option<pb::CheckResult>,
    /// Those that counted, in order.
    pub reviews: Vec<pb::ReviewFinished>,
    /// What would wait for a person if a task had made this change.
    pub risks: Vec<pb::Risk>,
}

/// The first place that a finding names in the reviewed commit: a path and a line.
pub fn place(review: &pb::ReviewFinished, finding: &pb::Finding) -> Option<(String, u32)> {
    let real = review.citations.iter().filter(|cited| cited.exists);
    let paths = Vec::from_iter(real.map(|cited| cited.path.as_str()));
    let mut cited = reply::citations(&finding.text, &paths).into_iter();
    cited.find(|it| it.in_change).map(|it| (it.path, it.first))
}

impl Review {
    pub fn of(run: &pb::Run, events: &[pb::LoggedEvent]) -> Self {
        let (mut check, mut reviews, mut risks) = (None, Vec::new(), Vec::new());
        for event in events.iter().filter_map(|logged| logged.event.as_ref()) {
            match event.kind.clone() {
                Some(Kind::CheckFinished(it)) if event.node != run.id => check = it.result,
                Some(Kind::ReviewFinished(it)) if it.void_reason.is_empty() => reviews.push(it),
                Some(Kind::WorkSubmitted(it)) => risks.extend(it.risks),
                Some(Kind::RisksRaised(it)) => risks.extend(it.risks),
                _ => {}
            }
        }
        let run = run.clone();
        Self {
            run,
            check,
            reviews,
            risks,
        }
    }

    pub fn evidence(&self) -> Option<&pb::Evidence> {
        self.check.as_ref()?.evidence.as_ref()
    }

    /// Why it is not approved.
    pub fn reason(&self) -> Option<&str> {
        let task = self
            .run
            .tasks
            .first()
            .filter(|_| self.run.state() == RunState::Failed);
        task.map(|task| task.detail.as_str())
    }

    pub fn json(&self) -> Value {
        let findings = self.reviews.iter().flat_map(|review| {
            review.findings.iter().map(|finding| {
                let (path, line) = place(review, finding).unzip();
                json!({
                    "review": review.kind().word(),
                    "severity": finding.severity().word().to_uppercase(),
                    "path": path,
                    "line": line,
                    "text": finding.text,
                })
            })
        });
        let review = |it: &pb::ReviewFinished| json!({"review": it.kind().word(), "verdict": it.verdict().word(), "reply": it.reply});
        let check = |it: &pb::CheckResult| json!({"passed": it.passed, "ending": it.ending, "output": it.excerpt});
        json!({
            "run": self.run.id,
            "base": self.run.base,
            "commit": self.run.reviews,
            "verdict": match self.run.state() {
                RunState::Succeeded => Some("approve"),
                RunState::Failed => Some("reject"),
                _ => None,
            },
            "reason": self.reason(),
            "check": self.check.as_ref().map(check),
            "evidence": super::json::evidence(self.evidence()),
            "reviews": self.reviews.iter().map(review).collect::<Value>(),
            "findings": findings.collect::<Value>(),
            "risks": self.risks.iter().map(super::json::risk).collect::<Value>(),
        })
    }
}
