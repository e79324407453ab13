//! A row of either database.

use sqlx::{Row as _, postgres::PgRow, sqlite::SqliteRow};

use super::sql::unescape;

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

/// What a column can be read as.
pub trait Column: Sized {
    fn of(row: &Row, name: &str) -> sqlx::Result<Self>;
}

impl Row {
    pub fn get<T: Column>(&self, name: &str) -> sqlx::Result<T> {
        T::of(self, name)
    }

    /// A column that holds JSON.
    pub fn json<T: serde::de::DeserializeOwned>(&self, name: &str) -> sqlx::Result<T> {
        serde_json::from_str(&self.get::<String>(name)?).map_err(undecodable)
    }
}

fn undecodable(error: impl Into<sqlx::error::BoxDynError>) -> sqlx::Error {
    sqlx::Error::Decode(error.into())
}

macro_rules! columns {
    ($($type:ty: |$it:ident: $stored:ty| $value:expr,)*) => {$(
        impl Column for $type {
            fn of(row: &Row, name: &str) -> sqlx::Result<Self> {
                let $it: $stored = match row {
                    Row::Sqlite(row) => row.try_get(name)?,
                    Row::Postgres(row) => row.try_get(name)?,
                };
                $value
            }
        }
    )*};
}

columns! {
    i32: |number: i64| number.try_into().map_err(undecodable),
    u32: |number: i64| number.try_into().map_err(undecodable),
    u64: |number: i64| number.try_into().map_err(undecodable),
    i64: |number: i64| Ok(number),
    Option<f64>: |number: Option<f64>| Ok(number),
    bool: |truth: bool| Ok(truth),
    String: |text: &str| Ok(unescape(text)),
    Vec<u8>: |bytes: Vec<u8>| Ok(bytes),
}
