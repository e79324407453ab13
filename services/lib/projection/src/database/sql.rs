//! Statements, and the values in them.

use std::fmt::Write;

use sqlx::{
    AssertSqlSafe, Postgres, Sqlite, postgres::PgArguments, query::Query, sqlite::SqliteArguments,
};

#[derive(Clone)]
pub enum Value {
    Integer(i64),
    Real(Option<f64>),
    Bool(bool),
    Text(String),
    Bytes(Vec<u8>),
}

macro_rules! values_from {
    ($($type:ty: |$it:ident| $value:expr,)*) => {$(
        impl From<$type> for Value {
            fn from($it: $type) -> Self {
                $value
            }
        }
    )*};
}

values_from! {
    i32: |number| Self::Integer(number.into()),
    u32: |number| Self::Integer(number.into()),
    i64: |number| Self::Integer(number),
    // SQL has no unsigned numbers.
    u64: |number| Self::Integer(number.try_into().unwrap_or(i64::MAX)),
    Option<f64>: |number| Self::Real(number),
    bool: |truth| Self::Bool(truth),
    &str: |text| Self::Text(escape(text)),
    &String: |text| Self::Text(escape(text)),
    String: |text| Self::Text(escape(&text)),
    Vec<u8>: |bytes| Self::Bytes(bytes),
}

/// Postgres stores no NUL in text. This keeps the order of texts, and which starts with which.
fn escape(text: &str) -> String {
    text.replace('\x01', "\x01\x02").replace('\0', "\x01\x01")
}

pub(super) fn unescape(text: &str) -> String {
    match text.contains('\x01') {
        true => text.replace("\x01\x01", "\0").replace("\x01\x02", "\x01"),
        false => text.into(),
    }
}

/// Its text is always the program's own. Anything else is a value: $1, $2 and so on.
///
/// sqlx's `QueryBuilder` is tied to one database and cannot name a value twice, so with it each query
/// would be written once for SQLite and once for Postgres.
pub struct Sql {
    text: String,
    values: Vec<Value>,
}

/// Passes a value to `bind`, as the type that it holds.
macro_rules! bind {
    ($value:expr, $to:ident.$bind:ident) => {
        match $value {
            Value::Integer(it) => $to.$bind(it),
            Value::Real(it) => $to.$bind(it),
            Value::Bool(it) => $to.$bind(it),
            Value::Text(it) => $to.$bind(it),
            Value::Bytes(it) => $to.$bind(it),
        }
    };
}
pub(super) use bind;

impl Sql {
    pub fn new(text: &'static str) -> Self {
        Self::with_table_names(text.into())
    }

    /// For a text that was put together from the names of tables.
    pub fn with_table_names(text: String) -> Self {
        let values = Vec::new();
        Self { text, values }
    }

    /// Gives the text's next parameter its value.
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    pub fn push(&mut self, text: &'static str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    /// Adds a parameter to the text, with its value.
    pub fn push_bind(&mut self, value: impl Into<Value>) -> &mut Self {
        self.values.push(value.into());
        let _ = write!(self.text, "${}", self.values.len());
        self
    }

    /// Adds parameters in parentheses. There must be some.
    pub fn push_list(&mut self, values: impl IntoIterator<Item = impl Into<Value>>) -> &mut Self {
        for (index, value) in values.into_iter().enumerate() {
            self.push(if index == 0 { "(" } else { ", " });
            self.push_bind(value);
        }
        self.push(")")
    }

    pub(super) fn for_sqlite(self) -> Query<'static, Sqlite, SqliteArguments> {
        let query = sqlx::query(AssertSqlSafe(self.text));
        let values = self.values.into_iter();
        values.fold(query, |query, value| bind!(value, query.bind))
    }

    pub(super) fn for_postgres(self) -> Query<'static, Postgres, PgArguments> {
        let query = sqlx::query(AssertSqlSafe(self.text));
        let values = self.values.into_iter();
        values.fold(query, |query, value| bind!(value, query.bind))
    }
}

/// An INSERT without its rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Insert {
    /// The table, and its columns in parentheses.
    pub into: &'static str,
    /// What follows the rows.
    pub on_conflict: &'static str,
}
