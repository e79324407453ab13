//! Rows as the owners of stored environments.

use std::collections::HashSet;

use subcrew_host::Owner;
use subcrew_proto::event::Kind;

use super::{ENDED, Snapshot, events::kind};
use crate::database::Sql;

impl Snapshot {
    /// Those of all projects that need one: unfinished runs, those that the forge service attends, schedules,
    /// and errands under way.
    pub async fn environments(&mut self) -> sqlx::Result<HashSet<Owner>> {
        let mut owners = HashSet::new();
        let runs = Sql::new("SELECT id FROM runs WHERE state NOT IN ($1, $2, $3)");
        let runs = ENDED.into_iter().fold(runs, Sql::bind);
        for row in self.transaction.all(runs).await? {
            owners.insert(Owner::run(&row.get::<String>("id")?));
        }
        let attended = Sql::new("SELECT run FROM forge_runs WHERE attended <> 0");
        for row in self.transaction.all(attended).await? {
            owners.insert(Owner::forge(&row.get::<String>("run")?));
        }
        let schedules = Sql::new("SELECT project, name FROM schedules");
        for row in self.transaction.all(schedules).await? {
            let (project, name): (String, String) = (row.get("project")?, row.get("name")?);
            owners.insert(Owner::schedule(&project, &name));
        }
        let errands = "SELECT events.* FROM jobs
                       JOIN runs ON runs.project = jobs.project AND runs.id = jobs.node
                       JOIN events ON events.project = runs.project AND events.seq = errand_seq";
        for row in self.transaction.all(Sql::new(errands)).await? {
            if let Some(Kind::JobRequested(job)) = kind(&row)? {
                owners.insert(Owner::errand(&job.environment));
            }
        }
        Ok(owners)
    }
}
