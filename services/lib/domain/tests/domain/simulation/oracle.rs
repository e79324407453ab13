//! The invariants. What counts as checked or approved comes from what the simulated workers really
//! reported, never from what the board made of it.

use std::collections::{BTreeMap, BTreeSet};

use subcrew_proto::{
    self as pb, JobKind, Outcome, ReviewKind, RunState, event::Kind, job, report::Result as Done,
};

use crate::kit::{APPROVE, DONE, review, sha};

#[derive(Default)]
struct Node {
    created: pb::NodeCreated,
    blockers: Vec<String>,
    outcome: Option<Outcome>,
    lifted: bool,
    /// The implementer's last work, if it was sound and called done, and its approvals in order.
    work: Option<pb::Work>,
    approvals: Vec<ReviewKind>,
    /// The migration in that work, and those that a person has let through.
    migration: Option<String>,
    let_through: BTreeSet<String>,
}

#[derive(Default)]
pub struct Oracle {
    agents: usize,
    /// The spend cap, what is left of it, and whether the run is paused.
    cap: f64,
    left: f64,
    paused: bool,
    seen: usize,
    nodes: BTreeMap<String, Node>,
    /// The open jobs: their node, kind and current lease.
    jobs: BTreeMap<u32, (String, JobKind, Option<u32>)>,
    last_job: u32,
    pub asks: BTreeSet<String>,
    abouts: BTreeMap<String, (String, pb::AskKind)>,

    green_trees: BTreeSet<String>,
    merged: BTreeSet<String>,
    head: String,
    head_is_red: bool,
    /// The commits that the final review, and each of its lenses, has approved.
    final_approvals: BTreeSet<(i32, String)>,
    published: String,
    pub ended: bool,
}

impl Oracle {
    pub fn new(agents: usize, cap: f64) -> Self {
        let (head, published) = (sha(1), sha(1));
        Self {
            agents,
            cap,
            left: cap,
            head,
            published,
            ..Self::default()
        }
    }

    pub fn nodes(&self) -> Vec<String> {
        self.nodes.keys().cloned().collect()
    }

    pub fn merges(&self) -> usize {
        self.merged.len()
    }

    /// The jobs that nobody has claimed or, with `all`, every job there ever was.
    pub fn jobs(&self, all: bool) -> impl Iterator<Item = u32> {
        let unclaimed = |id: &u32| matches!(self.jobs.get(id), Some((.., None)));
        let recent = self.last_job.saturating_sub(5);
        (1..=self.last_job).filter(move |id| unclaimed(id) || all && *id >= recent)
    }

    /// A report that the board accepted. Call it before watching its events.
    pub fn reported(&mut self, job: &pb::Job, done: &Done) {
        assert_eq!(
            self.jobs[&job.id].2,
            Some(job.lease),
            "a stale lease reported"
        );
        let node = self.nodes.get_mut(&job.node).unwrap();
        let work = node.work.clone().unwrap_or_default();
        match (job.kind.as_ref().unwrap(), done) {
            (job::Kind::Implement(_), Done::Implement(turn)) => {
                let sound = |work: &pb::Work| {
                    work.descends_from_base
                        && work.markers.is_empty()
                        && work.tree != work.base_tree
                };
                node.work = turn
                    .work
                    .clone()
                    .filter(|work| turn.reply == DONE && sound(work));
                node.approvals.clear();
                let path = &turn.edits[0].path;
                node.migration = path.starts_with("migrations/").then(|| path.clone());
            }
            (job::Kind::Check(of), Done::Check(check))
                if check.passed && of.commit == work.commit =>
            {
                self.green_trees.insert(work.tree);
            }
            (job::Kind::Review(of), Done::Review(report)) if *report == review(APPROVE) => {
                if of.kind() == ReviewKind::Final {
                    self.final_approvals.insert((of.lens, of.commit.clone()));
                } else if of.commit == work.commit {
                    assert!(
                        self.green_trees.contains(&work.tree),
                        "a red commit was reviewed"
                    );
                    node.approvals.push(of.kind());
                }
            }
            (job::Kind::Merge(_), Done::Merge(merge))
                if merge.check.as_ref().is_some_and(|check| check.passed) =>
            {
                let last = merge
                    .followers
                    .last()
                    .map_or(&merge.tree, |last| &last.tree);
                self.green_trees.insert(last.clone());
            }
            _ => {}
        }
    }

    pub fn watch(&mut self, log: &[pb::Entry]) {
        for entry in &log[self.seen..] {
            for event in &entry.events {
                self.event(&event.node, event.kind.as_ref().unwrap());
            }
            assert!(!self.head_is_red, "the head is not green");
            self.check_jobs();
        }
        self.seen = log.len();
    }

    fn event(&mut self, id: &String, kind: &Kind) {
        let node = self.nodes.entry(id.clone()).or_default();
        match kind {
            Kind::NodeCreated(created) => node.created = created.clone(),
            Kind::EdgeAdded(edge) => node.blockers.push(edge.blocker.clone()),
            Kind::EdgeRemoved(edge) => node.blockers.retain(|blocker| *blocker != edge.blocker),
            Kind::JoinStarted(_) => node.created.set_flow(pb::Flow::Join),
            Kind::NodeReopened(_) => node.outcome = None,
            Kind::PlanAccepted(accepted) => self
                .nodes
                .values_mut()
                .for_each(|node| node.lifted |= accepted.seen),
            Kind::NodeClosed(closed) => {
                let code = matches!(node.created.flow(), pb::Flow::Code | pb::Flow::Unspecified);
                let success = closed.outcome() == Outcome::Success;
                assert!(
                    !code || success == self.merged.contains(id),
                    "only a merge is a success"
                );
                node.outcome = Some(closed.outcome());
                self.asks.remove(id);
            }
            Kind::AskOpened(ask) => {
                self.asks.insert(id.clone());
                self.abouts
                    .insert(id.clone(), (ask.about.clone(), ask.kind()));
            }
            Kind::AskSettled(settled) => {
                let (about, kind) = &self.abouts[id];
                let node = self.nodes.get_mut(about).unwrap();
                match (kind, settled.settlement()) {
                    (pb::AskKind::Gate, pb::Settlement::Approve) => {
                        node.lifted = true;
                        node.let_through.extend(node.migration.clone());
                    }
                    (pb::AskKind::Budget, pb::Settlement::Approve) => self.left = self.cap,
                    _ => {}
                }
            }
            Kind::RunPaused(_) => self.paused = true,
            Kind::RunResumed(_) | Kind::RunEnding(_) => self.paused = false,
            Kind::JobRequested(request) => {
                assert!(!self.paused, "a job was requested in a pause");
                let spends = matches!(request.kind(), JobKind::Implement | JobKind::Review);
                assert!(
                    !spends || self.cap == 0.0 || self.left > 0.0,
                    "an agent started over the cap"
                );
                assert_eq!(request.job, self.last_job + 1);
                self.last_job = request.job;
                self.jobs
                    .insert(request.job, (id.clone(), request.kind(), None));
            }
            Kind::JobClaimed(claim) => self.jobs.get_mut(&claim.job).unwrap().2 = Some(claim.lease),
            Kind::JobEnded(ended) => {
                self.left -= ended.usage.and_then(|usage| usage.cost_usd).unwrap_or(0.0);
                assert!(self.jobs.remove(&ended.job).is_some(), "a job ended twice")
            }
            Kind::MergeAccepted(merge) => {
                assert_eq!(node.work.as_ref().unwrap().commit, merge.reviewed);
                assert_eq!(node.approvals, [ReviewKind::Spec, ReviewKind::Quality]);
                self.head_is_red = !self.green_trees.contains(&merge.tree);
                assert!(
                    node.migration
                        .iter()
                        .all(|path| node.let_through.contains(path)),
                    "a gate was passed"
                );
                assert!(self.merged.insert(id.clone()), "a task was merged twice");
                assert_eq!(self.head, merge.previous_head);
                self.head.clone_from(&merge.commit);
            }
            Kind::BranchPublished(branch) => self.published.clone_from(&branch.head),
            Kind::RunStateChanged(changed) => self.state(changed.state()),
            _ => {}
        }
    }

    fn state(&mut self, state: RunState) {
        if state == RunState::Paused {
            return;
        }
        self.ended = !matches!(state, RunState::Running | RunState::Waiting);
        assert!(state == RunState::Running || self.jobs.is_empty());
        assert!(state == RunState::Running || self.asks.is_empty() == self.ended);
        if state == RunState::Succeeded {
            assert_eq!(self.published, self.head);
            let approved = |lens| self.final_approvals.contains(&(lens, self.head.clone()));
            assert!(self.merged.is_empty() || approved(0) || (1..=3).all(approved));
            assert!(self.nodes.keys().all(|id| self.released(id)));
        }
    }

    fn check_jobs(&self) {
        let count = |kinds: &[JobKind]| {
            self.jobs
                .values()
                .filter(|job| kinds.contains(&job.1))
                .count()
        };
        use JobKind::*;
        assert!(
            count(&[Implement, Review, Answer, Research, Synthesize, Summarize]) <= self.agents
        );
        assert!(count(&[Merge]) <= 1);
        let busy: Vec<_> = self.jobs.values().map(|(id, ..)| &self.nodes[id]).collect();
        for (i, node) in busy.iter().enumerate() {
            assert!(
                node.blockers.iter().all(|id| self.released(id)),
                "it ran while blocked"
            );
            // A part may have the risk that a person has accepted for its whole.
            let mut wholes =
                std::iter::successors(Some(*node), |node| self.nodes.get(&node.created.parent));
            assert!(
                node.created.risks.is_empty()
                    || wholes
                        .any(|whole| whole.lifted && whole.created.risks == node.created.risks),
                "a gate was passed"
            );
            let writes =
                |node: &Node| matches!(node.created.flow(), pb::Flow::Code | pb::Flow::Unspecified);
            for other in busy[..i]
                .iter()
                .filter(|other| writes(node) && writes(other))
            {
                let (ours, theirs) = (&node.created.files, &other.created.files);
                let apart = !ours.is_empty()
                    && !theirs.is_empty()
                    && !ours.iter().any(|file| theirs.contains(file));
                assert!(apart, "{ours:?} and {theirs:?} ran side by side");
            }
        }
    }

    fn released(&self, id: &String) -> bool {
        let mut children = self
            .nodes
            .iter()
            .filter(|(_, node)| node.created.parent == *id);
        match self.nodes[id].outcome {
            Some(Outcome::Expanded) => children.all(|(child, _)| self.released(child)),
            outcome => matches!(outcome, Some(Outcome::Success | Outcome::Skipped)),
        }
    }
}
