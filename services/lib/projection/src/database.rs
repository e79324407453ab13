//! SQLite and Postgres behind one interface. All other modules use only the SQL that they share.

mod connect;
mod row;
mod sql;

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use sqlx::{PgPool, Postgres, QueryBuilder, Sqlite, SqlitePool};

pub use connect::{is_outage, tables};
pub use row::Row;
use sql::bind;
pub use sql::{Insert, Sql, Value};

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
        macro_rules! insert {
            ($database:ty, $transaction:expr, $rows:expr) => {{
                let mut sql = QueryBuilder::<$database>::new(format!("INSERT INTO {} ", into.into));
                sql.push_values($rows, |mut values, row| {
                    for value in row {
                        bind!(value, values.push_bind);
                    }
                });
                sql.push(" ").push(into.on_conflict);
                sql.build().execute(&mut **$transaction).await?;
            }};
        }
        let mut rows = rows.into_iter();
        while rows.len() > 0 {
            match self {
                Self::Sqlite(it) => insert!(Sqlite, it, rows.by_ref().take(ROWS)),
                Self::Postgres(it) => insert!(Postgres, it, rows.by_ref().take(ROWS)),
            }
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
