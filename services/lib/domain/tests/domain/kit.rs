//! A board with verbs, so that a scenario reads as what happens.
//!
//! Nodes are named by their keys, or else their titles. `RUN` is the root, `FINAL` the final review, `FIX` its newest fix.

use std::collections::BTreeMap;

use subcrew_domain::{Batch, Board, proof::Commit};
use subcrew_proto::{
    self as pb, Settlement, Word, command::Kind as Command, event::Kind, report::Result as Done,
};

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

pub fn sha(n: u64) -> String {
    format!("{n:040x}")
}

pub fn task(key: &str, files: &[&str], after: &[&str]) -> pb::plan_report::Task {
    pb::plan_report::Task {
        key: key.into(),
        title: format!("Title {key}"),
        text: format!("Text {key}"),
        files: files.iter().map(|&file| file.into()).collect(),
        blocked_by: after.iter().map(|&key| key.into()).collect(),
        ..Default::default()
    }
}

pub fn start_run() -> pb::StartRun {
    let limits = pb::Limits {
        agents: 4,
        fix_rounds: 3,
        merge_rounds: 2,
        crash_retries: 2,
        backoff_ms: 1000,
        turn_timeout_ms: 1,
        ..Default::default()
    };
    pb::StartRun {
        run: ROOT.into(),
        remote: "remote".into(),
        base: sha(1),
        config: Some(pb::Config {
            check: "test".into(),
            limits: Some(limits),
            ..Default::default()
        }),
        plan_blob: "plan".into(),
        title: "plan.md".into(),
        accept_plan: true,
        ..Default::default()
    }
}

/// A change that adds a line to a new file.
pub fn adds(path: &str) -> pb::FileEdit {
    pb::FileEdit {
        old_path: String::new(),
        ..changes(path, &[], &["a new line"])
    }
}

pub fn changes(path: &str, removed: &[&str], added: &[&str]) -> pb::FileEdit {
    let lines = |lines: &[&str]| lines.iter().map(|&line| line.into()).collect();
    let hunk = pb::file_edit::Hunk {
        old_line: 7,
        new_line: 7,
        removed: lines(removed),
        added: lines(added),
    };
    pb::FileEdit {
        path: path.into(),
        old_path: path.into(),
        hunks: vec![hunk],
        ..Default::default()
    }
}

/// A run with other limits than the usual.
pub fn limited(change: impl FnOnce(&mut pb::Limits)) -> pb::StartRun {
    let mut start = start_run();
    change(start.config.as_mut().unwrap().limits.as_mut().unwrap());
    start
}

pub fn check(passed: bool) -> pb::CheckResult {
    pb::CheckResult {
        passed,
        ..Default::default()
    }
}

/// A review whose one citation exists and is in the change.
pub fn review(reply: &str) -> pb::ReviewReport {
    let citation = pb::Citation {
        exists: true,
        in_change: true,
        ..Default::default()
    };
    pb::ReviewReport {
        reply: reply.into(),
        citations: vec![citation],
        tree_changed: false,
    }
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

    pub fn started(start: pb::StartRun, tasks: &[pb::plan_report::Task]) -> Self {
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
        self.send(Command::Tick(pb::Tick { dead_hosts })).unwrap();
    }

    pub fn claim_as(
        &mut self,
        name: &str,
        host: &str,
        message: u64,
        delivery: u64,
    ) -> Result<pb::Job, pb::Refusal> {
        let claim = pb::ClaimJob {
            job: self.job(name).expect("the node has no job").job,
            host: host.into(),
            message,
            delivery,
        };
        Ok(self.send(Command::ClaimJob(claim))?.job.unwrap())
    }

    pub fn claim(&mut self, name: &str) -> pb::Job {
        self.claim_as(name, "a", 1, 1).unwrap()
    }

    pub fn report(&mut self, job: &pb::Job, done: Done) -> Result<(), pb::Refusal> {
        let report = pb::ReportJob {
            job: job.id,
            lease: job.lease,
            report: Some(pb::Report {
                usage: Some(pb::Usage {
                    cost_usd: self.cost_usd,
                    ..Default::default()
                }),
                ..done.into()
            }),
        };
        self.send(Command::ReportJob(report)).map(drop)
    }

    /// Claims the node's job and reports on it.
    pub fn does(&mut self, name: &str, done: Done) -> pb::Job {
        let job = self.claim(name);
        self.report(&job, done).unwrap();
        job
    }

    /// A new commit with a new tree.
    pub fn work(&mut self) -> pb::Work {
        pb::Work {
            commit: sha(self.fresh()),
            tree: sha(self.fresh()),
            base_tree: sha(2),
            descends_from_base: true,
            ..Default::default()
        }
    }

    pub fn replies_with(&mut self, name: &str, reply: &str, work: &pb::Work) -> pb::ImplementJob {
        let report = pb::ImplementReport {
            reply: reply.into(),
            work: Some(work.clone()),
            edits: [&self.edits[..], &[adds("notes.txt")]].concat(),
        };
        match self.does(name, Done::Implement(report)).kind {
            Some(pb::job::Kind::Implement(job)) => job,
            other => panic!("not an implement job: {other:?}"),
        }
    }

    pub fn replies(&mut self, name: &str, reply: &str) -> pb::ImplementJob {
        let work = self.work();
        self.replies_with(name, reply, &work)
    }

    /// New work that passes its check.
    pub fn implements(&mut self, name: &str) -> pb::Work {
        let work = self.work();
        self.replies_with(name, DONE, &work);
        self.does(name, Done::Check(check(true)));
        work
    }

    pub fn reviews(&mut self, name: &str, reply: &str) -> pb::ReviewJob {
        match self.does(name, Done::Review(review(reply))).kind {
            Some(pb::job::Kind::Review(job)) => job,
            other => panic!("not a review job: {other:?}"),
        }
    }

    pub fn earns_approval(&mut self, name: &str) {
        self.implements(name);
        self.reviews(name, APPROVE);
        self.reviews(name, APPROVE);
    }

    pub fn follow(&mut self, merge: &pb::MergeJob) -> Vec<pb::merge_report::Follower> {
        let built = |follower: &pb::merge_job::Follower| pb::merge_report::Follower {
            node: follower.node.clone(),
            reviewed: follower.commit.clone(),
            commit: sha(self.fresh()),
            tree: sha(self.fresh()),
        };
        merge.followers.iter().map(built).collect()
    }

    /// A green merge on the head that the job names, unless `change` makes it something else.
    pub fn merges_with(
        &mut self,
        name: &str,
        change: impl FnOnce(&mut pb::MergeReport),
    ) -> pb::MergeReport {
        let job = self.claim(name);
        let Some(pb::job::Kind::Merge(merge)) = &job.kind else {
            panic!("not a merge job: {job:?}");
        };
        let mut report = pb::MergeReport {
            head: merge.head.clone(),
            commit: sha(self.fresh()),
            tree: sha(self.fresh()),
            check: Some(check(true)),
            conflicts: Vec::new(),
            followers: self.follow(merge),
        };
        change(&mut report);
        self.report(&job, Done::Merge(report.clone())).unwrap();
        report
    }

    /// Takes a task all the way, and returns the new head.
    pub fn completes(&mut self, name: &str) -> String {
        self.earns_approval(name);
        self.merges_with(name, |_| {}).commit
    }

    /// The reply of the planner or another consulted agent, with the tasks that it was read as.
    pub fn advises(
        &mut self,
        name: &str,
        reply: &str,
        tasks: &[pb::plan_report::Task],
    ) -> pb::ConsultJob {
        let report = pb::ConsultReport {
            reply: reply.into(),
            plan: Some(pb::PlanReport {
                tasks: tasks.to_vec(),
                ..Default::default()
            }),
            citations: Vec::new(),
        };
        match self.does(name, Done::Consult(report)).kind {
            Some(pb::job::Kind::Consult(job)) => job,
            other => panic!("not a consultation: {other:?}"),
        }
    }

    pub fn asks_a_person(&mut self, name: &str, question: &str) {
        self.replies(name, &format!("{question}\nSTATUS: NEEDS_CONTEXT"));
        self.advises(name, "STATUS: ASK_HUMAN", &[]);
    }

    pub fn fails(&mut self, name: &str) {
        self.replies(name, "STATUS: BLOCKED");
        self.settle(name, Settlement::Deny, "").unwrap();
    }

    /// The final review approves, through its lenses if it has them.
    pub fn passes_final_review(&mut self) {
        match self.job(FINAL) {
            Some(_) => drop(self.reviews(FINAL, APPROVE)),
            None => LENSES
                .iter()
                .for_each(|lens| drop(self.reviews(lens, APPROVE))),
        }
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

    pub fn publishes(&mut self) -> pb::PublishJob {
        match self.does(RUN, Done::Publish(pb::PublishReport {})).kind {
            Some(pb::job::Kind::Publish(job)) => job,
            other => panic!("not a publish job: {other:?}"),
        }
    }

    pub fn suffers(&mut self, name: &str, kind: pb::SetbackKind) -> pb::Job {
        self.does(name, Done::Setback(pb::Setback::new(kind, "last words")))
    }
}
