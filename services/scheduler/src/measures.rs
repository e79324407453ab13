//! Metrics and spans that follow from the log. Every scheduler keeps count, but only the one that
//! appended an entry records what it ends, so that replicas and replays record nothing twice.

use std::{
    collections::HashMap,
    ops::Range,
    time::{Duration, SystemTime},
};

use subcrew_bus::{Bus, Pool};
use subcrew_proto::{self as pb, Flow, Role, Stage, Word, event::Kind};
use subcrew_telemetry::{KeyValue, NodeTrace, exports_metrics, metrics};

const BETWEEN_LOOKS: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Measures {
    /// The open nodes of runs.
    nodes: HashMap<String, Node>,
    /// The jobs that have no outcome yet.
    jobs: HashMap<u32, Job>,
}

#[derive(Default)]
struct Node {
    key: String,
    began_ms: i64,
    /// And since when.
    stage: Option<(Stage, i64)>,
    round: u32,
    /// It has been implemented, so its rounds count.
    is_code: bool,
}

struct Job {
    pool: Option<Pool>,
    /// Until its first claim.
    waiting_since_ms: Option<i64>,
    role: Role,
}

fn since(ms: i64, entry: &pb::Entry) -> Range<SystemTime> {
    let time = |ms: i64| SystemTime::UNIX_EPOCH + Duration::from_millis(ms.max(0) as u64);
    // Two schedulers' clocks may differ.
    time(ms)..time(entry.time_ms.max(ms))
}

fn seconds_since(ms: i64, entry: &pb::Entry) -> f64 {
    entry.time_ms.saturating_sub(ms).max(0) as f64 / 1000.
}

fn project(entry: &pb::Entry) -> KeyValue {
    KeyValue::new("subcrew.project", entry.project.clone())
}

impl Measures {
    pub fn take_in(&mut self, entry: &pb::Entry, own: bool) {
        for event in entry.events.iter().filter(|event| !event.run.is_empty()) {
            self.follow_node(entry, event, own);
            self.follow_job(entry, event, own);
        }
    }

    fn follow_node(&mut self, entry: &pb::Entry, event: &pb::Event, own: bool) -> Option<()> {
        let trace = || NodeTrace::of(&entry.project, &event.node);
        let fresh = |key: &str| Node {
            key: key.into(),
            began_ms: entry.time_ms,
            ..Node::default()
        };
        let end_stage = |node: &mut Node| {
            if let (Some((stage, ms)), true) = (node.stage.take(), own) {
                let labels = [project(entry), KeyValue::new("subcrew.stage", stage.word())];
                let seconds = seconds_since(ms, entry);
                metrics().stage_duration.record(seconds, &labels);
                let round = KeyValue::new("subcrew.round", i64::from(node.round));
                let name = format!("stage {}", stage.word());
                trace().record_part(name, since(ms, entry), vec![round]);
            }
        };
        match event.kind.as_ref()? {
            Kind::NodeCreated(created) if created.flow() != Flow::Ask => {
                self.nodes.insert(event.node.clone(), fresh(&created.key));
            }
            Kind::NodeAdopted(_)
            | Kind::NodeReopened(_)
            | Kind::RunStarted(_)
            | Kind::RunReopened(_) => {
                let node = self.nodes.entry(event.node.clone());
                node.or_insert_with(|| fresh(""));
            }
            Kind::StageEntered(entered) if entered.stage() != Stage::Closed => {
                let node = self.nodes.get_mut(&event.node)?;
                end_stage(node);
                node.stage = Some((entered.stage(), entry.time_ms));
                node.round = entered.round;
                node.is_code |= entered.stage() == Stage::Implement;
            }
            Kind::NodeClosed(closed) => {
                let mut node = self.nodes.remove(&event.node).filter(|_| own)?;
                end_stage(&mut node);
                let outcome = KeyValue::new("subcrew.outcome", closed.outcome().word());
                let mut labels = vec![project(entry), outcome];
                if node.is_code {
                    metrics().task_rounds.record(node.round.into(), &labels);
                }
                labels.extend([
                    KeyValue::new("subcrew.run", event.run.clone()),
                    KeyValue::new("subcrew.node", event.node.clone()),
                    KeyValue::new("subcrew.task", node.key),
                ]);
                let name = if event.node == event.run {
                    "run"
                } else {
                    "task"
                };
                trace().record_root(name.into(), since(node.began_ms, entry), labels);
            }
            _ => {}
        }
        Some(())
    }

    fn follow_job(&mut self, entry: &pb::Entry, event: &pb::Event, own: bool) -> Option<()> {
        match event.kind.as_ref()? {
            Kind::JobRequested(requested) => {
                let job = Job {
                    pool: requested.kind().pool(),
                    waiting_since_ms: Some(entry.time_ms),
                    role: Role::Unspecified,
                };
                self.jobs.insert(requested.job, job);
            }
            Kind::JobClaimed(claimed) => {
                let job = self.jobs.get_mut(&claimed.job)?;
                job.role = claimed.role();
                let ms = job.waiting_since_ms.take().filter(|_| own)?;
                let labels = [KeyValue::new("subcrew.pool", job.pool?.name())];
                let seconds = seconds_since(ms, entry);
                metrics().queue_wait.record(seconds, &labels);
            }
            Kind::JobEnded(ended) => {
                let job = self.jobs.remove(&ended.job).filter(|_| own)?;
                if ended.usage.is_some() {
                    record_usage(entry, job.role, &ended.unrecorded_usage());
                }
            }
            Kind::UsageRecorded(used) if own => record_usage(entry, used.role(), &used.usage?),
            _ => {}
        }
        Some(())
    }
}

fn record_usage(entry: &pb::Entry, role: Role, usage: &pb::Usage) {
    let role = KeyValue::new("gen_ai.agent.name", role.word());
    for (kind, tokens) in [
        ("input", usage.input_tokens),
        ("cached", usage.cached_tokens),
        ("output", usage.output_tokens),
    ] {
        let kind = KeyValue::new("gen_ai.token.type", kind);
        let labels = [project(entry), role.clone(), kind];
        metrics().agent_tokens.add(tokens, &labels);
    }
    if let Some(usd) = usage.cost_usd {
        metrics().agent_cost.add(usd, &[project(entry), role]);
    }
}

/// Keeps the queues' depths up to date, if anyone collects them. Never returns.
pub async fn queues(bus: &Bus) {
    while exports_metrics() {
        // In an outage the last depths stand.
        if let Ok(queues) = bus.queues().await {
            for pool in Pool::ALL {
                let own = queues.iter().filter(|queue| queue.pool == pool);
                let waiting = own.map(|queue| queue.waiting as u64).sum();
                let labels = [KeyValue::new("subcrew.pool", pool.name())];
                metrics().queue_depth.record(waiting, &labels);
            }
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
    std::future::pending().await
}
