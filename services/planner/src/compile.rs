//! From a plan to the tasks and briefs that the board takes.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use subcrew_bus::Bus;
use subcrew_plan::{Plan, tasks};
use subcrew_proto as pb;

const BRIEFS_AT_ONCE: usize = 16;

pub(crate) fn refused(fault: String) -> pb::PlanReport {
    pb::PlanReport {
        fault,
        ..Default::default()
    }
}

/// Stores the briefs, each with `postscript` at its end, or reports why there is no plan.
pub(crate) async fn report(
    bus: &Bus,
    plan: Result<Plan, String>,
    postscript: &str,
) -> Result<pb::PlanReport> {
    let plan = match &plan {
        Ok(plan) => plan,
        Err(fault) => return Ok(refused(fault.clone())),
    };
    let briefed = tasks(plan)
        .into_iter()
        .enumerate()
        .map(|(i, mut task)| async move {
            if !task.finished {
                let brief = plan.brief(&plan.tasks[i]) + postscript;
                task.brief_blob = bus.put_blob(brief.as_bytes()).await?;
            }
            anyhow::Ok(task)
        });
    let briefed = futures::stream::iter(briefed).buffered(BRIEFS_AT_ONCE);
    Ok(pb::PlanReport {
        title: plan.title.clone(),
        tasks: briefed.try_collect().await?,
        warnings: plan.warnings.clone(),
        doubt: plan.doubt().unwrap_or_default(),
        goal: plan.goal(),
        closes: plan.closes.clone(),
        overview_blob: bus.put_blob(plan.overview().as_bytes()).await?,
        ..Default::default()
    })
}
