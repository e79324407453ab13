//! The log as SQL rows. It can be deleted at any time, and is then built again.

mod apply;
mod events;
mod forum;
mod issues;
mod read;
mod resolve;
mod schedules;

use std::{collections::HashMap, fs, time::Duration};

use anyhow::{Context, bail};
use sqlx::{
    Sqlite, SqlitePool, Transaction,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};
use subcrew_bus::Logged;
use tokio::sync::watch;

use crate::error::{Error, Result};
pub use read::Turn;

const READERS: u32 = 4;
/// How long a read waits for a projection that does not advance.
const STALL: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Projection {
    writer: SqlitePool,
    readers: SqlitePool,
    progress: watch::Sender<Progress>,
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
    transaction: Transaction<'static, Sqlite>,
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
        // The URL is not quoted, because it may hold a password.
        match url.split_once(':').map(|(scheme, _)| scheme) {
            Some("sqlite") => {}
            Some("postgres" | "postgresql") => {
                bail!("Postgres is not supported by this version; use a sqlite://PATH database URL")
            }
            _ => bail!("the database URL must have the form sqlite://PATH"),
        }
        let options: SqliteConnectOptions = url.parse().context("the database URL is not valid")?;
        let path = options.get_filename().to_owned();
        Self::connect(options).await.with_context(|| {
            format!(
                "cannot open the projection {} (if it is damaged or of a later version, delete it: \
                 it is built again from the log)",
                path.display()
            )
        })
    }

    async fn connect(options: SqliteConnectOptions) -> anyhow::Result<Self> {
        if let Some(folder) = options.get_filename().parent() {
            fs::create_dir_all(folder)?;
        }
        // A power cut may lose the last transactions, whole. The log has them.
        let options = options
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal);
        // Connections are opened now and kept, so that all go on with one file if it is deleted.
        let pool = |size| {
            SqlitePoolOptions::new()
                .min_connections(size)
                .max_connections(size)
                .idle_timeout(None)
                .max_lifetime(None)
                .test_before_acquire(false)
        };
        let creating = options.clone().create_if_missing(true);
        let writer = pool(1).connect_with(creating).await?;
        sqlx::migrate!().run(&writer).await?;
        let readers = pool(READERS).connect_with(options).await?;
        let position = sqlx::query_scalar("SELECT position FROM progress");
        let progress = watch::Sender::new(Progress {
            position: position.fetch_one(&writer).await?,
            ..Progress::default()
        });
        Ok(Self {
            writer,
            readers,
            progress,
        })
    }

    /// Starts afresh if the rows go past the log's end, as they do when the log was replaced.
    pub async fn clear_if_past(&self, log_end: u64) -> sqlx::Result<()> {
        if self.position() <= log_end {
            return Ok(());
        }
        tracing::warn!("the projection is of another log; building it again");
        let mut transaction = self.writer.begin().await?;
        for statement in [
            "DELETE FROM projects",
            "DELETE FROM events",
            "DELETE FROM runs",
            "DELETE FROM allowed_risks",
            "DELETE FROM schedules",
            "DELETE FROM nodes",
            "DELETE FROM bodies",
            "DELETE FROM tags",
            "DELETE FROM edges",
            "DELETE FROM messages",
            "DELETE FROM topics",
            "DELETE FROM tokens",
            "DELETE FROM asks",
            "DELETE FROM turns",
            "UPDATE progress SET position = 0",
        ] {
            sqlx::query(statement).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        self.progress.send_replace(Progress::default());
        Ok(())
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }

    pub fn position(&self) -> u64 {
        self.progress.borrow().position
    }

    /// Applies all of the entries that are new, or none.
    pub async fn apply(&self, batch: &[Logged]) -> sqlx::Result<()> {
        let stored = self.store(batch).await;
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

    async fn store(&self, batch: &[Logged]) -> sqlx::Result<()> {
        let mut transaction = self.writer.begin().await?;
        // Writing first takes the lock, so gateways that share a file apply each entry once.
        let locking = "UPDATE progress SET position = position RETURNING position";
        let position = sqlx::query_scalar(locking).fetch_one(&mut *transaction);
        let mut position: u64 = position.await?;
        for logged in batch {
            if logged.position > position {
                apply::entry(&mut transaction, logged).await?;
                position = logged.position;
            }
        }
        sqlx::query("UPDATE progress SET position = $1")
            .bind(signed(position))
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await
    }

    /// Waits until the entry at `position` is applied.
    pub async fn reach(&self, position: u64) -> Result<()> {
        let mut progress = self.progress.subscribe();
        loop {
            let at = self.position();
            if at >= position {
                return Ok(());
            }
            let advanced = progress.wait_for(|progress| progress.position > at);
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
        Ok(Snapshot {
            transaction: self.readers.begin().await?,
            project: project.into(),
        })
    }

    /// The project and the node that the token with this SHA-256 is good for.
    pub async fn token(&self, hash: &str) -> sqlx::Result<Option<(String, String)>> {
        let token = sqlx::query_as("SELECT project, node FROM tokens WHERE hash = $1");
        token.bind(hash).fetch_optional(&self.readers).await
    }

    /// To miss nothing, take it before the snapshot.
    pub fn changes(&self, project: &str) -> Changes {
        Changes {
            progress: self.progress.subscribe(),
            project: project.into(),
            seen: self.position(),
        }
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

/// SQL has no unsigned numbers.
fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn is_executable(flow: i32) -> bool {
    flow >= i32::from(subcrew_proto::Flow::Code)
}

/// A request's limit, in which 0 is none.
fn most(limit: u32) -> i64 {
    if limit == 0 { i64::MAX } else { limit.into() }
}
