//! Proof, from a run's events and git's own account of a branch, that each commit passed every stage.
//!
//! It reads the events afresh and shares no state with the board, so it also checks the rules.

use std::collections::{BTreeMap, BTreeSet};

use subcrew_proto::{self as pb, AskKind, ReviewKind, RunState, Settlement, Verdict, event::Kind};

const UNCHECKED: &str = "it has not passed the check as merged";
const NOT_AS_LOGGED: &str = "its tree or its parents are not those in the log";

/// A commit of a branch's first-parent history.
pub struct Commit {
    pub sha: String,
    pub tree: String,
    pub parents: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    /// The node's merge: checked, approved twice, and past its gates.
    Proven(String),
    /// The sync's merge of the run's new base, checked. No agent wrote any of it.
    Synced(String),
    /// The node's merge at another installation. This log shows only the check of the head that was
    /// handed over, and the final review.
    Inherited(String),
    /// Part of this other run's verified work, which was merged into the branch after its end.
    OtherRun(String),
    Fault(String),
}

pub struct Proof {
    /// One for each commit.
    pub findings: Vec<Finding>,
    /// What is wrong with the branch as a whole.
    pub faults: Vec<String>,
}

impl Proof {
    pub fn holds(&self) -> bool {
        let is_fault = |finding: &Finding| matches!(finding, Finding::Fault(_));
        self.faults.is_empty() && !self.findings.iter().any(is_fault)
    }
}

/// What has happened to the commit that a node last submitted.
#[derive(Clone, Default)]
struct Way {
    work: pb::Work,
    checked: bool,
    approvals: Vec<ReviewKind>,
    gate_open: bool,
}

#[derive(Default)]
struct Ledger<'a> {
    has_check: bool,
    head: String,
    succeeded: bool,
    green_trees: BTreeSet<String>,
    ways: BTreeMap<&'a str, Way>,
    /// By node: the classes that the plan shows, its parent, and the classes that a person has lifted.
    shown: BTreeMap<&'a str, Vec<String>>,
    parents: BTreeMap<&'a str, &'a str>,
    lifted: BTreeMap<&'a str, Vec<String>>,
    allowed: Vec<String>,
    gates: BTreeMap<&'a str, &'a pb::AskOpened>,
    merges: BTreeMap<&'a str, (&'a str, &'a pb::MergeAccepted, Option<&'static str>)>,
    inherited: BTreeMap<&'a str, &'a str>,
    /// By commit: the sync's node, and whether the merge had passed the check.
    syncs: BTreeMap<&'a str, (&'a str, &'a pb::BaseSynced, bool)>,
    final_approval: Option<(&'a str, bool)>,
    /// The nodes that were closed as needing no change, without all that this takes.
    unconfirmed: Vec<&'a str>,
}

/// The commits that the run has stood on: its first base, and each that it was synced with.
pub fn bases<'a>(events: impl IntoIterator<Item = &'a pb::Event>) -> Vec<&'a str> {
    let mut bases = Vec::new();
    for event in events {
        match &event.kind {
            Some(Kind::RunStarted(started)) => bases = vec![&*started.base],
            Some(Kind::RunLocated(located)) => bases = vec![&*located.base],
            Some(Kind::BaseSynced(synced)) => bases.push(&synced.base),
            Some(Kind::MergeAccepted(merge)) if !merge.base.is_empty() => bases.push(&merge.base),
            _ => {}
        }
    }
    bases
}

/// `commits` are those that none of the run's [`bases`] holds, oldest first.
pub fn prove<'a>(events: impl IntoIterator<Item = &'a pb::Event>, commits: &[Commit]) -> Proof {
    prove_shared(events, commits, &BTreeMap::new())
}

/// The same for a branch that other runs were merged into. `others` has the run of each such commit.
pub fn prove_shared<'a>(
    events: impl IntoIterator<Item = &'a pb::Event>,
    commits: &[Commit],
    others: &BTreeMap<String, String>,
) -> Proof {
    let mut ledger = Ledger::default();
    for event in events {
        if let Some(kind) = &event.kind {
            ledger.note(&event.node, kind);
        }
    }
    let mut faults = Vec::new();
    let last_own = commits.iter().rfind(|it| !others.contains_key(&it.sha));
    if let Some(tip) = last_own.filter(|tip| tip.sha != ledger.head) {
        faults.push(format!(
            "the branch is at {}, but the run's head is {}",
            tip.sha, ledger.head
        ));
    }
    if last_own.is_none() && !ledger.merges.is_empty() {
        faults.push(format!("the branch lacks the run's head, {}", ledger.head));
    }
    for node in &ledger.unconfirmed {
        faults.push(format!(
            "{node} was closed as needing no change, which its check and its review do not show"
        ));
    }
    if ledger.succeeded
        && !commits.is_empty()
        && ledger.final_approval != Some((&ledger.head, false))
    {
        faults.push("the run's head has not passed the final review".into());
    }
    let judge = |commit: &Commit| match others.get(&commit.sha) {
        Some(run) => Finding::OtherRun(run.clone()),
        None => ledger.judge(commit),
    };
    Proof {
        findings: commits.iter().map(judge).collect(),
        faults,
    }
}

impl<'a> Ledger<'a> {
    fn judge(&self, commit: &Commit) -> Finding {
        if let Some(&(node, sync, is_checked)) = self.syncs.get(&*commit.sha) {
            let parents = [&*sync.previous_head, &*sync.base];
            return match commit.tree == sync.tree && commit.parents == parents {
                true if is_checked => Finding::Synced(node.into()),
                true => Finding::Fault(UNCHECKED.into()),
                false => Finding::Fault(NOT_AS_LOGGED.into()),
            };
        }
        let Some(&(node, merge, fault)) = self.merges.get(&*commit.sha) else {
            return match self.inherited.get(&*commit.sha) {
                Some(&node) if commit.parents.len() == 2 => Finding::Inherited(node.into()),
                _ => Finding::Fault("the log has no such merge: it was added by hand".into()),
            };
        };
        let as_logged = commit.tree == merge.tree
            && commit.parents == [&*merge.previous_head, merge.second_parent()];
        let is_checked = |last: &str| {
            self.merges.get(last).is_some_and(|(_, last, fault)| {
                last.checked_with.is_empty() && *fault != Some(UNCHECKED)
            })
        };
        let unchecked = !merge.checked_with.is_empty() && !is_checked(&merge.checked_with);
        match fault.or(unchecked.then_some(UNCHECKED)) {
            Some(fault) => Finding::Fault(fault.into()),
            None if as_logged => Finding::Proven(node.into()),
            None => Finding::Fault(NOT_AS_LOGGED.into()),
        }
    }

    fn note(&mut self, node: &'a str, event: &'a Kind) {
        let way = self.ways.entry(node).or_default();
        let is_green =
            |check: &Option<pb::CheckResult>| check.as_ref().is_some_and(|check| check.passed);
        match event {
            Kind::RunStarted(started) => {
                self.has_check = started.config.as_ref().is_some_and(|c| !c.check.is_empty());
                self.head.clone_from(&started.base);
            }
            Kind::RunLocated(located) => {
                self.head.clone_from(&located.head);
                self.green_trees
                    .extend(is_green(&located.check).then(|| located.tree.clone()));
            }
            Kind::ConfigChanged(changed) => {
                self.has_check = changed.config.as_ref().is_some_and(|c| !c.check.is_empty());
                self.green_trees.retain(|_| !changed.new_check);
            }
            Kind::TaskAmended(amended) => {
                self.shown.insert(node, amended.risks.clone());
            }
            Kind::BaseSynced(synced) => {
                self.green_trees
                    .extend(is_green(&synced.check).then(|| synced.tree.clone()));
                if synced.commit != synced.previous_head {
                    let is_checked = !self.has_check || self.green_trees.contains(&synced.tree);
                    self.syncs
                        .insert(&synced.commit, (node, synced, is_checked));
                }
                if self.final_approval == Some((&synced.previous_head, false)) {
                    self.final_approval = Some((&synced.commit, false));
                }
                self.head.clone_from(&synced.commit);
            }
            // The same commit may be submitted again, and then starts its way anew.
            Kind::WorkSubmitted(_) => {
                *way = Way {
                    work: way.work.clone(),
                    ..Way::default()
                };
            }
            Kind::RunStateChanged(changed) => {
                self.succeeded = changed.state() == RunState::Succeeded
            }
            Kind::NodeCreated(created) => {
                self.shown.insert(node, created.risks.clone());
                self.parents.insert(node, &created.parent);
                self.inherited
                    .extend(created.progress.iter().map(|done| (&*done.merge, node)));
            }
            Kind::NodeAdopted(adopted) => {
                self.shown.insert(node, adopted.risks.clone());
            }
            Kind::PlanAccepted(accepted) if accepted.seen => self.lifted.clone_from(&self.shown),
            Kind::RisksAllowed(allowed) => self.allowed.extend_from_slice(&allowed.classes),
            Kind::AskOpened(ask) if ask.kind() == AskKind::Gate => {
                self.gates.insert(node, ask);
            }
            Kind::AskSettled(settled) if settled.settlement() == Settlement::Approve => {
                if let Some(gate) = self.gates.get(node) {
                    self.lifted
                        .entry(&gate.about)
                        .or_default()
                        .extend_from_slice(&gate.risks);
                }
            }
            Kind::ImplementerReplied(replied) => {
                let work = replied.work.clone().unwrap_or_default();
                *way = Way {
                    work,
                    ..Way::default()
                };
            }
            Kind::CheckFinished(check) if check.commit == way.work.commit => {
                way.checked = !self.has_check || is_green(&check.result);
                self.green_trees
                    .extend(way.checked.then(|| way.work.tree.clone()));
            }
            Kind::ReviewFinished(review) if review.verdict() == Verdict::Approve => {
                let gate_open = !review.gate.is_empty();
                if review.kind() == ReviewKind::Final && review.lens() == pb::Lens::Unspecified {
                    self.final_approval = Some((&review.commit, gate_open));
                } else if review.commit == way.work.commit && way.checked {
                    way.approvals.push(review.kind());
                    way.gate_open |= gate_open;
                }
            }
            Kind::GateLifted(lifted) if lifted.commit == way.work.commit => way.gate_open = false,
            Kind::GateLifted(lifted) if self.final_approval == Some((&lifted.commit, true)) => {
                self.final_approval = Some((&lifted.commit, false));
            }
            Kind::NoChangeConfirmed(confirmed) => {
                let is_empty =
                    way.work.commit == confirmed.commit && way.work.tree == way.work.base_tree;
                if !is_empty || way.approvals != [ReviewKind::Spec] || way.gate_open {
                    self.unconfirmed.push(node);
                }
            }
            Kind::MergeAccepted(merge) => {
                self.green_trees
                    .extend(is_green(&merge.check).then(|| merge.tree.clone()));
                let fault = self.fault_of(node, merge);
                self.merges.insert(&merge.commit, (node, merge, fault));
                self.head.clone_from(&merge.commit);
            }
            _ => {}
        }
    }

    fn fault_of(&self, node: &'a str, merge: &pb::MergeAccepted) -> Option<&'static str> {
        let way = &self.ways[node];
        let lineage = || std::iter::successors(Some(node), |node| self.parents.get(node).copied());
        let is_lifted = |class: &String| {
            let mut lifted = lineage().filter_map(|node| self.lifted.get(node)).flatten();
            self.allowed.contains(class) || lifted.any(|lifted| lifted == class)
        };
        let mut shown = self.shown.get(node).into_iter().flatten();
        Some(match () {
            () if way.work.commit != merge.reviewed || !way.checked => {
                "the commit that it merges has not passed the check"
            }
            () if way.approvals != [ReviewKind::Spec, ReviewKind::Quality] => {
                "the commit that it merges lacks an approval"
            }
            () if way.gate_open || !shown.all(is_lifted) => "a gate was not lifted",
            () if merge.checked_with.is_empty()
                && self.has_check
                && !self.green_trees.contains(&merge.tree) =>
            {
                UNCHECKED
            }
            () => return None,
        })
    }
}
