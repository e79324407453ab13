//! Tokens and cost. Each is `None` where the agent reports none.

use subcrew_proto as pb;

use crate::text::{counted, duration};

/// What a plan is likely to take, going by `merged` tasks of earlier `runs`.
pub struct Estimate {
    pub runs: usize,
    pub merged: usize,
    pub usd: Option<f64>,
    pub ms: i64,
}

/// `allowance_usd` is what the run may still spend, if it has a cap.
pub fn estimate(estimate: &Estimate, allowance_usd: Option<f64>) -> String {
    let cost = (estimate.usd).map_or(String::new(), |usd| format!("{} and ", dollars(usd)));
    let cap = allowance_usd.filter(|&left| estimate.usd > Some(left));
    let cap = cap.map_or(String::new(), |left| {
        format!(
            " That is over the {} that the spend cap allows.",
            dollars(left)
        )
    });
    format!(
        "Estimate: {cost}{} of work, going by {} in {} of this project.{cap}\n",
        duration(estimate.ms),
        counted(estimate.merged, "merged task"),
        counted(estimate.runs, "earlier run"),
    )
}

/// In cents, but for an amount of which they would show little.
pub fn dollars(usd: f64) -> String {
    match format!("${usd:.4}") {
        exact if usd < 0.1 && !exact.ends_with("00") => exact,
        _ => format!("${usd:.2}"),
    }
}

pub fn tokens(usage: &pb::Usage) -> Option<String> {
    match usage.input_tokens + usage.cached_tokens + usage.output_tokens {
        0 => None,
        count @ ..1000 => Some(count.to_string()),
        count @ ..999_950 => Some(format!("{:.1}k", count as f64 / 1e3)),
        count => Some(format!("{:.1}M", count as f64 / 1e6)),
    }
}

pub fn cost(usage: &pb::Usage) -> Option<String> {
    usage.cost_usd.map(|usd| format!("${usd:.2}"))
}

/// "12.3k tokens" and "$0.42", as far as they are known.
pub fn spending(usage: Option<pb::Usage>) -> Vec<String> {
    let usage = usage.unwrap_or_default();
    let tokens = tokens(&usage).map(|tokens| format!("{tokens} tokens"));
    tokens.into_iter().chain(cost(&usage)).collect()
}

pub fn sum(usages: impl IntoIterator<Item = pb::Usage>) -> pb::Usage {
    usages
        .into_iter()
        .fold(pb::Usage::default(), |a, b| pb::Usage {
            input_tokens: a.input_tokens.saturating_add(b.input_tokens),
            cached_tokens: a.cached_tokens.saturating_add(b.cached_tokens),
            output_tokens: a.output_tokens.saturating_add(b.output_tokens),
            cost_usd: a
                .cost_usd
                .into_iter()
                .chain(b.cost_usd)
                .reduce(|a, b| a + b),
            duration_ms: a.duration_ms.saturating_add(b.duration_ms),
        })
}

/// The title of the row that makes a table of tasks add up to its run's total.
pub const PLANNING: &str = "Planning";

/// What the run has used beside its tasks: for its planner, and for plans that were sent back.
pub fn planning(run: &pb::Run) -> Option<pb::Usage> {
    let less = |rest: pb::Usage, task: pb::Usage| pb::Usage {
        input_tokens: rest.input_tokens.saturating_sub(task.input_tokens),
        cached_tokens: rest.cached_tokens.saturating_sub(task.cached_tokens),
        output_tokens: rest.output_tokens.saturating_sub(task.output_tokens),
        cost_usd: (rest.cost_usd).map(|usd| (usd - task.cost_usd.unwrap_or(0.0)).max(0.0)),
        duration_ms: rest.duration_ms.saturating_sub(task.duration_ms),
    };
    let tasks = run.tasks.iter().filter_map(|task| task.usage);
    Some(tasks.fold(run.usage?, less)).filter(|rest| tokens(rest).is_some())
}
