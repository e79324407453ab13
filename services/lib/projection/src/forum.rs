//! Rows as the forum's messages and topics.

use subcrew_proto as pb;

use super::{Page, Snapshot};
use crate::database::Row;

impl Snapshot {
    /// The newest of a topic's messages, oldest first. The next page has older ones.
    pub async fn messages(
        &mut self,
        topic: &str,
        page: &Page,
    ) -> sqlx::Result<(Vec<pb::ForumMessage>, String)> {
        let sql = "SELECT * FROM messages
                   WHERE project = $1 AND topic = $2 AND (position, seq) < ($3, $4)
                   ORDER BY position DESC, seq DESC LIMIT $5";
        let (position, seq, _) = page.after.clone().unwrap_or((i64::MAX, 0, String::new()));
        let sql = self.query(sql, topic).bind(position).bind(seq);
        let mut found = Vec::new();
        for row in self.transaction.all(sql.bind(page.rows_to_fetch())).await? {
            let key = (row.get("position")?, row.get("seq")?, String::new());
            found.push((key, message(&row)?));
        }
        let (mut messages, next) = page.cut(found);
        messages.reverse();
        Ok((messages, next))
    }

    /// The message that `command` posted in the entry at `position`. A run may have added others to it.
    pub async fn message_at(
        &mut self,
        topic: &str,
        position: u64,
        command: &str,
    ) -> sqlx::Result<pb::ForumMessage> {
        let sql = "SELECT * FROM messages WHERE project = $1 AND topic = $2 AND position = $3
                       AND command_id = $4
                   ORDER BY seq LIMIT 1";
        let sql = self.query(sql, topic).bind(position).bind(command);
        message(&self.transaction.one(sql).await?)
    }

    pub async fn topics(
        &mut self,
        prefix: &str,
        page: &Page,
    ) -> sqlx::Result<(Vec<pb::Topic>, String)> {
        let sql = "SELECT * FROM topics WHERE project = $1 AND substr(topic, 1, length($2)) = $2
                       AND (last_at, topic) < ($3, $4)
                   ORDER BY last_at DESC, topic DESC LIMIT $5";
        let (last_at, _, topic) = page.after.clone().unwrap_or((i64::MAX, 0, String::new()));
        let sql = self.query(sql, prefix).bind(last_at).bind(topic);
        let mut found = Vec::new();
        for row in self.transaction.all(sql.bind(page.rows_to_fetch())).await? {
            let last_at: i64 = row.get("last_at")?;
            let topic = pb::Topic {
                topic: row.get("topic")?,
                messages: row.get("messages")?,
                last_ms: last_at * 1000,
            };
            found.push(((last_at, 0, topic.topic.clone()), topic));
        }
        Ok(page.cut(found))
    }
}

fn message(row: &Row) -> sqlx::Result<pb::ForumMessage> {
    Ok(from_row!(row => pb::ForumMessage {
        topic, body, author, created_ms
    }))
}
