//! A run's owner tells, amends, revises, takes, submits and syncs at any moment, and workers do the
//! jobs that come of it.

use subcrew_proto::{self as pb, StuckCause, command::Kind};

use crate::{git, plans, tally::Seen::*, world::World};

impl World {
    pub fn steering(&mut self, run: String, node: String) -> Kind {
        let mut asks = self.oracle.asks.values();
        let taken = asks.find(|ask| ask.cause() == StuckCause::Taken);
        let taken = taken
            .map(|ask| ask.about.clone())
            .filter(|_| self.rng.bool());
        let text = format!("text {}", self.rng.u16(..));
        match self.rng.u8(..16) {
            draw if draw == 0 || taken.is_some() => Kind::SubmitWork(pb::SubmitWork {
                node: taken.unwrap_or(node),
                commit: git::commit(self.rng.u64(..), 0),
            }),
            ..5 => Kind::TellNode(pb::TellNode {
                node: if self.one_in(4) { run } else { node },
                text,
                now: self.rng.bool(),
            }),
            5..9 => Kind::TakeNode(pb::TakeNode { node }),
            9..11 => Kind::ReviseRun(pb::ReviseRun {
                run,
                text,
                title: String::new(),
            }),
            11..13 => Kind::SyncRun(pb::SyncRun {
                run,
                ..Default::default()
            }),
            _ => Kind::AmendRun(self.amendment(run)),
        }
    }

    fn amendment(&mut self, run: String) -> pb::AmendRun {
        let config = plans::start(&mut self.rng).config.map(|mut config| {
            if self.rng.bool() {
                config.check += &"!".repeat(self.rng.usize(..3));
            }
            config
        });
        let mut tasks = plans::plan(&mut self.rng);
        if self.one_in(12) {
            tasks[0].blocked_by.push(self.rng.u8(..8).to_string());
        }
        let plan = pb::PlanReport {
            tasks,
            ..Default::default()
        };
        pb::AmendRun {
            run,
            config: config.filter(|_| self.rng.bool()),
            plan: Some(plan).filter(|_| !self.one_in(3)),
            plan_blob: self.rng.u8(..8).to_string(),
            revise: self.rng.bool(),
            dry: self.one_in(8),
            ..Default::default()
        }
    }

    /// A commit that the log knows of is what it was.
    pub fn hand_in(&mut self, node: &str, job: &pb::HandInJob) -> pb::ImplementReport {
        let known = self.oracle.nodes[node].last_work.clone();
        let odd = self.fault(OddWork, 4).then(|| self.rng.bool());
        let work = known
            .filter(|work| work.commit == job.commit)
            .unwrap_or(pb::Work {
                commit: job.commit.clone(),
                tree: git::tree(&job.commit),
                base_tree: git::tree(&job.base),
                descends_from_base: odd != Some(true),
                markers: Vec::from_iter((odd == Some(false)).then(|| "a".into())),
                diff_blob: self.rng.choice(["migrations/1", "x", "x"]).unwrap().into(),
                unsaved: Vec::new(),
            });
        let edit = pb::FileEdit {
            path: work.diff_blob.clone(),
            ..Default::default()
        };
        pb::ImplementReport {
            reply: String::new(),
            work: Some(work),
            edits: vec![edit],
        }
    }

    pub fn sync(&mut self, job: &pb::SyncJob) -> pb::SyncReport {
        let has_moved = job.onto.is_empty() && !self.one_in(6);
        let onto = match has_moved {
            true => git::commit(self.rng.u64(..), 0),
            false => job.base.clone(),
        };
        let is_a_base = job.head == job.base && (!has_moved || !self.one_in(6));
        let commit = match () {
            () if !has_moved => job.head.clone(),
            () if is_a_base => onto.clone(),
            // The same tree each time, as long as the head stays.
            () => git::merge("", &job.head)[..16].to_owned() + &onto[..16] + "00000000",
        };
        let mut report = pb::SyncReport {
            head: job.head.clone(),
            tree: git::tree(&commit),
            onto,
            commit,
            ..Default::default()
        };
        if has_moved && !is_a_base && self.fault(Conflict, 2) {
            report.conflicts.push("a".into());
        } else if !is_a_base
            && !job.passed_trees.contains(&report.tree)
            && !self.fault(UncheckedMerge, 10)
        {
            report.check = Some(self.check(&report.commit));
        }
        report
    }
}
