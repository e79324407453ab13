//! Opening a database, and its tables.

use std::{fs, time::Duration};

use anyhow::{Context, bail};
use include_dir::{Dir, include_dir};
use sqlx::{
    AssertSqlSafe, Connection, Executor, PgConnection, SqlSafeStr,
    migrate::{Migration, MigrationType, Migrator},
    pool::PoolOptions,
    postgres::PgConnectOptions,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
};
use subcrew_bus::Pause;

use super::Database;

// sqlx's own macro for embedding migrations would compile sqlx, TLS and SQLite a second time.
static SHARED: Dir = include_dir!("$CARGO_MANIFEST_DIR/migrations");
static POSTGRES_ONLY: Dir = include_dir!("$CARGO_MANIFEST_DIR/migrations/postgres");

const READERS: u32 = 4;
/// How long a call waits for a connection, and a writer for SQLite's lock.
const TIMEOUT: Duration = Duration::from_secs(20);

/// The name and the text of each script in a folder, in order.
fn scripts(folder: &'static Dir) -> impl Iterator<Item = (&'static str, &'static str)> {
    let files = folder.files();
    files.filter_map(|file| {
        Some((
            file.path().to_str()?.strip_suffix(".sql")?,
            file.contents_utf8()?,
        ))
    })
}

/// The names of the projection's tables.
pub fn tables() -> impl Iterator<Item = &'static str> {
    let lines = scripts(&SHARED).flat_map(|(_, sql)| sql.lines());
    lines.filter_map(|line| line.strip_prefix("CREATE TABLE ")?.split(' ').next())
}

fn migrator(folders: &[&'static Dir]) -> anyhow::Result<Migrator> {
    let mut migrations = Vec::new();
    for (name, sql) in folders.iter().copied().flat_map(scripts) {
        let (version, description) = name.split_once('_').context("a migration has no version")?;
        let (version, description) = (version.parse()?, description.replace('_', " ").into());
        let (kind, sql) = (MigrationType::Simple, sql.into_sql_str());
        migrations.push(Migration::new(version, description, kind, sql, false));
    }
    Ok(Migrator::with_migrations(migrations))
}

/// The server is away, starting, stopping or full, so a later try may succeed.
pub fn is_outage(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Io(error) => error.kind() != std::io::ErrorKind::InvalidData,
        sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed => true,
        sqlx::Error::Database(error) => {
            let code = error.code().unwrap_or_default();
            // SQLite's codes are shorter. Postgres has none for a full disk that keeps it from a login.
            (code.len() == 5 && (code.starts_with("57P") || code.starts_with("53")))
                || error.message().starts_with("could not write init file")
        }
        _ => false,
    }
}

/// Connections that are opened at once and kept.
fn kept<D: sqlx::Database>(size: u32) -> PoolOptions<D> {
    PoolOptions::new()
        .min_connections(size)
        .max_connections(size)
        .acquire_timeout(TIMEOUT)
        .idle_timeout(None)
        .max_lifetime(None)
}

/// One connection, on which empty temporary tables hide the lasting ones.
fn shadowed<D: sqlx::Database>() -> PoolOptions<D>
where
    for<'c> &'c mut D::Connection: Executor<'c, Database = D>,
{
    kept::<D>(1)
        .min_connections(0)
        .after_connect(|connection, _| {
            let script: String = scripts(&SHARED).map(|(_, sql)| sql).collect();
            let script = script.replace("CREATE TABLE", "CREATE TEMPORARY TABLE");
            let created = connection.execute(AssertSqlSafe(script));
            Box::pin(async move { created.await.map(drop) })
        })
}

impl Database {
    /// Waits for a server that is not up yet. No error quotes the URL, which may hold a password.
    pub async fn open(url: &str) -> anyhow::Result<Self> {
        let invalid = "the database URL is not valid";
        let scheme = url.split_once(':').map(|(scheme, _)| scheme.to_lowercase());
        match scheme.as_deref() {
            Some("sqlite") => {
                let options: SqliteConnectOptions = url.parse().context(invalid)?;
                let path = options.get_filename().to_owned();
                Self::sqlite(options).await.with_context(|| {
                    format!(
                        "cannot open the projection {} (if it is damaged or of another version, \
                         delete it: it is built again from the log)",
                        path.display()
                    )
                })
            }
            Some("postgres" | "postgresql") => Self::postgres(url.parse().context(invalid)?).await,
            _ => bail!(
                "the database URL must have the form sqlite://PATH or \
                 postgres://USER:PASSWORD@HOST:PORT/DATABASE"
            ),
        }
    }

    async fn sqlite(options: SqliteConnectOptions) -> anyhow::Result<Self> {
        if let Some(folder) = options.get_filename().parent() {
            fs::create_dir_all(folder)?;
        }
        // A power cut may lose the last transactions, whole. The log has them.
        let options = options
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal)
            .busy_timeout(TIMEOUT);
        // All connections go on with one file if it is deleted.
        let pool = |size| kept(size).test_before_acquire(false);
        let creating = options.clone().create_if_missing(true);
        let writer = pool(1).connect_with(creating).await?;
        migrator(&[&SHARED])?.run(&writer).await?;
        let readers = pool(READERS).connect_with(options).await?;
        Ok(Self::Sqlite { writer, readers })
    }

    async fn postgres(options: PgConnectOptions) -> anyhow::Result<Self> {
        let server = format!("Postgres at {}:{}", options.get_host(), options.get_port());
        let mut pause = Pause::default();
        loop {
            let fault = match Self::postgres_now(options.clone(), &server).await {
                Ok(database) => return Ok(database),
                Err(fault) => fault,
            };
            let cause = fault.chain().find_map(|cause| cause.downcast_ref());
            match cause {
                Some(error) if is_outage(error) => {
                    let error = anyhow::anyhow!("cannot reach {server}: {error}");
                    pause.after(error).await;
                }
                _ => return Err(fault),
            }
        }
    }

    async fn postgres_now(options: PgConnectOptions, server: &str) -> anyhow::Result<Self> {
        let connection = PgConnection::connect_with(&options).await;
        let connection = connection.with_context(|| format!("cannot use {server}"))?;
        connection.close().await?;
        let pool = |size| kept(size).min_connections(0);
        let writer = pool(1).connect_lazy_with(options.clone());
        let readers = pool(2 * READERS).connect_lazy_with(options);
        // Gateways that start together take turns at this.
        let migrator = migrator(&[&POSTGRES_ONLY, &SHARED])?;
        migrator.run(&writer).await.with_context(|| {
            format!(
                "cannot set up the projection in {server} (if it is of another version, use an \
                 empty database: it is built again from the log)"
            )
        })?;
        Ok(Self::Postgres { writer, readers })
    }

    /// The same database, with empty tables of its own that vanish with it.
    pub fn shadow(&self) -> Self {
        match self {
            Self::Sqlite { readers, .. } => {
                let writer = shadowed().connect_lazy_with((*readers.connect_options()).clone());
                let readers = writer.clone();
                Self::Sqlite { writer, readers }
            }
            Self::Postgres { readers, .. } => {
                let writer = shadowed().connect_lazy_with((*readers.connect_options()).clone());
                let readers = writer.clone();
                Self::Postgres { writer, readers }
            }
        }
    }
}
