//! What workers do: claim a job, and report on it.

use subcrew_proto::{self as pb, Settlement, command::Kind as Command, report::Result as Done};

use super::{APPROVE, Crew, DONE, FINAL, LENSES, RUN, adds, check, review, sha};

impl Crew {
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
        let usage = Some(pb::Usage {
            cost_usd: self.cost_usd,
            ..Default::default()
        });
        self.report_whole(
            job,
            pb::Report {
                usage,
                ..done.into()
            },
        )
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

    /// The check fails, and does so again when it is repeated.
    pub fn fails_check(&mut self, name: &str, result: &pb::CheckResult) {
        self.does(name, Done::Check(result.clone()));
        self.does(name, Done::Check(result.clone()));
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

    pub fn publishes(&mut self) -> pb::PublishJob {
        match self.does(RUN, Done::Publish(pb::PublishReport {})).kind {
            Some(pb::job::Kind::Publish(job)) => job,
            other => panic!("not a publish job: {other:?}"),
        }
    }

    pub fn suffers(&mut self, name: &str, kind: pb::SetbackKind) -> pb::Job {
        self.does(name, Done::Setback(pb::Setback::new(kind, "last words")))
    }

    /// Reports with a usage and a transcript of the caller's choice.
    pub fn report_whole(&mut self, job: &pb::Job, report: pb::Report) -> Result<(), pb::Refusal> {
        let (job, lease, report) = (job.id, job.lease, Some(report));
        self.send(Command::ReportJob(pb::ReportJob { job, lease, report }))
            .map(drop)
    }
}
