//! Rows as the forum's messages and topics.

use sqlx::{Row, sqlite::SqliteRow};
use subcrew_proto as pb;

use super::{Snapshot, most, signed};

impl Snapshot {
    /// The newest of a topic's messages, oldest first.
    pub async fn messages(
        &mut self,
        topic: &str,
        limit: u32,
    ) -> sqlx::Result<Vec<pb::ForumMessage>> {
        let sql = "SELECT * FROM messages WHERE project = $1 AND topic = $2
                   ORDER BY position DESC, seq DESC LIMIT $3";
        let rows = self.query(sql, topic).bind(most(limit));
        let rows = rows.fetch_all(&mut *self.transaction).await?;
        rows.iter().rev().map(message).collect()
    }

    /// The message that the entry at `position` was made to post. A run may have added others to it.
    pub async fn message_at(
        &mut self,
        topic: &str,
        position: u64,
    ) -> sqlx::Result<pb::ForumMessage> {
        let sql = "SELECT * FROM messages WHERE project = $1 AND topic = $2 AND position = $3
                   ORDER BY seq LIMIT 1";
        let row = self.query(sql, topic).bind(signed(position));
        message(&row.fetch_one(&mut *self.transaction).await?)
    }

    pub async fn topics(&mut self, prefix: &str, limit: u32) -> sqlx::Result<Vec<pb::Topic>> {
        let sql = "SELECT * FROM topics WHERE project = $1 AND substr(topic, 1, length($2)) = $2
                   ORDER BY last_at DESC, topic DESC LIMIT $3";
        let rows = self.query(sql, prefix).bind(most(limit));
        let rows = rows.fetch_all(&mut *self.transaction).await?;
        let topic = |row: &SqliteRow| {
            Ok(pb::Topic {
                topic: row.try_get("topic")?,
                messages: row.try_get("messages")?,
                last_ms: row.try_get::<i64, _>("last_at")? * 1000,
            })
        };
        rows.iter().map(topic).collect()
    }
}

fn message(row: &SqliteRow) -> sqlx::Result<pb::ForumMessage> {
    Ok(pb::ForumMessage {
        topic: row.try_get("topic")?,
        body: row.try_get("body")?,
        author: row.try_get("author")?,
        created_ms: row.try_get("created_ms")?,
    })
}
