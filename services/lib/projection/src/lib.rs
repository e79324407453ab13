//! The log as SQL rows. They can be deleted at any time, and are then built again.
//!
//! Any number of gateways may share them: each follows the log, and whichever comes first stores an
//! entry. It holds no rule, and never writes to the log.

/// A struct whose listed fields are the row's columns of the same names. Other fields follow a `;`.
macro_rules! from_row {
    ($row:ident => $($type:ident)::+ { $($column:ident),+ $(; $($other:tt)*)? }) => {
        $($type)::+ { $($column: $row.get(stringify!($column))?,)+ $($($other)*)? }
    };
}

mod apply;
mod database;
mod environments;
mod error;
mod events;
mod forge;
mod forum;
mod issues;
mod lists;
mod page;
mod rebuild;
mod resolve;
mod runs;
mod schedules;
mod tokens;
mod usage;

use std::{collections::HashMap, sync::Arc, time::Duration};

use subcrew_bus::Logged;
use subcrew_proto::{Flow, RunState};
use tokio::sync::{Notify, watch};

pub use apply::rows::Turn;
pub use database::is_outage;
use database::{Database, Row, Sql, Transaction, Value, tables};
pub use error::{Error, Result, check_length};
pub use page::Page;
pub use resolve::Found;
pub use tokens::{Issued, token_id};

/// The project whose log holds the tokens. No call can name it.
pub const ACCESS: &str = "_access";
/// The most entries in one transaction.
pub const BATCH: usize = 1024;
/// The states of a run that has ended, as they are stored.
const ENDED: [i32; 3] = [
    RunState::Succeeded as i32,
    RunState::Failed as i32,
    RunState::Cancelled as i32,
];
/// How long a read waits for a projection that does not advance.
const STALL: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Projection {
    database: Database,
    progress: watch::Sender<Progress>,
    lost: Arc<Notify>,
}

#[derive(Default)]
struct Progress {
    position: u64,
    /// Each project's last position, of the entries applied since the start.
    projects: HashMap<String, u64>,
    /// Why the last entries could not be applied.
    fault: Option<String>,
}

/// One project's rows as of one entry. It holds a connection, so nothing waits while it has one.
pub struct Snapshot {
    transaction: Transaction,
    project: String,
}

/// Tells when a project has had more entries.
pub struct Changes {
    progress: watch::Receiver<Progress>,
    project: String,
    seen: u64,
}

impl Projection {
    pub async fn open(url: &str) -> anyhow::Result<Self> {
        let projection = Self {
            database: Database::open(url).await?,
            progress: watch::Sender::default(),
            lost: Arc::default(),
        };
        projection.restart().await?;
        Ok(projection)
    }

    /// Waits for a database that is not up yet. Any other fault is left for [`Self::open`] to report.
    pub async fn await_database(url: &str) {
        if let Ok(database) = Database::open(url).await {
            database.close().await;
        }
    }

    /// Goes on from the last entry that the database has, and returns the id of its command.
    pub async fn restart(&self) -> sqlx::Result<String> {
        let mut transaction = self.database.read().await?;
        let stored = transaction.one(Sql::new("SELECT * FROM progress")).await?;
        self.progress.send_replace(Progress {
            position: stored.get("position")?,
            ..Progress::default()
        });
        stored.get("command_id")
    }

    pub async fn clear(&self) -> sqlx::Result<()> {
        let mut transaction = self.database.write().await?;
        let rewind = "UPDATE progress SET position = 0, command_id = ''";
        transaction.execute(Sql::new(rewind)).await?;
        for table in tables().filter(|&table| table != "progress") {
            let delete = Sql::with_table_names(format!("DELETE FROM {table}"));
            transaction.execute(delete).await?;
        }
        transaction.commit().await?;
        self.restart().await.map(drop)
    }

    pub async fn close(&self) {
        self.database.close().await;
    }

    pub fn position(&self) -> u64 {
        self.progress.borrow().position
    }

    /// Returns when the database was found to lack entries that it once had, as it does after a
    /// restore or a fail-over. Nothing is read or applied then until a [`Self::restart`].
    pub async fn lost(&self) {
        self.lost.notified().await;
    }

    /// Applies all of the entries that are new, or none.
    pub async fn apply(&self, batch: &[Logged]) -> Result<()> {
        let stored = async {
            let mut transaction = self.database.write().await?;
            let stored = lock(&mut transaction).await?;
            self.check_has(stored, self.position())?;
            apply::entries(&mut transaction, stored, batch).await?;
            Ok::<_, Error>(transaction.commit().await?)
        };
        let stored = stored.await;
        self.progress.send_modify(|progress| {
            progress.fault = stored.as_ref().err().map(ToString::to_string);
            if stored.is_ok() {
                for Logged { position, entry } in batch {
                    progress.position = progress.position.max(*position);
                    progress.projects.insert(entry.project.clone(), *position);
                }
            }
        });
        stored
    }

    fn check_has(&self, stored: u64, applied: u64) -> Result<()> {
        if stored >= applied {
            return Ok(());
        }
        self.lost.notify_one();
        Err(Error::Unavailable(format!(
            "the gateway's database has gone back from log position {applied} to {stored}, and \
             is being filled again"
        )))
    }

    /// Waits until the entry at `position` is applied.
    pub async fn reach(&self, position: u64) -> Result<()> {
        let mut progress = self.progress.subscribe();
        loop {
            let at = self.position();
            if at >= position {
                return Ok(());
            }
            let advanced = progress.wait_for(|progress| progress.position != at);
            if tokio::time::timeout(STALL, advanced).await.is_err() {
                let fault = self.progress.borrow().fault.clone();
                return Err(Error::Unavailable(format!(
                    "the gateway is stuck at log position {at} of {position}: {}",
                    fault.as_deref().unwrap_or("see its log for the cause")
                )));
            }
        }
    }

    pub async fn snapshot(&self, project: &str) -> Result<Snapshot> {
        self.snapshot_from(project, self.position()).await
    }

    /// Waits for the entry at `position`, and has it.
    pub async fn snapshot_from(&self, project: &str, position: u64) -> Result<Snapshot> {
        self.reach(position).await?;
        let applied = self.position().max(position);
        let mut transaction = self.database.read().await?;
        let stored = transaction.one(Sql::new("SELECT position FROM progress"));
        self.check_has(stored.await?.get("position")?, applied)?;
        Ok(Snapshot {
            transaction,
            project: project.into(),
        })
    }

    /// To miss nothing, take it before the snapshot.
    pub fn changes(&self, project: &str) -> Changes {
        self.changes_after(project, self.position())
    }

    pub fn changes_after(&self, project: &str, position: u64) -> Changes {
        Changes {
            progress: self.progress.subscribe(),
            project: project.into(),
            seen: position,
        }
    }
}

impl Snapshot {
    /// A query in which $1 is the project and $2 is `id`.
    fn query(&self, sql: &'static str, id: impl Into<Value>) -> Sql {
        Sql::new(sql).bind(&self.project).bind(id)
    }

    async fn rows(&mut self, sql: &'static str, id: &str) -> sqlx::Result<Vec<Row>> {
        self.transaction.all(self.query(sql, id)).await
    }

    async fn row(&mut self, sql: &'static str, id: &str) -> sqlx::Result<Row> {
        self.transaction.one(self.query(sql, id)).await
    }
}

impl Changes {
    /// Waits for an entry of the project past those that the last call saw.
    pub async fn next(&mut self) {
        let (project, seen) = (&self.project, self.seen);
        let moved = |progress: &Progress| progress.projects.get(project) > Some(&seen);
        let position = self.progress.wait_for(moved).await.map(|now| now.position);
        match position {
            Ok(position) => self.seen = position,
            // The projection is gone, so nothing changes any more.
            Err(_) => std::future::pending().await,
        }
    }
}

/// Keeps other writers out, so that each entry is applied once. Returns the stored position.
async fn lock(transaction: &mut Transaction) -> sqlx::Result<u64> {
    let locking = Sql::new("UPDATE progress SET position = position RETURNING position");
    transaction.one(locking).await?.get("position")
}

fn is_executable(flow: i32) -> bool {
    match Flow::try_from(flow) {
        Ok(Flow::Unspecified | Flow::Root | Flow::Ask) => false,
        Ok(
            Flow::Code
            | Flow::Research
            | Flow::Synthesis
            | Flow::Join
            | Flow::FinalReview
            | Flow::Summary
            | Flow::Sync,
        ) => true,
        // A flow of a later version is shown as a task, not hidden.
        Err(_) => true,
    }
}
