//! What events do to nodes, their edges and the forum.

use subcrew_proto::{self as pb, Stage, Status, event::Kind};

use super::{Batch, Node, Place, json};
use crate::{
    database::{Insert, Value},
    is_executable,
};

const fn unless_there(into: &'static str) -> Insert {
    let on_conflict = "ON CONFLICT DO NOTHING";
    Insert { into, on_conflict }
}

const BODIES: Insert = unless_there("bodies (project, node, body)");
const TAGS: Insert = unless_there("tags (project, node, tag)");
const EDGES: Insert = unless_there("edges (project, node, blocker, created_seq)");
const MESSAGES: Insert =
    unless_there("messages (project, topic, seq, position, created_ms, author, body, command_id)");

/// Postgres would refuse a much longer key, and the projection would stop at it for good.
const LONGEST_INDEXED_TAG: usize = 1024;

impl Place<'_> {
    pub(super) fn change_graph(&self, kind: &Kind, batch: &mut Batch) {
        let (id, now) = (&self.event.node, self.entry.time_ms);
        match kind {
            Kind::NodeCreated(created) => self.node_created(created, batch),
            Kind::NodeEdited(edited) => self.node_edited(edited, batch),
            Kind::TaskAmended(amended) => self.task_amended(amended, batch),
            Kind::NodeAdopted(adopted) => self.edit(batch, |node| {
                node.run.clone_from(&self.event.run);
                (node.flow, node.stage) = (adopted.flow, first_stage(adopted.flow));
                (node.files, node.since_ms) = (json(&adopted.files), now);
                // A node with a flow starts with no outcome, whatever it was given by hand.
                if adopted.flow != 0 {
                    (node.outcome, node.activity, node.detail) = (0, 0, String::new());
                }
            }),
            Kind::ParentChanged(changed) => self.edit(batch, |node| {
                node.parent.clone_from(&changed.parent);
                (node.parent_seq, node.updated_ms) = (self.seq, now);
            }),
            Kind::StatusChanged(changed) => self.edit(batch, |node| {
                // Becoming ready is no update of the node itself.
                if node.status != changed.status {
                    node.updated_ms = now;
                }
                (node.status, node.outcome) = (changed.status, changed.outcome);
                node.ready = changed.ready;
            }),
            Kind::StageEntered(entered) => self.edit(batch, |node| {
                (node.stage, node.rounds, node.since_ms) = (entered.stage, entered.round, now);
            }),
            Kind::ReviewFinished(review) => self.edit(batch, |node| node.gate = gate(&review.gate)),
            Kind::NoChangeConfirmed(_) => self.edit(batch, |node| node.no_change = true),
            Kind::NodeClosed(closed) => self.outcome(closed, batch),
            Kind::WorkSubmitted(_) | Kind::CheckFinished(_) => self.edit(batch, |node| {
                node.evidence = evidence(subcrew_view::evidence::in_event(kind));
            }),
            Kind::NodeReopened(_) => {
                self.outcome(&pb::NodeClosed::default(), batch);
                self.edit(batch, |node| node.evidence = evidence(None));
            }
            // An edge is shown on the node that blocks.
            Kind::EdgeAdded(pb::EdgeAdded { blocker }) => {
                batch.insert(EDGES, self.row(id, [blocker.into(), self.seq.into()]));
                batch.edit(blocker, |node| node.updated_ms = now);
            }
            Kind::EdgeRemoved(pb::EdgeRemoved { blocker }) => {
                let sql = "DELETE FROM edges WHERE project = $1 AND node = $2 AND blocker = $3";
                batch.execute_after(EDGES, self.about(id, sql).bind(blocker));
                batch.edit(blocker, |node| node.updated_ms = now);
            }
            Kind::MessagePosted(message) => self.message_posted(message, batch),
            _ => {}
        }
    }

    fn node_created(&self, created: &pb::NodeCreated, batch: &mut Batch) {
        let (id, now) = (&self.event.node, self.entry.time_ms);
        let is_added = created.flow() == pb::Flow::Unspecified && !self.event.run.is_empty();
        *batch.nodes.of(id) = vec![Node {
            origin: if is_added {
                pb::Origin::Added.into()
            } else {
                created.origin
            },
            run: self.event.run.clone(),
            created_seq: self.seq,
            key: created.key.clone(),
            title: created.title.clone(),
            tags: json(&created.tags),
            files: json(&created.files),
            parent: created.parent.clone(),
            parent_seq: self.seq,
            priority: created.priority,
            status: Status::Open.into(),
            created_ms: now,
            updated_ms: now,
            flow: created.flow,
            lens: created.lens,
            gate: gate(&[]),
            evidence: evidence(None),
            stage: first_stage(created.flow),
            since_ms: now,
            ..Node::default()
        }];
        batch.insert(BODIES, self.row(id, [Value::from(&created.body)]));
        self.tag(&created.tags, batch);
    }

    /// Its status and outcome come with a StatusChanged.
    fn node_edited(&self, edited: &pb::NodeEdited, batch: &mut Batch) {
        let id = &self.event.node;
        self.edit(batch, |node| {
            (node.title, node.tags) = (edited.title.clone(), json(&edited.tags));
            (node.priority, node.updated_ms) = (edited.priority, self.entry.time_ms);
        });
        let body = "UPDATE bodies SET body = $3 WHERE project = $1 AND node = $2";
        batch.execute_after(BODIES, self.about(id, body).bind(&edited.body));
        let untag = "DELETE FROM tags WHERE project = $1 AND node = $2";
        batch.execute_after(TAGS, self.about(id, untag));
        self.tag(&edited.tags, batch);
    }

    fn task_amended(&self, amended: &pb::TaskAmended, batch: &mut Batch) {
        self.edit(batch, |node| {
            (node.key, node.title) = (amended.key.clone(), amended.title.clone());
            (node.files, node.updated_ms) = (json(&amended.files), self.entry.time_ms);
        });
        let body = "UPDATE bodies SET body = $3 WHERE project = $1 AND node = $2";
        batch.execute_after(
            BODIES,
            self.about(&self.event.node, body).bind(&amended.body),
        );
    }

    fn tag(&self, tags: &[String], batch: &mut Batch) {
        for tag in tags.iter().filter(|tag| tag.len() <= LONGEST_INDEXED_TAG) {
            batch.insert(TAGS, self.row(&self.event.node, [tag.into()]));
        }
    }

    fn outcome(&self, closed: &pb::NodeClosed, batch: &mut Batch) {
        self.edit(batch, |node| {
            (node.outcome, node.withdrawn) = (closed.outcome, closed.withdrawn);
            (node.detail, node.updated_ms) = (closed.reason.clone(), self.entry.time_ms);
            (node.activity, node.retry_at_ms, node.gate) = (0, 0, gate(&[]));
        });
    }

    fn message_posted(&self, message: &pb::MessagePosted, batch: &mut Batch) {
        let rest = [
            self.seq.into(),
            self.position.into(),
            self.entry.time_ms.into(),
            Value::from(&message.author),
            Value::from(&message.body),
            self.act.command_id.into(),
        ];
        batch.insert(MESSAGES, self.row(&message.topic, rest));
        let topic = batch.topics.entry(message.topic.clone()).or_default();
        *topic = (topic.0 + 1, self.entry.time_ms / 1000);
    }
}

fn first_stage(flow: i32) -> i32 {
    match is_executable(flow) {
        true => Stage::Pending.into(),
        false => Stage::Unspecified.into(),
    }
}

fn evidence(found: Option<&pb::Evidence>) -> String {
    serde_json::json!(found).to_string()
}

fn gate(risks: &[pb::Risk]) -> String {
    let listed = |risk: &pb::Risk| serde_json::json!([risk.class, risk.path, risk.why, risk.lines]);
    serde_json::Value::from_iter(risks.iter().map(listed)).to_string()
}
