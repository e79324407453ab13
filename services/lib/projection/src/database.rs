//! SQLite and Postgres behind one face. Everything else speaks the SQL that they share.

mod connect;
mod row;
mod sql;

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use sqlx::{PgPool, Postgres, Sqlite, SqlitePool};

pub use connect::{is_outage, tables};
pub use row::Row;
pub use sql::{Insert, Sql, Value, padded};

/// The most rows in one INSERT.
const ROWS: usize = 128;

#[derive(Clone)]
pub enum Database {
    Sqlite {
        writer: SqlitePool,
        readers: SqlitePool,
    },
    Postgres {
        writer: PgPool,
        readers: PgPool,
    },
}

/// It is rolled back unless it is committed.
pub enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

impl Database {
    /// Sees the rows as they are at its first statement.
    pub async fn read(&self) -> sqlx::Result<Transaction> {
        const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
        Ok(match self {
            Self::Sqlite { readers, .. } => Transaction::Sqlite(readers.begin().await?),
            Self::Postgres { readers, .. } => {
                Transaction::Postgres(readers.begin_with(BEGIN).await?)
            }
        })
    }

    pub async fn write(&self) -> sqlx::Result<Transaction> {
        // A gateway that is cut off while it holds the lock must not stop the others for good.
        const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
                             SET LOCAL idle_in_transaction_session_timeout = '60s'";
        Ok(match self {
            Self::Sqlite { writer, .. } => Transaction::Sqlite(writer.begin().await?),
            Self::Postgres { writer, .. } => Transaction::Postgres(writer.begin_with(BEGIN).await?),
        })
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite { writer, readers } => {
                readers.close().await;
                writer.close().await;
            }
            Self::Postgres { writer, readers } => {
                readers.close().await;
                writer.close().await;
            }
        }
    }
}

impl Transaction {
    pub async fn execute(&mut self, sql: Sql) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(it) => sql.for_sqlite().execute(&mut **it).await.map(drop),
            Self::Postgres(it) => sql.for_postgres().execute(&mut **it).await.map(drop),
        }
    }

    pub fn stream(&mut self, sql: Sql) -> BoxStream<'_, sqlx::Result<Row>> {
        match self {
            Self::Sqlite(it) => {
                let rows = sql.for_sqlite().fetch(&mut **it);
                rows.map_ok(Row::Sqlite).boxed()
            }
            Self::Postgres(it) => {
                let rows = sql.for_postgres().fetch(&mut **it);
                rows.map_ok(Row::Postgres).boxed()
            }
        }
    }

    pub async fn all(&mut self, sql: Sql) -> sqlx::Result<Vec<Row>> {
        self.stream(sql).try_collect().await
    }

    pub async fn first(&mut self, sql: Sql) -> sqlx::Result<Option<Row>> {
        Ok(self.all(sql).await?.into_iter().next())
    }

    pub async fn one(&mut self, sql: Sql) -> sqlx::Result<Row> {
        self.first(sql).await?.ok_or(sqlx::Error::RowNotFound)
    }

    pub async fn insert(&mut self, into: Insert, rows: Vec<Vec<Value>>) -> sqlx::Result<()> {
        // SQLite takes quadratic time to look up numbered parameters.
        let numbered = matches!(self, Self::Postgres(_));
        let mut rows = rows.into_iter();
        while rows.len() > 0 {
            // With powers of two, few statements have to be prepared.
            let some = rows.by_ref();
            let count = 1 << some.len().min(ROWS).ilog2();
            let sql = into.of(some.take(count), numbered);
            self.execute(sql).await?;
        }
        Ok(())
    }

    /// The schema of the lasting tables, to tell them from temporary ones of the same names.
    pub async fn schema(&mut self) -> sqlx::Result<String> {
        let sql = match self {
            Self::Sqlite(_) => return Ok("main".into()),
            Self::Postgres(_) => "SELECT quote_ident(current_schema()) AS name",
        };
        self.one(Sql::new(sql)).await?.get("name")
    }

    pub async fn commit(self) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(it) => it.commit().await,
            Self::Postgres(it) => it.commit().await,
        }
    }
}
