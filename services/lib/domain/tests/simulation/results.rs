//! What workers report, soundly or not.
//!
//! Each writes what it really did into texts that the rules pass on to the log unread: its lease, the
//! tree that it checked, the commit that it reviewed, the file that it changed. The oracle goes by those.

use subcrew_proto::{
    self as pb, JobKind, SetbackKind, job::Kind, merge_report::Follower, report::Result as Done,
};

use crate::{git, network::Sender, plans, tally::Seen::*, world::World};

pub const DONE: &str = "Did it.\nSTATUS: DONE";
pub const NO_CHANGE: &str = "It is met.\nSTATUS: NO_CHANGE";
/// The fingerprint of a failure that the base has too.
pub const OF_THE_BASE: [u32; 1] = [7];
pub const FLAGGED: &str = "public-api";

/// The one reply that approves.
pub fn approval(kind: pb::ReviewKind, commit: &str) -> String {
    format!("{kind:?} of {commit}: read a.py:1.\nVERDICT: APPROVE")
}

/// The risk that any reply may begin with, and the rest of it.
pub fn split_risk(reply: &str) -> (Option<&str>, &str) {
    match reply.split_once('\n') {
        Some((risk, rest)) if risk.starts_with("RISK: ") => (Some(risk), rest),
        _ => (None, reply),
    }
}

fn check(commit: &str, passed: bool) -> pb::CheckResult {
    pb::CheckResult {
        passed,
        output_blob: git::tree(commit),
        ..Default::default()
    }
}

fn of_tasks(tasks: Vec<pb::plan_report::Task>) -> pb::PlanReport {
    pb::PlanReport {
        tasks,
        ..Default::default()
    }
}

impl World {
    pub fn report(&mut self, job: &pb::Job) -> pb::Report {
        let kind = job.kind.as_ref().unwrap();
        let costs = matches!(
            kind,
            Kind::Implement(_) | Kind::Review(_) | Kind::Consult(_)
        );
        let usage = pb::Usage {
            cost_usd: costs.then(|| f64::from(self.rng.u32(..10_000)) / 10_000.0),
            ..Default::default()
        };
        // An older worker sends its usage with its report alone.
        let usage_recorded = costs && !self.one_in(4);
        if usage_recorded {
            self.record_usage(job, usage);
        }
        let is_stopped = job.allowance_usd.is_some() && usage.cost_usd >= job.allowance_usd;
        pb::Report {
            agent: String::new(),
            usage: Some(usage),
            usage_recorded,
            transcript_blob: job.lease.to_string(),
            notices: Vec::new(),
            result: Some(match is_stopped && self.rng.bool() {
                true => Done::Setback(pb::Setback::new(SetbackKind::SpendCap, "")),
                false => self.result(&job.node, kind),
            }),
        }
    }

    /// It may arrive after the report, and after the run's end.
    fn record_usage(&mut self, job: &pb::Job, usage: pb::Usage) {
        let record = pb::RecordUsage {
            node: job.node.clone(),
            used: Some(pb::UsageRecorded {
                lease: job.lease,
                usage: Some(usage),
                ..Default::default()
            }),
        };
        self.send(Sender::Host, pb::command::Kind::RecordUsage(record));
    }

    fn result(&mut self, node: &str, job: &Kind) -> Done {
        if self.fault(Setback, 12) {
            use SetbackKind::*;
            let kinds = [
                Crash,
                Crash,
                RateLimit,
                SetbackKind::Outage,
                NeedsPerson,
                Interrupted,
                Throttled,
            ];
            let mut setback = pb::Setback::new(self.rng.choice(kinds).unwrap(), "");
            if setback.kind() != Crash && self.rng.bool() {
                setback.resets_at_ms = self.now + self.rng.i64(0..2000);
            }
            let is_the_providers = matches!(setback.kind(), RateLimit | SetbackKind::Outage);
            setback.has_fallback = is_the_providers && self.one_in(3);
            return Done::Setback(setback);
        }
        if self.fault(SenselessReport, 60) {
            let odd = [
                Done::Locate(Default::default()),
                Done::Implement(Default::default()),
                Done::Merge(Default::default()),
                Done::Plan(Default::default()),
            ];
            return self.rng.choice(odd).unwrap();
        }
        match job {
            Kind::Implement(job) => Done::Implement(self.turn(job)),
            Kind::ReadPlan(job) => Done::Plan(of_tasks(match job.source_blob.is_empty() {
                true => plans::parts(&mut self.rng, &job.parent_files),
                false => plans::plan(&mut self.rng),
            })),
            Kind::Consult(job) => Done::Consult(self.advice(job.kind())),
            Kind::Check(job) => Done::Check(self.check(&job.commit)),
            Kind::Review(job) => Done::Review(self.review(job)),
            Kind::Merge(job) => Done::Merge(self.merge(job)),
            Kind::Publish(_) => Done::Publish(pb::PublishReport {}),
            Kind::Locate(_) => Done::Locate(pb::LocateReport {
                commit: git::base(),
                ..Default::default()
            }),
            Kind::HandOut(job) => Done::HandOut(pb::HandOutReport {
                commit: job.start.clone(),
            }),
            Kind::HandIn(job) => Done::HandIn(self.hand_in(node, job)),
            Kind::Sync(job) => Done::Sync(self.sync(job)),
            Kind::HandOver(_) => Done::HandOver(pb::HandOverReport {
                commit: git::commit(self.rng.u64(..), 0),
            }),
        }
    }

    /// Some trees fail for as long as the faults last, most of them as the base does if that is one.
    /// Any tree may fail by chance.
    pub fn check(&mut self, commit: &str) -> pb::CheckResult {
        let tree = git::tree(commit);
        if !self.failures.contains_key(&tree) {
            let base = self.failures.get(&git::tree(&git::base()));
            let inherits = base.is_some_and(Option::is_some) && !self.one_in(3);
            let failure = match () {
                () if inherits || commit == git::base() && self.fault(RedBase, 3) => {
                    Some(OF_THE_BASE[0])
                }
                () => self.fault(BrokenTree, 7).then_some(1),
            };
            self.failures.insert(tree.clone(), failure);
        }
        let lasting = self.failures[&tree].filter(|_| !self.calm);
        let failure = lasting.or_else(|| self.fault(RedCheck, 7).then_some(2));
        pb::CheckResult {
            fingerprint: Vec::from_iter(failure),
            duration_ms: 5000,
            in_setup: failure == Some(2) && self.one_in(4),
            ..check(commit, failure.is_none())
        }
    }

    fn advice(&mut self, kind: JobKind) -> pb::ConsultReport {
        let (reply, tasks) = match kind {
            _ if self.fault(OddReply, 6) => ("no idea", Vec::new()),
            JobKind::Plan if self.fault(OddReply, 3) => {
                let replies = ["These.\nSTATUS: RESEARCH", "Why?\nSTATUS: NEEDS_CONTEXT"];
                let reply = self.rng.choice(replies).unwrap();
                (reply, plans::parts(&mut self.rng, &[]))
            }
            JobKind::Plan => {
                let mut tasks = plans::plan(&mut self.rng);
                tasks.iter_mut().for_each(|task| task.finished = false);
                ("These.\nSTATUS: PLANNED", tasks)
            }
            JobKind::Answer if self.rng.bool() => ("Yes.\nSTATUS: ANSWERED", Vec::new()),
            JobKind::Answer => ("STATUS: ASK_HUMAN", Vec::new()),
            _ => ("See https://example.com.\nSTATUS: DONE", Vec::new()),
        };
        let risk = if reply.ends_with("ANSWERED") {
            self.risk(3)
        } else {
            String::new()
        };
        pb::ConsultReport {
            reply: risk + reply,
            plan: Some(of_tasks(tasks)),
            citations: Vec::new(),
        }
    }

    fn turn(&mut self, job: &pb::ImplementJob) -> pb::ImplementReport {
        let base = &job.turn.as_ref().unwrap().base;
        let (tree, salt) = (self.rng.u64(..), self.rng.u64(..));
        let odd = self.fault(OddWork, 6).then(|| self.rng.u8(..5));
        let no_change = self.fault(NoChangeClaimed, 8);
        let is_red = job.fix.as_ref().is_some_and(|fix| !fix.checks.is_empty());
        let commit = match odd {
            None if is_red && !self.calm && self.one_in(3) => job.start.clone(),
            None if no_change && !self.one_in(5) => base.clone(),
            Some(0) => base.clone(),
            Some(1) => job.start.clone(),
            // A tree that may have passed or failed before, for another task too.
            Some(2) => git::commit(2, salt),
            _ => git::commit(tree, salt),
        };
        let odds = match self.has_many_migrations {
            true => 2,
            false if job.fix.is_some() => 6,
            false => 12,
        };
        let path = match self.rng.u8(..odds) {
            0 => "migrations/1",
            1 => "migrations/2",
            2 => "b",
            _ => "x",
        };
        let odd_replies = [
            "",
            "STATUS: BLOCKED",
            "?\nSTATUS: NEEDS_CONTEXT",
            "STATUS: EXPAND",
            "VERDICT: APPROVE",
        ];
        let reply = match self.fault(OddReply, 6) {
            true => self.rng.choice(odd_replies).unwrap(),
            false if no_change => NO_CHANGE,
            false => DONE,
        };
        pb::ImplementReport {
            reply: self.risk(60) + reply,
            work: Some(pb::Work {
                tree: git::tree(&commit),
                commit,
                base_tree: git::tree(base),
                descends_from_base: odd != Some(3),
                markers: (odd == Some(4)).then(|| "a".into()).into_iter().collect(),
                diff_blob: path.into(),
                unsaved: Vec::new(),
            }),
            edits: vec![pb::FileEdit {
                path: path.into(),
                ..Default::default()
            }],
        }
    }

    /// Now and then a line that raises a risk, in words that no other has.
    fn risk(&mut self, odds: u32) -> String {
        match self.one_in(odds) {
            true => format!("RISK: {FLAGGED} f{}() is gone\n", self.rng.u64(..)),
            false => String::new(),
        }
    }

    fn review(&mut self, job: &pb::ReviewJob) -> pb::ReviewReport {
        let approves = approval(job.kind(), &job.commit);
        let odd = self.fault(OddReview, 5).then(|| self.rng.u8(..12));
        let reply = match odd {
            Some(0) => DONE.into(),
            Some(1) => "VERDICT: ESCALATE".into(),
            Some(2) => format!("- HIGH a.py:1 wrong\n{approves}"),
            Some(3) => format!("VERDICT: REJECT\n{approves}"),
            Some(4) => format!("{approves}\nor perhaps not"),
            Some(5) => format!("I changed the worktree.\n{approves}"),
            Some(9..) => "- HIGH a.py:1 wrong\nVERDICT: REJECT".into(),
            _ => approves,
        };
        let is_of_merged_work = matches!(job.kind(), pb::ReviewKind::Final | pb::ReviewKind::Join);
        pb::ReviewReport {
            diff_blob: String::new(),
            reply: self.risk(if is_of_merged_work || odd.is_some() {
                6
            } else {
                30
            }) + &reply,
            tree_changed: odd == Some(5),
            citations: vec![pb::Citation {
                exists: odd != Some(6),
                in_change: odd != Some(7),
                unread: odd == Some(8),
                ..Default::default()
            }],
        }
    }

    fn merge(&mut self, job: &pb::MergeJob) -> pb::MergeReport {
        let mut report = pb::MergeReport {
            head: match self.fault(SenselessReport, 20) {
                true => git::base(),
                false => job.head.clone(),
            },
            ..Default::default()
        };
        if self.fault(Conflict, 8) || self.has_many_migrations && self.one_in(4) {
            report.conflicts.push("a".into());
            return report;
        }
        let mut last = git::merge(&report.head, &job.commit);
        (report.commit, report.tree) = (last.clone(), git::tree(&last));
        for follower in &job.followers {
            if !self.fault(Conflict, 8) {
                last = git::merge(&last, &follower.commit);
                report.followers.push(Follower {
                    node: follower.node.clone(),
                    reviewed: follower.commit.clone(),
                    commit: last.clone(),
                    tree: git::tree(&last),
                });
            }
        }
        if !job.passed_trees.contains(&git::tree(&last)) && !self.fault(UncheckedMerge, 10) {
            report.check = Some(check(&last, !self.fault(RedMerge, 3)));
        }
        report
    }
}
