//! What events do to runs, their asks, and schedules.

use subcrew_proto::{self as pb, Disposal, Errand, event::Kind};

use super::{Batch, Place, json};
use crate::database::Sql;

/// A statement that sets columns of the event's run to $3, $4 and so on.
macro_rules! set {
    ($place:expr, $columns:literal, $($value:expr),+) => {{
        let sql = concat!("UPDATE runs SET ", $columns, " WHERE project = $1 AND id = $2");
        $place.about(&$place.event.run, sql)$(.bind($value))+
    }};
}

impl Place<'_> {
    pub(super) fn change_runs(&self, kind: &Kind, batch: &mut Batch) {
        let run = &self.event.run;
        let sql = match kind {
            Kind::RunStarted(started) => {
                batch.edit(run, |root| root.run.clone_from(run));
                self.run_started(started)
            }
            Kind::PlanRead(plan) => {
                if !plan.title.is_empty() {
                    batch.edit(run, |root| root.title.clone_from(&plan.title));
                }
                let (warnings, blob) = (json(&plan.warnings), &plan.source_blob);
                set!(self, "warnings = $3, plan_blob = $4", warnings, blob)
            }
            Kind::RunLocated(at) => set!(self, "base = $3, head = $4", &at.base, &at.head),
            Kind::MergeAccepted(merge) if merge.base.is_empty() => {
                set!(self, "head = $3", &merge.commit)
            }
            Kind::MergeAccepted(it) => set!(self, "base = $3, head = $4", &it.base, &it.commit),
            Kind::BaseSynced(it) => set!(self, "base = $3, head = $4", &it.base, &it.commit),
            Kind::RunAmended(amended) => {
                if !amended.plan_blob.is_empty() {
                    batch.edit(run, |root| root.title.clone_from(&amended.title));
                    batch.execute(set!(self, "plan_blob = $3", &amended.plan_blob));
                }
                set!(self, "amended_seq = $3", self.seq)
            }
            Kind::BranchPublished(published) => set!(self, "branch = $3", &published.branch),
            Kind::ReportDelivered(delivered) => set!(self, "report = $3", &delivered.report),
            Kind::RunEnding(ending) => set!(self, "reason = $3", &ending.reason),
            Kind::RunReopened(_) => {
                let none = i32::from(Disposal::Unspecified);
                set!(self, "reason = '', target = '', disposal = $3", none)
            }
            Kind::RunStateChanged(to) => {
                let (state, now) = (to.state, self.entry.time_ms);
                set!(
                    self,
                    "state = $3, waits_on = $4, since_ms = $5",
                    state,
                    &to.reason,
                    now
                )
            }
            Kind::RunFinished(how) => {
                set!(
                    self,
                    "disposal = $3, target = $4",
                    how.disposal,
                    &how.target
                )
            }
            Kind::JobRequested(job)
                if job.errand() != Errand::Unspecified && job.first_job == 0 =>
            {
                set!(self, "errand_job = $3, errand_seq = $4", job.job, self.seq)
            }
            Kind::RisksAllowed(allowed) => {
                let sql = "INSERT INTO allowed_risks (project, run, class) VALUES ($1, $2, $3)
                           ON CONFLICT DO NOTHING";
                for class in &allowed.classes {
                    batch.execute(self.about(run, sql).bind(class));
                }
                return;
            }
            Kind::RunWarned(warned) => {
                let sql = "INSERT INTO run_warnings (project, run, seq, warning)
                           VALUES ($1, $2, $3, $4)";
                self.about(run, sql).bind(self.seq).bind(&warned.warning)
            }
            Kind::AskOpened(ask) => self.ask_opened(ask),
            Kind::NodeClosed(_) => {
                let sql = "UPDATE asks SET closed_by = $3 WHERE project = $1 AND id = $2";
                let sql = self.about(&self.event.node, sql);
                sql.bind(self.act.command_id)
            }
            Kind::ScheduleAdded(added) => self.schedule_added(added),
            Kind::ScheduleFired(fired) => self.schedule_fired(fired),
            Kind::ScheduleRemoved(removed) => {
                let sql = "DELETE FROM schedules WHERE project = $1 AND name = $2";
                self.about(&removed.name, sql)
            }
            _ => return,
        };
        batch.execute(sql);
    }

    fn run_started(&self, started: &pb::RunStarted) -> Sql {
        let sql = "INSERT INTO runs
                       (project, id, created_seq, started_ms, base, head, goal, schedule, remote,
                        only_reviews)
                   VALUES ($1, $2, $3, $4, $5, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING";
        self.about(&self.event.run, sql)
            .bind(self.seq)
            .bind(self.entry.time_ms)
            .bind(&started.base)
            .bind(&started.goal)
            .bind(&started.schedule)
            .bind(&started.remote)
            .bind(started.review.is_some())
    }

    /// An ask that was made by hand is opened again if it is retried.
    fn ask_opened(&self, ask: &pb::AskOpened) -> Sql {
        let sql = "INSERT INTO asks (project, id, run, created_seq, about, kind, question, risks)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                   ON CONFLICT (project, id) DO UPDATE
                   SET created_seq = $4, about = $5, question = $7, closed_by = NULL";
        self.about(&self.event.node, sql)
            .bind(&self.event.run)
            .bind(self.seq)
            .bind(&ask.about)
            .bind(ask.kind)
            .bind(&ask.question)
            .bind(json(&ask.risks))
    }

    fn schedule_added(&self, added: &pb::ScheduleAdded) -> Sql {
        let name = added.schedule.as_ref().map_or("", |it| &it.name);
        let sql = "INSERT INTO schedules (project, name, added_seq, next_ms)
                   VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        self.about(name, sql).bind(self.seq).bind(added.next_ms)
    }

    fn schedule_fired(&self, fired: &pb::ScheduleFired) -> Sql {
        let sql = "UPDATE schedules SET next_ms = $3,
                       last_run = CASE WHEN $4 = '' THEN last_run ELSE $4 END,
                       passed = CASE WHEN $4 = '' THEN passed + $5 ELSE 0 END
                   WHERE project = $1 AND name = $2";
        let sql = self.about(&fired.name, sql);
        let passes = i32::from(!fired.looks_for_issues);
        sql.bind(fired.next_ms).bind(&fired.run).bind(passes)
    }
}
