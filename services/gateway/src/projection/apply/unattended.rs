//! What gates, holds, errands and schedules do to the rows.

use subcrew_proto::{self as pb, Activity};

use super::{Place, Statement};

impl Place<'_> {
    /// A statement in which $1 is the project and $2 is `name`.
    fn named(&self, sql: &'static str, name: &str) -> Statement {
        sqlx::query(sql).bind(&self.entry.project).bind(name)
    }

    pub(super) fn end_hold(&self, node: &str) -> Statement {
        let sql = "UPDATE nodes SET activity = 0, detail = ''
                   WHERE project = $1 AND id = $2 AND activity = $3";
        self.named(sql, node).bind(i32::from(Activity::HeldUp))
    }

    pub(super) fn gate(&self, risks: &[pb::Risk]) -> Statement {
        let risks = risks
            .iter()
            .map(|risk| serde_json::json!([risk.class, risk.path, risk.why, risk.lines]));
        self.node("UPDATE nodes SET gate = $3 WHERE project = $1 AND id = $2")
            .bind(serde_json::Value::from_iter(risks).to_string())
    }

    pub(super) fn risks_allowed(&self, allowed: &pb::RisksAllowed) -> Vec<Statement> {
        let sql = "INSERT INTO allowed_risks (project, run, class) VALUES ($1, $2, $3)
                   ON CONFLICT DO NOTHING";
        allowed
            .classes
            .iter()
            .map(|class| self.run(sql).bind(class))
            .collect()
    }

    pub(super) fn run_located(&self, located: &pb::RunLocated) -> Statement {
        self.run("UPDATE runs SET base = $3, head = $4 WHERE project = $1 AND id = $2")
            .bind(&located.base)
            .bind(&located.head)
    }

    pub(super) fn errand_requested(&self, requested: &pb::JobRequested) -> Statement {
        self.run("UPDATE runs SET errand_job = $3, errand_seq = $4 WHERE project = $1 AND id = $2")
            .bind(i64::from(requested.job))
            .bind(self.seq)
    }

    pub(super) fn run_finished(&self, finished: &pb::RunFinished) -> Statement {
        self.run("UPDATE runs SET disposal = $3, target = $4 WHERE project = $1 AND id = $2")
            .bind(finished.disposal)
            .bind(&finished.target)
    }

    pub(super) fn schedule_added(&self, added: &pb::ScheduleAdded) -> Statement {
        let name = added
            .schedule
            .as_ref()
            .map_or("", |schedule| &schedule.name);
        let sql =
            "INSERT INTO schedules (project, name, added_seq, next_ms) VALUES ($1, $2, $3, $4)
                   ON CONFLICT DO NOTHING";
        self.named(sql, name).bind(self.seq).bind(added.next_ms)
    }

    pub(super) fn schedule_removed(&self, removed: &pb::ScheduleRemoved) -> Statement {
        self.named(
            "DELETE FROM schedules WHERE project = $1 AND name = $2",
            &removed.name,
        )
    }

    pub(super) fn schedule_fired(&self, fired: &pb::ScheduleFired) -> Statement {
        let sql = "UPDATE schedules SET next_ms = $3,
                       last_run = CASE WHEN $4 = '' THEN last_run ELSE $4 END,
                       passed = CASE WHEN $4 = '' THEN passed + 1 ELSE 0 END
                   WHERE project = $1 AND name = $2";
        self.named(sql, &fired.name)
            .bind(fired.next_ms)
            .bind(&fired.run)
    }
}
