//! What each event does to the rows.

mod batch;
mod forge;
mod graph;
mod jobs;
pub mod rows;
mod runs;
mod tokens;

use std::collections::BTreeMap;

use prost::Message;
use subcrew_bus::Logged;
use subcrew_proto as pb;

use crate::database::{Insert, Sql, Transaction, Value};
use batch::Batch;
use rows::Node;

const EVENTS: Insert = Insert {
    into: "events (project, node, run, seq, position, time_ms, actor, event)",
    on_conflict: "",
};

/// Applies those of the entries that are past `stored`.
pub async fn entries(
    transaction: &mut Transaction,
    stored: u64,
    entries: &[Logged],
) -> sqlx::Result<()> {
    let new = &entries[entries.partition_point(|logged| logged.position <= stored)..];
    let Some(last) = new.last() else {
        return Ok(());
    };
    let mut projects = BTreeMap::<&str, Vec<&Logged>>::new();
    // An entry may hold only refusals.
    for logged in new.iter().filter(|it| !it.entry.events.is_empty()) {
        let own = projects.entry(&logged.entry.project).or_default();
        own.push(logged);
    }
    for (project, entries) in projects {
        of_project(transaction, project, &entries).await?;
    }
    let advance = Sql::new("UPDATE progress SET position = $1, command_id = $2");
    let advance = advance.bind(last.position).bind(&last.entry.command_id);
    transaction.execute(advance).await
}

async fn of_project(
    transaction: &mut Transaction,
    project: &str,
    entries: &[&Logged],
) -> sqlx::Result<()> {
    let events: Vec<_> = entries.iter().flat_map(|it| &it.entry.events).collect();
    let count = events.len() as i64;
    let counting = Sql::new(
        "INSERT INTO projects (id, seq, updated_ms) VALUES ($1, $2, $3) ON CONFLICT (id)
         DO UPDATE SET seq = projects.seq + $2, updated_ms = $3 RETURNING seq",
    );
    let updated_ms = entries.last().map_or(0, |last| last.entry.time_ms);
    let counting = counting.bind(project).bind(count).bind(updated_ms);
    let mut seq = transaction.one(counting).await?.get::<i64>("seq")? - count;

    let mut batch = Batch::load(transaction, project, &events).await?;
    for Logged { position, entry } in entries {
        for (act, event) in entry.deeds() {
            // An unknown event keeps its number, so that a version that knows it counts the same.
            seq += 1;
            let Some(kind) = &event.kind else { continue };
            let place = Place {
                entry,
                act,
                position: *position,
                event,
                seq,
            };
            place.record(&mut batch);
            place.change_graph(kind, &mut batch);
            place.change_jobs(kind, &mut batch);
            place.change_runs(kind, &mut batch);
            place.change_forge(kind, &mut batch);
            place.change_tokens(kind, &mut batch);
        }
    }
    batch.store(transaction, project).await
}

/// An event, and where it stands.
struct Place<'a> {
    entry: &'a pb::Entry,
    act: pb::Act<'a>,
    position: u64,
    event: &'a pb::Event,
    seq: i64,
}

impl Place<'_> {
    /// A statement in which $1 is the project and $2 is `name`.
    fn about(&self, name: &str, sql: &'static str) -> Sql {
        Sql::new(sql).bind(&self.entry.project).bind(name)
    }

    /// A row that starts with the project and `name`.
    fn row<const N: usize>(&self, name: &str, rest: [Value; N]) -> Vec<Value> {
        let start = [Value::from(&self.entry.project), name.into()];
        start.into_iter().chain(rest).collect()
    }

    /// Changes the event's node.
    fn edit(&self, batch: &mut Batch, change: impl FnOnce(&mut Node)) {
        batch.edit(&self.event.node, change);
    }

    fn record(&self, batch: &mut Batch) {
        let rest = [
            Value::from(&self.event.run),
            self.seq.into(),
            self.position.into(),
            self.entry.time_ms.into(),
            self.act.actor.into(),
            self.event.encode_to_vec().into(),
        ];
        batch.insert(EVENTS, self.row(&self.event.node, rest));
    }
}

fn json(list: &[String]) -> String {
    serde_json::Value::from(list).to_string()
}
