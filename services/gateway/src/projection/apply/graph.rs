//! What the protocol's events do to the rows: nodes, edges, the forum and tokens.

use subcrew_proto::{self as pb, Stage, Status};

use super::{Place, Statement, json};
use crate::projection::is_executable;

impl Place<'_> {
    pub(super) fn node_created(&self, created: &pb::NodeCreated) -> Vec<Statement> {
        let node = self.node(
            "INSERT INTO nodes (project, id, run, created_seq, parent_seq, key, title, tags, files,
                 parent, priority, status, flow, stage, since_ms, created_ms, updated_ms, lens)
             VALUES ($1, $2, $3, $4, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $14, $14, $15)
             ON CONFLICT DO NOTHING",
        );
        let node = node
            .bind(&self.event.run)
            .bind(self.seq)
            .bind(&created.key)
            .bind(&created.title)
            .bind(json(&created.tags))
            .bind(json(&created.files))
            .bind(&created.parent)
            .bind(i64::from(created.priority))
            .bind(i32::from(Status::Open))
            .bind(created.flow)
            .bind(first_stage(created.flow))
            .bind(self.entry.time_ms)
            .bind(created.lens);
        let mut changes = vec![node, self.body(&created.body)];
        changes.extend(created.tags.iter().map(|tag| self.tag(tag)));
        changes
    }

    /// Its status and outcome come with a StatusChanged.
    pub(super) fn node_edited(&self, edited: &pb::NodeEdited) -> Vec<Statement> {
        let node = self.node(
            "UPDATE nodes SET title = $3, tags = $4, priority = $5, updated_ms = $6
             WHERE project = $1 AND id = $2",
        );
        let node = node
            .bind(&edited.title)
            .bind(json(&edited.tags))
            .bind(i64::from(edited.priority))
            .bind(self.entry.time_ms);
        let untagged = self.node("DELETE FROM tags WHERE project = $1 AND node = $2");
        let mut changes = vec![node, self.body(&edited.body), untagged];
        changes.extend(edited.tags.iter().map(|tag| self.tag(tag)));
        changes
    }

    fn body(&self, body: &str) -> Statement {
        self.node(
            "INSERT INTO bodies (project, node, body) VALUES ($1, $2, $3)
             ON CONFLICT (project, node) DO UPDATE SET body = $3",
        )
        .bind(body)
    }

    fn tag(&self, tag: &str) -> Statement {
        self.node(
            "INSERT INTO tags (project, node, tag) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        )
        .bind(tag)
    }

    /// A node with a flow starts with no outcome, whatever it was given by hand.
    pub(super) fn node_adopted(&self, adopted: &pb::NodeAdopted) -> Statement {
        self.node(
            "UPDATE nodes SET run = $3, flow = $4, stage = $5, files = $6, since_ms = $7,
                 outcome = CASE WHEN $4 = 0 THEN outcome ELSE 0 END
             WHERE project = $1 AND id = $2",
        )
        .bind(&self.event.run)
        .bind(adopted.flow)
        .bind(first_stage(adopted.flow))
        .bind(json(&adopted.files))
        .bind(self.entry.time_ms)
    }

    pub(super) fn parent_changed(&self, changed: &pb::ParentChanged) -> Statement {
        self.node(
            "UPDATE nodes SET parent = $3, parent_seq = $4, updated_ms = $5
             WHERE project = $1 AND id = $2",
        )
        .bind(&changed.parent)
        .bind(self.seq)
        .bind(self.entry.time_ms)
    }

    /// Becoming ready is no update of the node itself.
    pub(super) fn status_changed(&self, changed: &pb::StatusChanged) -> Statement {
        self.node(
            "UPDATE nodes SET status = $3, outcome = $4, ready = $5,
                 updated_ms = CASE WHEN status = $3 THEN updated_ms ELSE $6 END
             WHERE project = $1 AND id = $2",
        )
        .bind(changed.status)
        .bind(changed.outcome)
        .bind(changed.ready)
        .bind(self.entry.time_ms)
    }

    pub(super) fn edge_added(&self, edge: &pb::EdgeAdded) -> Vec<Statement> {
        let added = self.node(
            "INSERT INTO edges (project, node, blocker, created_seq) VALUES ($1, $2, $3, $4)
             ON CONFLICT DO NOTHING",
        );
        let added = added.bind(&edge.blocker).bind(self.seq);
        vec![added, self.source_updated(&edge.blocker)]
    }

    pub(super) fn edge_removed(&self, edge: &pb::EdgeRemoved) -> Vec<Statement> {
        let removed =
            self.node("DELETE FROM edges WHERE project = $1 AND node = $2 AND blocker = $3");
        vec![
            removed.bind(&edge.blocker),
            self.source_updated(&edge.blocker),
        ]
    }

    /// An edge is shown on the node that blocks.
    fn source_updated(&self, blocker: &str) -> Statement {
        sqlx::query("UPDATE nodes SET updated_ms = $3 WHERE project = $1 AND id = $2")
            .bind(&self.entry.project)
            .bind(blocker)
            .bind(self.entry.time_ms)
    }

    pub(super) fn message_posted(&self, message: &pb::MessagePosted) -> Vec<Statement> {
        let of_topic = |sql: &'static str| -> Statement {
            sqlx::query(sql)
                .bind(&self.entry.project)
                .bind(&message.topic)
        };
        let posted = of_topic(
            "INSERT INTO messages (project, topic, seq, created_ms, author, body, position)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
        );
        let posted = posted
            .bind(self.seq)
            .bind(self.entry.time_ms)
            .bind(&message.author)
            .bind(&message.body)
            .bind(self.position);
        let counted = of_topic(
            "INSERT INTO topics (project, topic, messages, last_at) VALUES ($1, $2, 1, $3)
             ON CONFLICT (project, topic) DO UPDATE SET messages = topics.messages + 1, last_at = $3",
        );
        vec![posted, counted.bind(self.entry.time_ms / 1000)]
    }

    pub(super) fn token_issued(&self, token: &pb::TokenIssued) -> Statement {
        self.node(
            "INSERT INTO tokens (project, node, hash) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        )
        .bind(&token.hash)
    }
}

fn first_stage(flow: i32) -> i32 {
    match is_executable(flow) {
        true => Stage::Pending.into(),
        false => Stage::Unspecified.into(),
    }
}
