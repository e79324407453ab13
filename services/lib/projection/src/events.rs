//! Rows as events.

use futures::TryStreamExt;
use prost::Message;
use subcrew_proto as pb;

use super::Snapshot;
use crate::database::{Row, Sql};

const PAGE_EVENTS: i64 = 500;
/// A page ends with the event that takes it past this.
const PAGE_BYTES: usize = 1 << 20;

impl Snapshot {
    /// How many events the project has had.
    pub async fn seq(&mut self) -> sqlx::Result<u64> {
        let sql = Sql::new("SELECT seq FROM projects WHERE id = $1").bind(&self.project);
        let row = self.transaction.first(sql).await?;
        row.map_or(Ok(0), |row| row.get("seq"))
    }

    /// The next page of the project's events.
    pub async fn events(&mut self, after: u64) -> sqlx::Result<Vec<pb::LoggedEvent>> {
        let sql = "SELECT * FROM events WHERE project = $1 AND seq > $2 ORDER BY seq LIMIT $3";
        self.page(Sql::new(sql).bind(&self.project), after).await
    }

    /// The next page of a run's events.
    pub async fn run_events(
        &mut self,
        run: &str,
        after: u64,
    ) -> sqlx::Result<Vec<pb::LoggedEvent>> {
        let sql = "SELECT * FROM events WHERE project = $1 AND run = $2 AND seq > $3
                   ORDER BY seq LIMIT $4";
        self.page(self.query(sql, run), after).await
    }

    /// All events of the node, and of the asks about it.
    pub async fn node_events(&mut self, node: &str) -> sqlx::Result<Vec<pb::LoggedEvent>> {
        let sql = "SELECT * FROM events WHERE project = $1 AND node IN (
                       SELECT $2 UNION SELECT id FROM asks WHERE project = $1 AND about = $2
                   )";
        let rows = self.rows(sql, node).await?;
        let mut events = rows.iter().map(event).collect::<Result<Vec<_>, _>>()?;
        // With ORDER BY, SQLite would walk all of the project's events to save itself the sort.
        events.sort_by_key(|event| event.seq);
        Ok(events)
    }

    async fn page(&mut self, query: Sql, after: u64) -> sqlx::Result<Vec<pb::LoggedEvent>> {
        let query = query.bind(after).bind(PAGE_EVENTS);
        let mut rows = self.transaction.stream(query);
        let (mut page, mut bytes) = (Vec::new(), 0);
        while bytes < PAGE_BYTES
            && let Some(row) = rows.try_next().await?
        {
            let event = event(&row)?;
            bytes += event.encoded_len();
            page.push(event);
        }
        Ok(page)
    }
}

/// None for an event of a later version.
pub(crate) fn kind(row: &Row) -> sqlx::Result<Option<pb::event::Kind>> {
    Ok(event(row)?.event.and_then(|event| event.kind))
}

fn event(row: &Row) -> sqlx::Result<pb::LoggedEvent> {
    let event = pb::Event::decode(&*row.get::<Vec<u8>>("event")?);
    Ok(from_row!(row => pb::LoggedEvent {
        seq, position, time_ms, actor;
        event: Some(event.map_err(|error| sqlx::Error::Decode(error.into()))?),
    }))
}
