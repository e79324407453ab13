//! A board with verbs, so that a scenario reads as what happens.
//!
//! Nodes are named by their keys, or else their titles. `RUN` is the root, `FINAL` the final review, `FIX` its newest fix.

mod values;
mod workers;

use std::collections::BTreeMap;

use subcrew_domain::{Batch, Board, proof::Commit};
use subcrew_proto::{
    self as pb, Settlement, Word, command::Kind as Command, event::Kind, report::Result as Done,
};

pub use values::*;

pub const RUN: &str = "run";
pub const FINAL: &str = "final";
pub const FIX: &str = "fix";
pub const SYNTHESIS: &str = "Synthesis of the research";
pub const LENSES: [&str; 3] = [
    "Final review: spec",
    "Final review: over-engineering",
    "Final review: security",
];
pub const ROOT: &str = "sc-00000001";
pub const APPROVE: &str = "Read a.py:1.\nVERDICT: APPROVE";
pub const REJECT: &str = "- HIGH a.py:1 wrong\nVERDICT: REJECT";
pub const DONE: &str = "Did it.\nSTATUS: DONE";

pub fn one_task() -> Crew {
    Crew::running(&[task("1", &[], &[])])
}

#[derive(Default)]
pub struct Crew {
    pub board: Board,
    pub log: Vec<pb::Entry>,
    pub now_ms: i64,
    /// Of every command that is sent.
    pub scope: String,
    pub by_agent: bool,
    /// Of every implementer's turn, beside one harmless file.
    pub edits: Vec<pb::FileEdit>,
    /// Of every job.
    pub cost_usd: Option<f64>,
    counter: u64,
    ids: BTreeMap<String, String>,
}

impl Crew {
    /// A run whose plan is read and accepted unseen.
    pub fn running(tasks: &[pb::plan_report::Task]) -> Self {
        Self::started(start_run(), tasks)
    }

    /// If its plan is accepted unseen, its base has passed the check.
    pub fn started(start: pb::StartRun, tasks: &[pb::plan_report::Task]) -> Self {
        let accepted = start.accept_plan;
        let mut crew = Self::planned(start, tasks);
        if accepted
            && crew
                .job(RUN)
                .is_some_and(|job| job.kind() == pb::JobKind::Check)
        {
            crew.does(RUN, Done::Check(check(true)));
        }
        crew
    }

    /// A run whose plan has just been read.
    pub fn planned(start: pb::StartRun, tasks: &[pb::plan_report::Task]) -> Self {
        let mut crew = Self::default();
        crew.send(Command::StartRun(start)).unwrap();
        let plan = pb::PlanReport {
            tasks: tasks.to_vec(),
            ..Default::default()
        };
        crew.does(RUN, Done::Plan(plan));
        crew
    }

    /// One task, "1", that has passed its check.
    pub fn at_spec_review() -> Self {
        let mut crew = Self::running(&[task("1", &[], &[])]);
        crew.implements("1");
        crew
    }

    pub fn fresh(&mut self) -> u64 {
        self.counter += 1;
        self.counter + 100
    }

    pub fn command(&mut self, kind: Command) -> pb::Command {
        let seed = self.fresh();
        pb::Command {
            project: "p".into(),
            id: seed.to_string(),
            actor: "test".into(),
            time_ms: self.now_ms,
            seed: seed << 32,
            scope: self.scope.clone(),
            by_agent: self.by_agent,
            kind: Some(kind),
            ..Default::default()
        }
    }

    pub fn send(&mut self, kind: Command) -> Result<pb::Accepted, pb::Refusal> {
        let command = self.command(kind);
        self.deliver(&command)
    }

    /// What a scheduler does with a command.
    pub fn deliver(&mut self, command: &pb::Command) -> Result<pb::Accepted, pb::Refusal> {
        if let Some(answer) = self.board.answer(command) {
            return answer;
        }
        let mut batch = Batch::new(&self.board);
        if let Some(answer) = batch.add(command, "") {
            return answer;
        }
        self.append(batch.into_entry().unwrap());
        self.board.answer(command).unwrap()
    }

    pub fn append(&mut self, entry: pb::Entry) {
        for event in &entry.events {
            let Some(Kind::NodeCreated(created)) = &event.kind else {
                continue;
            };
            let name = match (created.key.as_str(), created.flow()) {
                ("", pb::Flow::Root) => RUN,
                ("", pb::Flow::FinalReview) if created.lens == 0 => FINAL,
                ("", pb::Flow::Code) => FIX,
                ("", _) => &created.title,
                (key, _) => key,
            };
            self.ids.insert(name.into(), event.node.clone());
        }
        let position = self.log.len() as u64 + 1;
        self.board.absorb(position, &entry).unwrap();
        self.log.push(entry);
    }

    pub fn id(&self, name: &str) -> String {
        self.ids[name].clone()
    }

    pub fn events(&self) -> impl DoubleEndedIterator<Item = (&String, &Kind)> {
        let events = self.log.iter().flat_map(|entry| &entry.events);
        events.map(|event| (&event.node, event.kind.as_ref().unwrap()))
    }

    /// What `pick` finds in the node's newest event that it finds anything in.
    pub fn last<'a, T>(&'a self, name: &str, pick: impl Fn(&'a Kind) -> Option<T>) -> Option<T> {
        let own = self
            .events()
            .rev()
            .filter(|(node, _)| **node == self.id(name));
        own.map(|(_, kind)| kind).find_map(pick)
    }

    /// "implement 0": the stage and the round.
    pub fn stage(&self, name: &str) -> String {
        let stage = self.last(name, |kind| match kind {
            Kind::StageEntered(at) => Some(format!("{} {}", at.stage().word(), at.round)),
            _ => None,
        });
        stage.unwrap_or("pending 0".into())
    }

    pub fn state(&self) -> String {
        let state = self.last(RUN, |kind| match kind {
            Kind::RunStateChanged(changed) => Some(changed.state().word()),
            _ => None,
        });
        state.unwrap()
    }

    pub fn job(&self, name: &str) -> Option<&pb::JobRequested> {
        self.last(name, |kind| match kind {
            Kind::JobRequested(request) => Some(Some(request)),
            Kind::JobEnded(_) => Some(None),
            _ => None,
        })?
    }

    /// The open asks, by id.
    pub fn asks(&self) -> BTreeMap<String, pb::AskOpened> {
        let mut asks = BTreeMap::new();
        for (node, kind) in self.events() {
            match kind {
                Kind::AskOpened(ask) => drop(asks.insert(node.clone(), ask.clone())),
                Kind::NodeClosed(_) => drop(asks.remove(node)),
                _ => {}
            }
        }
        asks
    }

    pub fn ask(&self, name: &str) -> (String, pb::AskOpened) {
        let mut asks = self.asks().into_iter();
        asks.find(|(_, ask)| ask.about == self.id(name)).unwrap()
    }

    pub fn settle(&mut self, name: &str, how: Settlement, text: &str) -> Result<(), pb::Refusal> {
        let settle = pb::SettleAsk {
            ask: self.ask(name).0,
            settlement: how.into(),
            text: text.into(),
            unseen: false,
        };
        self.send(Command::SettleAsk(settle)).map(drop)
    }

    pub fn tells(&mut self, name: &str) -> Result<pb::Accepted, pb::Refusal> {
        self.send(Command::TellNode(pb::TellNode {
            node: self.id(name),
            text: "Use tabs.".into(),
            now: false,
        }))
    }

    pub fn takes(&mut self, name: &str) -> Result<pb::Accepted, pb::Refusal> {
        let node = self.id(name);
        self.send(Command::TakeNode(pb::TakeNode { node }))
    }

    pub fn skip(&mut self, name: &str) -> Result<(), pb::Refusal> {
        let node = self.id(name);
        self.send(Command::SkipNode(pb::SkipNode { node }))
            .map(drop)
    }

    pub fn retry(&mut self, name: &str) -> Result<(), pb::Refusal> {
        let node = self.id(name);
        self.send(Command::RetryNode(pb::RetryNode { node }))
            .map(drop)
    }

    pub fn tick(&mut self, ms: i64, dead_hosts: &[&str]) {
        self.now_ms += ms;
        let dead_hosts = dead_hosts.iter().map(|&host| host.into()).collect();
        self.send(Command::Tick(pb::Tick {
            dead_hosts,
            held_leases: Vec::new(),
        }))
        .unwrap();
    }

    /// The branch as git would show it, if it holds the logged merges and nothing else.
    pub fn branch(&self) -> Vec<Commit> {
        let merges = self.events().filter_map(|(_, kind)| match kind {
            Kind::MergeAccepted(merge) => Some(Commit {
                sha: merge.commit.clone(),
                tree: merge.tree.clone(),
                parents: vec![merge.previous_head.clone(), merge.reviewed.clone()],
            }),
            _ => None,
        });
        merges.collect()
    }

    /// Why the node gets no job, as last said.
    pub fn hold(&self, name: &str) -> Option<&str> {
        self.last(name, |kind| match kind {
            Kind::NodeHeldUp(held) => Some(Some(&*held.reason)),
            Kind::JobRequested(_) => Some(None),
            _ => None,
        })?
    }
}
