//! What the simulated workers report, honestly or not.

use subcrew_proto::{self as pb, SetbackKind, job::Kind, report::Result as Done};

use super::{Simulation, random_tasks};
use crate::kit::*;

impl Simulation {
    pub(super) fn result(&mut self, job: &pb::Job) -> Done {
        if self.wild(10) {
            use SetbackKind::*;
            let kind = self
                .rng
                .choice([Crash, RateLimit, NeedsPerson, Interrupted, Throttled]);
            return Done::Setback(pb::Setback::new(kind.unwrap(), ""));
        }
        // The result of some other kind of job.
        if self.wild(30) {
            return self
                .rng
                .choice([Done::Check(check(true)), Done::Review(review(APPROVE))])
                .unwrap();
        }
        match job.kind.as_ref().unwrap() {
            Kind::Implement(_) => Done::Implement(self.turn()),
            Kind::ReadPlan(_) => Done::Plan(pb::PlanReport {
                tasks: self.parts(),
                ..Default::default()
            }),
            Kind::Consult(job) => Done::Consult(self.advice(job.kind())),
            Kind::Check(_) => Done::Check(check(!self.wild(5))),
            Kind::Review(_) => Done::Review(self.review()),
            Kind::Merge(merge) => Done::Merge(pb::MergeReport {
                head: if self.wild(10) {
                    sha(1)
                } else {
                    merge.head.clone()
                },
                conflicts: self.wild(6).then(|| "a".into()).into_iter().collect(),
                commit: sha(self.crew.fresh()),
                tree: sha(self.crew.fresh()),
                check: (!self.wild(10)).then(|| check(!self.wild(4))),
                followers: self
                    .crew
                    .follow(merge)
                    .into_iter()
                    .filter(|_| !self.wild(6))
                    .collect(),
            }),
            _ => Done::Publish(pb::PublishReport {}),
        }
    }

    fn parts(&mut self) -> Vec<pb::plan_report::Task> {
        let mut parts = random_tasks(&mut self.rng);
        parts.truncate(2);
        for part in &mut parts {
            (part.files, part.blocked_by) = (Vec::new(), Vec::new());
        }
        parts
    }

    fn advice(&mut self, kind: pb::JobKind) -> pb::ConsultReport {
        let reply = match kind {
            _ if self.wild(4) => "no idea",
            pb::JobKind::Answer => self
                .rng
                .choice(["Yes.\nSTATUS: ANSWERED", "STATUS: ASK_HUMAN"])
                .unwrap(),
            _ => "See https://example.com.\nSTATUS: DONE",
        };
        pb::ConsultReport {
            reply: reply.into(),
            ..Default::default()
        }
    }

    fn turn(&mut self) -> pb::ImplementReport {
        let mut work = self.crew.work();
        // A few trees come again and again: the base's, and ones that passed or failed before.
        if self.wild(4) {
            work.tree = sha(self.rng.u64(2..5));
        }
        work.descends_from_base = !self.wild(15);
        work.markers.extend(self.wild(15).then(|| "a".to_owned()));
        let odd = [
            "",
            "STATUS: BLOCKED",
            "?\nSTATUS: NEEDS_CONTEXT",
            "STATUS: EXPAND",
            APPROVE,
        ];
        let reply = if self.wild(5) {
            self.rng.choice(odd).unwrap()
        } else {
            DONE
        };
        pb::ImplementReport {
            reply: reply.into(),
            work: Some(work),
            edits: vec![adds(
                self.rng
                    .choice(["x", "x", "x", "x", "migrations/1", "migrations/2"])
                    .unwrap(),
            )],
        }
    }

    fn review(&mut self) -> pb::ReviewReport {
        let odd = [
            REJECT,
            DONE,
            "VERDICT: ESCALATE",
            "- HIGH a.py:1 wrong\nVERDICT: APPROVE",
            "VERDICT: REJECT\nVERDICT: APPROVE",
            "VERDICT: APPROVE\nor perhaps not",
        ];
        let mut report = review(if self.wild(5) {
            self.rng.choice(odd).unwrap()
        } else {
            APPROVE
        });
        report.tree_changed = self.wild(20);
        let cited = &mut report.citations[0];
        (cited.exists, cited.in_change, cited.unread) =
            (!self.wild(20), !self.wild(20), self.wild(20));
        report
    }
}
