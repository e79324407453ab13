//! The changes that a project's entries bring, gathered into few statements.

use std::collections::{BTreeMap, BTreeSet};

use subcrew_proto::{self as pb, event::Kind};

use super::rows::{Job, Node, Rows, Turn};
use crate::database::{Insert, Sql, Transaction, Value};

const TOPICS: Insert = Insert {
    into: "topics (project, topic, messages, last_at)",
    on_conflict: "ON CONFLICT (project, topic) DO UPDATE
                  SET messages = topics.messages + excluded.messages, last_at = excluded.last_at",
};

pub struct Batch {
    pub nodes: Rows<Node>,
    pub turns: Rows<Turn>,
    pub jobs: Rows<Job>,
    /// Each topic's new messages, and the second of its last.
    pub topics: BTreeMap<String, (i64, i64)>,
    steps: Vec<Step>,
    /// They come after all steps.
    inserts: BTreeMap<Insert, Vec<Vec<Value>>>,
}

enum Step {
    Insert(Insert, Vec<Vec<Value>>),
    Execute(Sql),
}

impl Batch {
    /// With the rows that the events may change.
    pub async fn load(
        transaction: &mut Transaction,
        project: &str,
        events: &[&pb::Event],
    ) -> sqlx::Result<Self> {
        let (mut nodes, mut working) = (BTreeSet::new(), BTreeSet::new());
        for event in events {
            nodes.insert(event.node.as_str());
            match &event.kind {
                Some(Kind::RunStarted(_) | Kind::PlanRead(_)) => nodes.insert(&event.run),
                Some(Kind::EdgeAdded(edge)) => nodes.insert(&edge.blocker),
                Some(Kind::EdgeRemoved(edge)) => nodes.insert(&edge.blocker),
                Some(Kind::AskOpened(ask)) => nodes.insert(&ask.about),
                Some(
                    Kind::JobRequested(_)
                    | Kind::JobClaimed(_)
                    | Kind::JobWaited(_)
                    | Kind::JobEnded(_),
                ) => working.insert(event.node.as_str()),
                _ => continue,
            };
        }
        Ok(Self {
            nodes: Rows::load(transaction, project, nodes).await?,
            turns: Rows::load(transaction, project, working.clone()).await?,
            jobs: Rows::load(transaction, project, working).await?,
            topics: BTreeMap::new(),
            steps: Vec::new(),
            inserts: BTreeMap::new(),
        })
    }

    pub fn edit(&mut self, node: &str, change: impl FnOnce(&mut Node)) {
        if let Some(node) = self.nodes.of(node).first_mut() {
            change(node);
        }
    }

    pub fn insert(&mut self, into: Insert, row: Vec<Value>) {
        self.inserts.entry(into).or_default().push(row);
    }

    /// For a statement about a table that [`Self::insert`] adds nothing to.
    pub fn execute(&mut self, sql: Sql) {
        self.steps.push(Step::Execute(sql));
    }

    /// For a statement that must see the rows that were added with `into` so far.
    pub fn execute_after(&mut self, into: Insert, sql: Sql) {
        let rows = self.inserts.remove(&into).unwrap_or_default();
        self.steps.push(Step::Insert(into, rows));
        self.execute(sql);
    }

    pub async fn store(mut self, transaction: &mut Transaction, project: &str) -> sqlx::Result<()> {
        for (topic, (messages, last_at)) in std::mem::take(&mut self.topics) {
            let row = [
                project.into(),
                topic.into(),
                messages.into(),
                last_at.into(),
            ];
            self.insert(TOPICS, row.into());
        }
        for step in self.steps {
            match step {
                Step::Insert(into, rows) => transaction.insert(into, rows).await?,
                Step::Execute(sql) => transaction.execute(sql).await?,
            }
        }
        for (into, rows) in self.inserts {
            transaction.insert(into, rows).await?;
        }
        self.nodes.store(transaction, project).await?;
        self.turns.store(transaction, project).await?;
        self.jobs.store(transaction, project).await
    }
}
