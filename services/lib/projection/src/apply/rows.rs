//! The rows that change with most events. They are read once for a batch, changed in memory and
//! written once.

use std::collections::{BTreeMap, BTreeSet};

use crate::database::{Insert, Row, Sql, Transaction, Value};

/// Nodes in one statement.
const NODES: usize = 256;

/// A table in which each row belongs to a node.
pub trait Table: Clone + PartialEq + Sized {
    /// What follows FROM, up to the list of nodes. $1 is the project.
    const OF_NODES: &str;
    const NODE: &str;
    const INSERT: Insert;
    fn read(row: &Row) -> sqlx::Result<Self>;
    fn values(self, project: &str, node: &str) -> Vec<Value>;
}

macro_rules! table {
    ($(#[$doc:meta])* $name:ident in $table:ident by $node:ident { $($column:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name {
            $(pub $column: $type,)*
        }

        impl Table for $name {
            const OF_NODES: &str = concat!(
                stringify!($table), " WHERE project = $1 AND ", stringify!($node), " IN "
            );
            const NODE: &str = stringify!($node);
            const INSERT: Insert = Insert {
                into: concat!(
                    stringify!($table), " (project, ", stringify!($node),
                    $(", ", stringify!($column),)* ")"
                ),
                on_conflict: "",
            };

            fn read(row: &Row) -> sqlx::Result<Self> {
                Ok(from_row!(row => Self { $($column),* }))
            }

            fn values(self, project: &str, node: &str) -> Vec<Value> {
                vec![project.into(), node.into(), $(self.$column.into(),)*]
            }
        }
    };
}

table!(Node in nodes by id {
    run: String,
    created_seq: i64,
    key: String,
    title: String,
    tags: String,
    files: String,
    parent: String,
    parent_seq: i64,
    priority: u32,
    status: i32,
    ready: bool,
    created_ms: i64,
    updated_ms: i64,
    flow: i32,
    lens: i32,
    gate: String,
    withdrawn: bool,
    stage: i32,
    since_ms: i64,
    rounds: u32,
    outcome: i32,
    activity: i32,
    detail: String,
    retry_at_ms: i64,
    input_tokens: u64,
    cached_tokens: u64,
    output_tokens: u64,
    cost_usd: Option<f64>,
    duration_ms: u64,
    no_change: bool,
    wait_cause: i32,
    queued_ms: u64,
    ran_ms: u64,
    origin: i32,
    evidence: String,
});

table! {
    /// An agent's turn. It has `ended` once its job has, or has gone to a later lease.
    Turn in turns by node {
        lease: u32,
        job: u32,
        role: i32,
        round: u32,
        ended: bool,
        transcript_blob: String,
    }
}

table!(Job in jobs by node {
    job: u32,
    kind: i32,
    run: String,
    host: String,
    since_ms: i64,
});

/// Some nodes' rows of one table.
pub struct Rows<T> {
    stored: BTreeMap<String, Vec<T>>,
    now: BTreeMap<String, Vec<T>>,
}

fn of_nodes<T: Table>(verb: &'static str, project: &str, nodes: &[&str]) -> Sql {
    let mut sql = Sql::new(verb).bind(project);
    sql.push(T::OF_NODES).push_list(nodes.iter().copied());
    sql
}

impl<T: Table> Rows<T> {
    pub async fn load(
        transaction: &mut Transaction,
        project: &str,
        nodes: BTreeSet<&str>,
    ) -> sqlx::Result<Self> {
        let mut stored = BTreeMap::<String, Vec<T>>::new();
        for some in Vec::from_iter(nodes).chunks(NODES) {
            let select = of_nodes::<T>("SELECT * FROM ", project, some);
            for row in transaction.all(select).await? {
                let of_node = stored.entry(row.get(T::NODE)?).or_default();
                of_node.push(T::read(&row)?);
            }
        }
        let now = stored.clone();
        Ok(Self { stored, now })
    }

    /// The node must have been loaded.
    pub fn of(&mut self, node: &str) -> &mut Vec<T> {
        self.now.entry(node.into()).or_default()
    }

    pub async fn store(mut self, transaction: &mut Transaction, project: &str) -> sqlx::Result<()> {
        self.now
            .retain(|node, rows| self.stored.get(node) != Some(rows));
        let changed = self.now.keys().map(String::as_str);
        let outdated = Vec::from_iter(changed.filter(|&node| self.stored.contains_key(node)));
        for some in outdated.chunks(NODES) {
            let delete = of_nodes::<T>("DELETE FROM ", project, some);
            transaction.execute(delete).await?;
        }
        let mut values = Vec::new();
        for (node, rows) in self.now {
            values.extend(rows.into_iter().map(|row| row.values(project, &node)));
        }
        transaction.insert(T::INSERT, values).await
    }
}
