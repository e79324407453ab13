//! A board under the real rules, and a projection that follows its log.

use sqlx::{Connection, Executor, PgConnection, SqliteConnection};
use subcrew_bus::Logged;
use subcrew_projection::{Projection, Snapshot};
use subcrew_proto as pb;
pub use subcrew_proto::{command::Kind as Command, report::Result as Done};
use tempfile::TempDir;

use super::{database_url, is_on_postgres};
pub use crate::kit::*;

pub const PROJECT: &str = "p";

/// Starts one more run on the board, of a plan of its own, and gives it these tasks.
pub fn start(crew: &mut Crew, run: &str, tasks: &[pb::plan_report::Task]) {
    let start = pb::StartRun {
        run: run.into(),
        plan_blob: run.into(),
        ..start_run()
    };
    crew.send(Command::StartRun(start)).unwrap();
    let plan = pb::PlanReport {
        tasks: tasks.into(),
        ..Default::default()
    };
    crew.does(RUN, Done::Plan(plan));
    crew.does(RUN, Done::Check(check(true)));
}

/// Two tasks, "1" and "2", that can run side by side.
pub fn two() -> [pb::plan_report::Task; 2] {
    [task("1", &["a"], &[]), task("2", &["b"], &[])]
}

pub struct Story {
    pub crew: Crew,
    pub projection: Projection,
    /// The entries of all projects that the projection was given.
    pub log: Vec<Logged>,
    pub url: String,
    /// How many of the crew's entries are in `log`.
    applied: usize,
    _folder: TempDir,
}

impl Story {
    pub async fn of(crew: Crew) -> Self {
        let folder = TempDir::new().unwrap();
        let url = database_url(&folder);
        let projection = Projection::open(&url).await.unwrap();
        let mut story = Self {
            crew,
            projection,
            log: Vec::new(),
            url,
            applied: 0,
            _folder: folder,
        };
        story.catch_up().await;
        story
    }

    /// The crew's entries that the projection has not had yet.
    pub fn pending(&self) -> Vec<Logged> {
        let entries = self.crew.log[self.applied..].iter().cloned();
        let numbered = (self.log.len() as u64 + 1..).zip(entries);
        numbered
            .map(|(position, entry)| Logged { position, entry })
            .collect()
    }

    pub async fn catch_up(&mut self) {
        for logged in self.pending() {
            self.apply(logged.entry).await;
        }
        self.applied = self.crew.log.len();
    }

    /// Adds another project, with a run of one task.
    pub async fn add_project(&mut self, project: &str) {
        self.catch_up().await;
        for entry in one_task().log {
            self.apply(pb::Entry {
                project: project.into(),
                ..entry
            })
            .await;
        }
    }

    async fn apply(&mut self, entry: pb::Entry) {
        let position = self.log.len() as u64 + 1;
        let batch = [Logged { position, entry }];
        self.projection.apply(&batch).await.unwrap();
        self.log.extend(batch);
    }

    /// Changes the database behind the projection's back.
    pub async fn meddle(&self, sql: &'static str) {
        if is_on_postgres() {
            let mut database = PgConnection::connect(&self.url).await.unwrap();
            database.execute(sql).await.unwrap();
        } else {
            let mut database = SqliteConnection::connect(&self.url).await.unwrap();
            database.execute(sql).await.unwrap();
        }
    }

    /// The rows as they are, without catching up.
    pub async fn stored(&self) -> Snapshot {
        self.projection.snapshot(PROJECT).await.unwrap()
    }

    pub async fn now(&mut self) -> Snapshot {
        self.catch_up().await;
        self.stored().await
    }

    /// The latest run.
    pub async fn run(&mut self) -> pb::Run {
        self.now().await.run(&self.crew.id(RUN)).await.unwrap()
    }

    pub async fn node(&mut self, name: &str) -> pb::Node {
        self.now().await.node(&self.crew.id(name)).await.unwrap()
    }
}
