//! The invariants, read from the log alone and with none of `domain`'s code. Where the log has both
//! what the rules concluded and what a worker wrote, only the worker's words count.
//!
//! This file keeps the graph. Each module holds one family of invariants, whose name leads its messages.

mod checks;
mod commands;
mod gates;
mod jobs;
mod limits;
mod merges;
mod risks;
mod runs;
mod steering;
mod writers;

use std::collections::{BTreeMap, BTreeSet};

use subcrew_proto::{self as pb, Flow, JobKind, Outcome, RunState, event::Kind};

use crate::{
    network::PERSON,
    tally::{Seen::*, Tally},
};

#[derive(Default)]
pub struct Oracle {
    pub tally: Tally,
    pub runs: BTreeMap<String, Run>,
    pub nodes: BTreeMap<String, Node>,
    /// Those that are open.
    pub asks: BTreeMap<String, pb::AskOpened>,
    pub jobs: BTreeMap<u32, jobs::Job>,
    commands: BTreeMap<String, commands::Receipt>,
    refused: std::collections::BTreeSet<String>,
    last_job: u32,
    last_lease: u32,
    conversations: BTreeSet<String>,
    last_time_ms: i64,
    /// The schedule's last due time and run.
    fired: (i64, String),
}

#[derive(Default)]
pub struct Run {
    pub state: RunState,
    pub nodes: Vec<String>,
    started: pb::RunStarted,
    limits: pb::Limits,
    has_check: bool,
    accepted: bool,
    paused: bool,
    ending: Option<pb::RunEnding>,
    spent_usd: f64,
    cap_usd: f64,
    base: String,
    head: String,
    /// It had passed the check that the run had before.
    head_before_new_check: String,
    published: String,
    green_trees: BTreeSet<String>,
    /// The base's check has failed, and not by chance.
    has_red_base: bool,
    /// Each lens that has approved a commit. 0 is all of them.
    final_approvals: BTreeSet<(i32, String)>,
    allowed: BTreeSet<String>,
}

#[derive(Default)]
pub struct Node {
    run: String,
    spec: pb::NodeCreated,
    children: Vec<String>,
    blockers: Vec<String>,
    outcome: Option<Outcome>,
    merged: bool,
    needs_no_change: bool,
    /// The classes that were shown to a person before it started, and let through.
    lifted: BTreeSet<String>,
    /// The same for the migrations in its work.
    let_through: BTreeSet<String>,
    /// The lines in which agents raised a risk on it, until a person approves an ask that quotes them.
    raised: BTreeSet<String>,
    /// As its implementer or a person last reported it, sound or not.
    pub last_work: Option<pb::Work>,
    attempt: Attempt,
}

/// What a retry sets back.
#[derive(Default)]
struct Attempt {
    started: bool,
    base: String,
    /// It has waited for a person since its last job.
    parked: bool,
    /// The implementer's last work, if it is sound and was called done, and its approvals in order.
    work: Option<pb::Work>,
    approvals: Vec<pb::ReviewKind>,
    by_hand: steering::ByHand,
    fixes_a_merge: bool,
    checks: checks::Checks,
    /// The tree that the check last sent back.
    red_tree: String,
    /// A person has been told that its implementer changes nothing.
    may_change_nothing: bool,
    /// Of fixes, and of fixes after a merge.
    rounds: [u32; 2],
    /// Its last fix has begun, and no implementer has claimed that yet.
    needs_fresh_agent: bool,
    /// Its last job fell back or was stopped at the cap; or met an outage.
    need_not_wait: bool,
    is_waiting_out: bool,
    crashes: u32,
    due_ms: i64,
}

/// An event, with all that the log says of it.
struct Deed<'a> {
    id: &'a str,
    run: &'a str,
    kind: &'a Kind,
    actor: &'a str,
    time_ms: i64,
}

impl Deed<'_> {
    fn is_a_persons(&self) -> bool {
        self.actor == PERSON
    }
}

impl Node {
    pub fn is_held_up(&self) -> bool {
        match self.outcome {
            Some(outcome) => matches!(outcome, Outcome::Failure | Outcome::NeedsWork),
            None => self.attempt.parked,
        }
    }

    fn is_task(&self) -> bool {
        self.spec.flow() == Flow::Code
    }

    fn is_under_way(&self) -> bool {
        self.is_task() && self.attempt.started && self.outcome.is_none()
    }
}

impl Oracle {
    pub fn read(&mut self, position: u64, entry: &pb::Entry) {
        self.tally.count(Entry);
        let went_back = entry.time_ms < self.last_time_ms;
        self.tally.count_if(LogTimeWentBack, went_back);
        self.last_time_ms = entry.time_ms;
        for (i, act) in entry.acts().enumerate() {
            self.tally.count_if(JoinedCommand, i > 0);
            self.note_command(position, &act);
            for event in act.events {
                let deed = Deed {
                    id: &event.node,
                    run: &event.run,
                    kind: event.kind.as_ref().unwrap(),
                    actor: act.actor,
                    time_ms: entry.time_ms,
                };
                self.watch_steering(&deed);
                self.watch_graph(&deed);
                self.watch_runs(&deed);
                self.watch_jobs(&deed);
                self.watch_checks(&deed);
                self.watch_merges(&deed);
                self.watch_gates(&deed);
                self.watch_risks(&deed);
                self.watch_writers(&deed);
                self.watch_limits(&deed);
            }
            // These may be untrue between two events of one command.
            self.check_heads();
            self.check_open_jobs();
            self.check_states();
        }
    }

    fn node(&mut self, id: &str) -> &mut Node {
        self.nodes.get_mut(id).unwrap()
    }

    fn run(&mut self, id: &str) -> &mut Run {
        self.runs.get_mut(id).unwrap()
    }

    fn watch_graph(&mut self, deed: &Deed) {
        let id = deed.id;
        match deed.kind {
            Kind::NodeCreated(spec) => {
                self.tally.count_if(Lens, spec.lens != 0);
                let run = self.runs.entry(deed.run.into()).or_default();
                run.nodes.push(id.into());
                if let Some(parent) = self.nodes.get_mut(&spec.parent) {
                    parent.children.push(id.into());
                }
                let node = Node {
                    run: deed.run.into(),
                    spec: spec.clone(),
                    ..Default::default()
                };
                self.nodes.insert(id.into(), node);
            }
            Kind::NodeAdopted(adopted) => {
                self.tally.count(AdoptedByHand);
                let spec = &mut self.node(id).spec;
                spec.flow = adopted.flow;
                (spec.files, spec.risks) = (adopted.files.clone(), adopted.risks.clone());
            }
            Kind::EdgeAdded(edge) => self.node(id).blockers.push(edge.blocker.clone()),
            Kind::EdgeRemoved(edge) => self.node(id).blockers.retain(|one| *one != edge.blocker),
            Kind::FixNeeded(needed) if !needed.base.is_empty() => {
                self.node(id).attempt.base.clone_from(&needed.base)
            }
            Kind::NodeStarted(started) => {
                let node = self.node(id);
                node.attempt.base.clone_from(&started.base);
                node.attempt.started = true;
                // The task of a sync brings its merge, whatever it changes.
                node.attempt.may_change_nothing =
                    node.spec.sync.iter().any(|it| !it.merge.is_empty());
            }
            Kind::JoinStarted(_) => self.node(id).spec.set_flow(Flow::Join),
            Kind::JobRequested(job) => {
                self.node(id).attempt.parked &= job.kind() == JobKind::HandOut
            }
            Kind::AskOpened(ask) => {
                self.node(&ask.about).attempt.parked = true;
                self.asks.insert(id.into(), ask.clone());
            }
            Kind::NodeClosed(closed) => {
                let expanded = closed.outcome() == Outcome::Expanded;
                self.tally.count_if(Expanded, expanded);
                let skipped = closed.reason == "a person skipped it";
                self.tally.count_if(Skipped, skipped);
                self.node(id).outcome = Some(closed.outcome());
                self.asks.remove(id);
            }
            Kind::NodeReopened(_) => {
                self.tally.count(Retried);
                let node = self.node(id);
                (node.outcome, node.attempt) = (None, Attempt::default());
            }
            _ => {}
        }
    }

    /// What depends on it may go on.
    fn is_done(&self, id: &str) -> bool {
        let node = &self.nodes[id];
        match node.outcome {
            Some(Outcome::Expanded) => node.children.iter().all(|child| self.is_done(child)),
            outcome => matches!(outcome, Some(Outcome::Success | Outcome::Skipped)),
        }
    }
}
