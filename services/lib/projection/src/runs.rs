//! Rows as runs, nodes and turns. Ids must be complete, not prefixes.

use std::collections::HashMap;

use subcrew_proto::{self as pb, Activity, RunState, event::Kind};

use super::{Snapshot, is_executable};
use crate::{
    apply::rows::{Table, Turn},
    database::Row,
    events::kind,
};

/// The nodes whose `$column` is $2, in the order of creation.
macro_rules! nodes_by {
    ($column:literal) => {
        concat!(
            "SELECT *, EXISTS (
                 SELECT 1 FROM asks WHERE project = $1 AND about = nodes.id AND closed_by IS NULL
             ) AS asking, (
                 SELECT COALESCE(MAX(since_ms), 0) FROM jobs WHERE project = $1 AND node = nodes.id
             ) AS job_since_ms
             FROM nodes WHERE project = $1 AND ",
            $column,
            " = $2 ORDER BY created_seq"
        )
    };
}

/// Those nodes' edges to blockers whose flow is not $3, or that are tasks all the same.
macro_rules! edges_by {
    ($column:literal) => {
        concat!(
            "SELECT node, blocker FROM edges WHERE project = $1
                 AND node IN (SELECT id FROM nodes WHERE project = $1 AND ",
            $column,
            " = $2)
                 AND NOT EXISTS (
                     SELECT 1 FROM nodes WHERE project = $1 AND id = edges.blocker AND flow = $3
                         AND key = ''
                 )
             ORDER BY created_seq"
        )
    };
}

impl Snapshot {
    /// None if there is no such run.
    pub async fn state(&mut self, run: &str) -> sqlx::Result<Option<RunState>> {
        let sql = "SELECT state FROM runs WHERE project = $1 AND id = $2";
        let rows = self.rows(sql, run).await?;
        let state = rows
            .first()
            .map(|row| row.get::<i32>("state"))
            .transpose()?;
        Ok(state.map(|state| state.try_into().unwrap_or_default()))
    }

    /// The number and time of the run's last event.
    pub async fn last_event(&mut self, run: &str) -> sqlx::Result<(u64, i64)> {
        let sql = "SELECT seq, time_ms FROM events WHERE project = $1 AND run = $2
                   ORDER BY seq DESC LIMIT 1";
        let row = self.row(sql, run).await?;
        Ok((row.get("seq")?, row.get("time_ms")?))
    }

    async fn event(&mut self, seq: u64) -> sqlx::Result<Option<Kind>> {
        if seq == 0 {
            return Ok(None);
        }
        let sql = self.query("SELECT * FROM events WHERE project = $1 AND seq = $2", seq);
        kind(&self.transaction.one(sql).await?)
    }

    async fn started(&mut self, seq: u64) -> sqlx::Result<pb::RunStarted> {
        match self.event(seq).await? {
            Some(Kind::RunStarted(started)) => Ok(started),
            _ => Err(sqlx::Error::RowNotFound),
        }
    }

    /// How the run began.
    pub async fn start_of(&mut self, run: &str) -> sqlx::Result<pb::RunStarted> {
        let sql = "SELECT created_seq FROM runs WHERE project = $1 AND id = $2";
        let seq = self.row(sql, run).await?.get("created_seq")?;
        self.started(seq).await
    }

    pub async fn run(&mut self, id: &str) -> sqlx::Result<pb::Run> {
        let row = self
            .row("SELECT * FROM runs WHERE project = $1 AND id = $2", id)
            .await?;
        let started = self.started(row.get("created_seq")?).await?;
        let source = match self.event(row.get("amended_seq")?).await? {
            Some(Kind::RunAmended(amended)) => amended.source,
            _ => started.source.clone(),
        };
        let (seq, updated_ms) = self.last_event(id).await?;
        let nodes = self.nodes(nodes_by!("run"), edges_by!("run"), id).await?;
        let root = nodes.iter().find(|(node, _)| node.id == id);
        let title = root.map(|(root, _)| root.title.clone()).unwrap_or_default();
        let usage = subcrew_view::usage::sum(nodes.iter().filter_map(|(node, _)| node.usage));
        let tasks = nodes
            .into_iter()
            .filter_map(|(node, is_task)| is_task.then_some(node));
        let mut reason: String = row.get("reason")?;
        if reason.is_empty() {
            reason = row.get("waits_on")?;
        }
        let sql = "SELECT class FROM allowed_risks WHERE project = $1 AND run = $2 ORDER BY class";
        let allowed = self.rows(sql, id).await?;
        let open = "SELECT events.*, asks.id, COALESCE(gate, '[]') AS gate FROM asks
                    JOIN events ON events.project = $1 AND events.seq = asks.created_seq
                    LEFT JOIN nodes ON nodes.project = $1 AND nodes.id = about
                    WHERE asks.project = $1 AND asks.run = $2 AND closed_by IS NULL
                    ORDER BY asks.created_seq";
        let asks = self.rows(open, id).await?;
        let mut warnings: Vec<String> = row.json("warnings")?;
        let sql = "SELECT warning FROM run_warnings WHERE project = $1 AND run = $2 ORDER BY seq";
        for row in self.rows(sql, id).await? {
            warnings.push(row.get("warning")?);
        }
        let allowed = allowed.iter().map(|row| row.get("class"));
        let asks = asks.iter().map(|row| ask(row, id, &started));
        let mut run = from_row!(row => pb::Run {
            state, base, head, branch, started_ms, plan_blob, report, goal, disposal, target,
            schedule, since_ms;
            id: id.into(),
            title,
            reason,
            tasks: tasks.collect(),
            asks: asks.collect::<Result<_, _>>()?,
            warnings,
            forge: self.forge_status(id).await?,
            usage: Some(usage),
            seq,
            updated_ms,
            allowed: allowed.collect::<Result<_, _>>()?,
            stages: started.task_stages().into_iter().map(Into::into).collect(),
            source: Some(pb::RunSource {
                branch: started.branch().into(),
                ..source.unwrap_or_default()
            }),
            reviews: started.review.iter().map(|it| &*it.commit).collect(),
            view: None,
        });
        subcrew_view::run::fill_views(&mut run);
        Ok(run)
    }

    /// The job of the run's last errand, and the number of the event that requested it.
    pub async fn errand(&mut self, run: &str) -> sqlx::Result<(u32, u64)> {
        let sql = "SELECT errand_job, errand_seq FROM runs WHERE project = $1 AND id = $2";
        let row = self.row(sql, run).await?;
        Ok((row.get("errand_job")?, row.get("errand_seq")?))
    }

    pub async fn node(&mut self, id: &str) -> sqlx::Result<pb::Node> {
        let mut nodes = self.nodes(nodes_by!("id"), edges_by!("id"), id).await?;
        let (mut node, _) = nodes.pop().ok_or(sqlx::Error::RowNotFound)?;
        node.view = Some(subcrew_view::node::view(&node));
        Ok(node)
    }

    /// Each with whether it is one of its run's tasks.
    async fn nodes(
        &mut self,
        nodes: &'static str,
        edges: &'static str,
        id: &str,
    ) -> sqlx::Result<Vec<(pb::Node, bool)>> {
        let mut blockers = HashMap::<String, Vec<String>>::new();
        let edges = self.query(edges, id).bind(i32::from(pb::Flow::Ask));
        for edge in self.transaction.all(edges).await? {
            let of_node = blockers.entry(edge.get("node")?).or_default();
            of_node.push(edge.get("blocker")?);
        }
        let rows = self.rows(nodes, id).await?;
        let nodes = rows.iter().map(|row| {
            let mut node = node(row, &mut blockers)?;
            // One that was added by hand shows before the run takes it on.
            let is_added = node.origin() == pb::Origin::Added
                && node.flow() == pb::Flow::Unspecified
                && !node.tags.iter().any(|tag| tag == "kind:ask");
            let is_manual = node.flow() == pb::Flow::Ask && !node.key.is_empty();
            if is_added || is_manual {
                node.set_stage(match node.outcome() {
                    pb::Outcome::Unspecified => pb::Stage::Pending,
                    _ => pb::Stage::Closed,
                });
            }
            let is_task =
                (is_executable(node.flow) || is_manual) && !row.get::<bool>("withdrawn")?;
            Ok((node, is_task || is_added))
        });
        let mut nodes = nodes.collect::<sqlx::Result<Vec<_>>>()?;
        for (node, _) in &mut nodes {
            if node.lens() != pb::Lens::Unspecified && node.outcome() == pb::Outcome::Success {
                node.verdict = self.last_verdict(&node.id).await?;
            }
        }
        Ok(nodes)
    }

    async fn last_verdict(&mut self, node: &str) -> sqlx::Result<i32> {
        let mut events = self.node_events(node).await?.into_iter().rev();
        let verdict = events.find_map(|logged| match logged.event?.kind? {
            Kind::ReviewFinished(review) => Some(review.verdict),
            _ => None,
        });
        Ok(verdict.unwrap_or_default())
    }

    /// The node's turns from the lease `first` on, in order.
    pub async fn turns(&mut self, node: &str, first: u32) -> sqlx::Result<Vec<Turn>> {
        let sql = "SELECT * FROM turns WHERE project = $1 AND node = $2 AND lease >= $3
                   ORDER BY lease";
        let rows = self.transaction.all(self.query(sql, node).bind(first));
        rows.await?.iter().map(Turn::read).collect()
    }
}

fn node(row: &Row, blockers: &mut HashMap<String, Vec<String>>) -> sqlx::Result<pb::Node> {
    let id: String = row.get("id")?;
    Ok(from_row!(row => pb::Node {
        run, key, title, stage, outcome, rounds, detail, retry_at_ms, since_ms, lens, no_change,
        flow, parent, wait_cause, job_since_ms, queued_ms, ran_ms, origin;
        blocked_by: blockers.remove(&id).unwrap_or_default(),
        id,
        tags: row.json("tags")?,
        files: row.json("files")?,
        evidence: row.json("evidence")?,
        activity: if row.get("asking")? {
            Activity::Asking.into()
        } else {
            row.get("activity")?
        },
        view: None,
        verdict: 0,
        usage: Some(from_row!(row => pb::Usage {
            input_tokens, cached_tokens, output_tokens, cost_usd, duration_ms
        })),
    }))
}

fn ask(row: &Row, run: &str, started: &pb::RunStarted) -> sqlx::Result<pb::Ask> {
    let Some(Kind::AskOpened(opened)) = kind(row)? else {
        return Err(sqlx::Error::RowNotFound);
    };
    let offers = opened.offers(started);
    let mut gate: Vec<[String; 4]> = row.json("gate")?;
    gate.retain(|_| offers.kind == pb::AskKind::Gate);
    let risk = |[class, path, why, lines]: [String; 4]| pb::Risk {
        class,
        path,
        why,
        lines,
        ..Default::default()
    };
    let mut ask = pb::Ask {
        id: row.get("id")?,
        kind: opened.kind,
        cause: opened.cause,
        gate: gate.into_iter().map(risk).collect(),
        node: opened.about,
        question: opened.question,
        risks: opened.risks,
        view: None,
    };
    ask.view = Some(subcrew_view::ask::view(&ask, offers, ask.node == run));
    Ok(ask)
}
