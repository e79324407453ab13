//! Rows as schedules.

use subcrew_proto::{self as pb, event::Kind};

use super::{Snapshot, events::kind};

impl Snapshot {
    /// The schedule of this name, or with none all of them.
    pub async fn schedules(&mut self, name: Option<&str>) -> sqlx::Result<Vec<pb::ScheduleState>> {
        let sql = "SELECT events.*, next_ms, last_run, passed, fault,
                       COALESCE(runs.started_ms, 0) AS started_ms, COALESCE(runs.state, $3) AS state
                   FROM schedules
                   JOIN events ON events.project = $1 AND events.seq = added_seq
                   LEFT JOIN runs ON runs.project = $1 AND runs.id = last_run
                   WHERE schedules.project = $1 AND ($2 OR name = $4) ORDER BY name";
        let sql = self
            .query(sql, name.is_none())
            .bind(i32::from(pb::RunState::Unspecified))
            .bind(name.unwrap_or_default());
        let rows = self.transaction.all(sql).await?;
        let states = rows.iter().map(|row| {
            Ok(pb::ScheduleState {
                schedule: match kind(row)? {
                    Some(Kind::ScheduleAdded(added)) => added.schedule,
                    _ => None,
                },
                next_ms: row.get("next_ms")?,
                last_run: row.get("last_run")?,
                last_started_ms: row.get("started_ms")?,
                last_state: row.get("state")?,
                passed: row.get("passed")?,
                fault: row.get("fault")?,
            })
        });
        states.collect()
    }
}
