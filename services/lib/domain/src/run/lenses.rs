//! The final review of several tasks: three reviewers side by side, whose reviews are merged without an agent.

use std::{cmp::Reverse, collections::BTreeSet};

use subcrew_analysis::reply;
use subcrew_proto::{self as pb, Lens, ReviewKind, Verdict, Word, event::Kind};

use crate::{
    board::Flow,
    draft::{Decided, Draft},
    graph::protocol::Kind::Spawn,
    ids::NodeId,
    wording,
};

pub const LENSES: [Lens; 3] = [Lens::Spec, Lens::OverEngineering, Lens::Security];

impl Draft {
    /// The final review has become ready. Its first look fans out, once; every later one is a single
    /// reviewer's job.
    pub fn start_or_merge_lenses(&mut self, id: NodeId) -> Decided {
        let (node, run) = (self.node(id), self.run_of(id));
        let new_merges = run.merges - run.approved.as_ref().map_or(0, |(_, merges)| *merges);
        if !matches!(&node.flow, Flow::Review(review) if review.last.is_none()) || new_merges < 2 {
            return Ok(());
        }
        if node.is_unstarted() {
            let base = run.base.to_string();
            self.emit(id, Kind::NodeStarted(pb::NodeStarted { base }))?;
        }
        let blockers = node.edges.blockers.iter().map(|&id| self.node(id));
        let mut lenses: Vec<_> = blockers.filter(|blocker| blocker.is_lens()).collect();
        if lenses.is_empty() {
            return LENSES.iter().try_for_each(|&lens| {
                let lens = self.create(
                    run.id,
                    Spawn(pb::Flow::FinalReview),
                    wording::lens(&node, lens),
                )?;
                self.block(id, lens)
            });
        }
        lenses.sort_by_key(|lens| lens.number);
        let reviews = lenses.iter().filter_map(|lens| match &lens.flow {
            Flow::Review(review) => review.last.as_deref(),
            _ => None,
        });
        let reviews: Vec<_> = reviews.filter(|review| run.head == review.commit).collect();
        match reviews.len() == LENSES.len() {
            true => self.act_on_review(id, merge(&reviews)),
            false => Ok(()),
        }
    }
}

/// A rejection beats an escalation, which beats an approval.
fn merge(reviews: &[&pb::ReviewFinished]) -> pb::ReviewFinished {
    let any = |verdict: &Verdict| reviews.iter().any(|review| review.verdict() == *verdict);
    let verdict = [Verdict::Reject, Verdict::Escalate].into_iter().find(any);
    let verdict = verdict.unwrap_or(Verdict::Approve);

    let mut findings: Vec<_> = reviews.iter().flat_map(|r| r.findings.clone()).collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let mut said = BTreeSet::new();
    // Findings that differ by one mark may differ in all that matters, as `w * h` and `w + h` do.
    findings.retain(|finding| said.insert(finding.text.clone()));

    let mut text = String::new();
    for finding in &findings {
        text += &format!("- {}\n", finding.line());
    }
    for review in reviews {
        let (lens, verdict) = (review.lens().word(), review.verdict());
        text += &format!("\nThe review of {lens}: {}.\n", verdict.word());
        if verdict != Verdict::Approve {
            text += &format!("{}\n", reply::prose(&review.reply));
        }
    }
    pb::ReviewFinished {
        kind: ReviewKind::Final.into(),
        commit: reviews[0].commit.clone(),
        diff_blob: reviews[0].diff_blob.clone(),
        verdict: verdict.into(),
        reply: format!(
            "{}\n\nVERDICT: {}",
            text.trim(),
            verdict.word().to_uppercase()
        ),
        findings,
        citations: reviews.iter().flat_map(|r| r.citations.clone()).collect(),
        risks: reviews.iter().flat_map(|r| r.risks.clone()).collect(),
        merged: true,
        ..Default::default()
    }
}
