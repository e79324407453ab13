//! What `verify` found.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use subcrew_domain::proof::{Commit, Finding, Proof};
use subcrew_proto as pb;

use super::{Delivery, counted, short};
use crate::terminal::{Page, Tone};

pub struct Verified {
    pub run: pb::Run,
    /// The commits are its branch's. Otherwise they lead to the head in the log.
    pub on_branch: bool,
    pub commits: Vec<Commit>,
    pub subjects: Vec<String>,
    pub proof: Proof,
    /// Its work in other commits.
    pub delivery: Option<Delivery>,
}

fn word(finding: &Finding) -> (Tone, &'static str) {
    match finding {
        Finding::Proven(_) => (Tone::Good, "proven"),
        Finding::Synced(_) => (Tone::Good, "synced"),
        Finding::OtherRun(_) => (Tone::Good, "other run"),
        Finding::Inherited(_) => (Tone::Warning, "inherited"),
        Finding::Fault(_) => (Tone::Bad, "fault"),
    }
}

impl Verified {
    pub fn holds(&self) -> bool {
        self.proof.holds() && self.delivery.iter().all(|it| it.faults().is_empty())
    }

    fn each(&self) -> impl Iterator<Item = ((&Commit, &String), &Finding)> {
        self.commits
            .iter()
            .zip(&self.subjects)
            .zip(&self.proof.findings)
    }

    pub fn page(&self) -> Page {
        let (mut page, mut faults, mut inherited) = (Page::new(), Page::new(), 0);
        let mut rows = Vec::new();
        for ((commit, subject), finding) in self.each() {
            let (tone, word) = word(finding);
            rows.push(vec![
                (Tone::Faint, short(&commit.sha).into()),
                (tone, word.into()),
                (Tone::Plain, subject.clone()),
            ]);
            inherited += usize::from(matches!(finding, Finding::Inherited(_)));
            if let Finding::Fault(fault) = finding {
                faults.block(2, &format!("{}: {fault}", commit.sha));
            }
        }
        for fault in &self.proof.faults {
            faults.block(2, fault);
        }
        if !rows.is_empty() {
            page.table(&rows, usize::MAX).blank();
        }
        let what = match self.on_branch {
            true => self.run.branch.clone(),
            false => format!("The head of run {}", self.run.id),
        };
        let is_proven = |it: &&Finding| matches!(it, Finding::Proven(_));
        let proven = counted(
            self.proof.findings.iter().filter(is_proven).count(),
            "commit",
        );
        match (self.proof.holds(), self.commits.len()) {
            (false, _) => page
                .line(Tone::Bad, format!("{what} is NOT verified:"))
                .append(faults),
            (true, 0) => page.text(format!("Run {} has merged nothing.", self.run.id)),
            (true, _) => page.line(
                Tone::Good,
                format!(
                    "{what} is verified: {proven} checked, approved twice and past every gate."
                ),
            ),
        };
        if inherited > 0 {
            let inherited = counted(inherited, "commit");
            page.block(0, &format!(
                "{inherited} came with a hand-over. The reviews of those tasks are in the other installation's log, and not proven here."
            ));
        }
        let others = self.proof.findings.iter().filter_map(|it| match it {
            Finding::OtherRun(run) => Some(run),
            _ => None,
        });
        for run in BTreeSet::from_iter(others) {
            page.text(format!(
                "Run {run} was merged into it, and is verified too."
            ));
        }
        if let Some(delivery) = &self.delivery {
            page.append(delivery.page());
        }
        page
    }

    pub fn json(&self) -> Value {
        let commits = self.each().map(|((commit, subject), finding)| {
            let (node, fault) = match finding {
                Finding::Proven(node)
                | Finding::Synced(node)
                | Finding::OtherRun(node)
                | Finding::Inherited(node) => (Some(node), None),
                Finding::Fault(fault) => (None, Some(fault)),
            };
            json!({"commit": commit.sha, "subject": subject, "finding": word(finding).1, "node": node, "fault": fault})
        });
        json!({
            "run": self.run.id,
            "branch": self.on_branch.then_some(&self.run.branch),
            "verified": self.holds(),
            "commits": commits.collect::<Value>(),
            "faults": self.proof.faults,
            "delivered": self.delivery.as_ref().map(Delivery::json),
        })
    }
}
