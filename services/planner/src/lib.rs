//! The planner: turns a plan or a goal into tasks with briefs, answers questions from the plan,
//! synthesises research and summarises phases.
//!
//! No other service's job sees the plan. The planner's agents only read, and it runs no git.

mod compile;
mod consult;
pub mod hand_over;
mod proposal;
mod source;

use anyhow::{Result, bail};
use minijinja::context;
use subcrew_bus::{Bus, Pool, Worker};
use subcrew_host::Host;
use subcrew_proto::{self as pb, job::Kind, report};
use subcrew_turn::Turn;
use tokio_util::sync::CancellationToken;

pub async fn serve(
    bus: Bus,
    worker: Worker,
    host: Host,
    shutdown: CancellationToken,
) -> Result<()> {
    subcrew_turn::serve(bus, Pool::Planner, worker, host, shutdown, take).await
}

async fn take(mut turn: Turn) -> Result<pb::Report> {
    let result = match turn.job.kind.clone() {
        Some(Kind::ReadPlan(job)) => read_plan(&turn, &job).await.map(report::Result::Plan),
        Some(Kind::Consult(job)) => {
            let consulted = consult::take(&mut turn, &job).await;
            consulted.map(report::Result::Consult)
        }
        _ => bail!("the planner does not know this kind of job"),
    };
    Ok(turn.report(result))
}

async fn read_plan(turn: &Turn, job: &pb::ReadPlanJob) -> Result<pb::PlanReport> {
    if !job.source_blob.is_empty() {
        let source = source::fetch(&turn.bus, &job.source_blob).await?;
        return match source.format.as_str() {
            subcrew_plan::HAND_OVER_FORMAT => hand_over::report(&turn.bus, &source).await,
            _ => compile::report(&turn.bus, source::read(source), "").await,
        };
    }
    let parts = proposal::parts(&job.expansion, &job.parent_files);
    let whole = match job.parent_brief_blob.as_str() {
        "" => job.parent_text.clone(),
        blob => turn.bus.blob_text(blob).await?,
    };
    let whole = turn.render("part.md", &context! { whole })?;
    compile::report(&turn.bus, parts, &whole).await
}
