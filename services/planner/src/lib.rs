//! The planner: turns a plan into tasks, and compiles each task's brief.
//!
//! The plan is read here, once. No later job sees it. The planner writes no code and runs no git.

mod source;

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt};
use prost::Message;
use subcrew_bus::{Bus, Pool, Worker};
use subcrew_host::Host;
use subcrew_plan::{Plan, TaskState};
use subcrew_proto::{self as pb, plan_report::Task};
use subcrew_turn::Turn;
use tokio_util::sync::CancellationToken;

pub use source::encode;

const BRIEFS_AT_ONCE: usize = 16;

pub async fn serve(
    bus: Bus,
    worker: Worker,
    host: Host,
    shutdown: CancellationToken,
) -> Result<()> {
    subcrew_turn::serve(bus, Pool::Planner, worker, host, shutdown, read_plan).await
}

async fn read_plan(Turn { bus, job, .. }: Turn) -> Result<pb::Report> {
    let Some(pb::job::Kind::ReadPlan(read)) = job.kind else {
        bail!("the planner does not know this kind of job");
    };
    let source = pb::PlanSource::decode(bus.blob(&read.source_blob).await?.as_slice())?;
    let report = match source::read(source) {
        Ok(plan) => compile(&bus, &plan).await?,
        Err(fault) => pb::PlanReport {
            fault,
            ..Default::default()
        },
    };
    Ok(pb::report::Result::Plan(report).into())
}

async fn compile(bus: &Bus, plan: &Plan) -> Result<pb::PlanReport> {
    let briefed = tasks(plan)
        .into_iter()
        .enumerate()
        .map(|(i, mut task)| async move {
            if !task.finished {
                task.brief_blob = bus.put_blob(plan.brief(&plan.tasks[i]).as_bytes()).await?;
            }
            anyhow::Ok(task)
        });
    let briefed = futures::stream::iter(briefed).buffered(BRIEFS_AT_ONCE);
    Ok(pb::PlanReport {
        title: plan.title.clone(),
        tasks: briefed.try_collect().await?,
        warnings: plan.warnings.clone(),
        overview_blob: bus.put_blob(plan.overview().as_bytes()).await?,
        ..Default::default()
    })
}

/// A plan's tasks as the board takes them, without their briefs.
pub fn tasks(plan: &Plan) -> Vec<Task> {
    let tasks = plan.tasks.iter().map(|task| Task {
        key: task.key.clone(),
        title: task.title.clone(),
        text: task.text.clone(),
        brief_blob: String::new(),
        phase: task.phase.clone().unwrap_or_default(),
        files: task.files.clone(),
        blocked_by: task.blocked_by.clone(),
        risks: task.risks.clone(),
        finished: task.state != TaskState::Open,
        research: task.research,
    });
    tasks.collect()
}
