//! A project's runs, and how much in them needs a person.

use serde::Serialize;
use subcrew_proto::{self as pb, Disposal, RunState, Word};

use crate::{
    text::{capital, counted},
    usage,
};

/// For so long, the tasks of a failed run ask to be retried or skipped.
const FAILURE_MS: i64 = 7 * 24 * 3600 * 1000;

#[derive(Serialize)]
pub struct Home {
    runs: Vec<Listed>,
    /// The open asks and failed tasks of all runs: how many, and in words.
    needs: u32,
    needs_words: String,
    /// Such as "3 runs, 1.2M tokens, $4.20".
    totals: String,
}

#[derive(Serialize)]
struct Listed {
    id: String,
    title: String,
    state: String,
    tone: &'static str,
    started_ms: i64,
    spending: String,
    needs: String,
}

/// How many of the run's tasks have failed, and still wait for a person's word.
pub fn failures(run: &pb::RunSummary, now_ms: i64) -> u32 {
    match run.state() {
        RunState::Cancelled => 0,
        RunState::Failed if run.disposal() != Disposal::Unspecified => 0,
        RunState::Failed if now_ms - run.since_ms > FAILURE_MS => 0,
        _ => run.failed_tasks,
    }
}

fn needs(asks: u32, failures: u32) -> String {
    let counts = [(asks, "ask"), (failures, "failed task")].into_iter();
    let counts = counts.filter(|it| it.0 > 0);
    Vec::from_iter(counts.map(|(count, noun)| counted(count as usize, noun))).join(" and ")
}

pub fn of(runs: &[pb::RunSummary], now_ms: i64) -> Home {
    let listed = |run: &pb::RunSummary| Listed {
        id: run.id.clone(),
        title: run.title.clone(),
        state: capital(&run.state().word()),
        tone: super::tone(crate::run::state(run.state()).0),
        started_ms: run.started_ms,
        spending: usage::spending(run.usage).join(", "),
        needs: needs(run.open_asks, failures(run, now_ms)),
    };
    let asks = runs.iter().map(|run| run.open_asks).sum();
    let failed = runs.iter().map(|run| failures(run, now_ms)).sum();
    let verb = if asks + failed == 1 { "needs" } else { "need" };
    let mut totals = vec![counted(runs.len(), "run")];
    totals.extend(usage::spending(Some(usage::sum(
        runs.iter().filter_map(|run| run.usage),
    ))));
    Home {
        runs: runs.iter().map(listed).collect(),
        needs: asks + failed,
        needs_words: format!("{} {verb} you", needs(asks, failed)),
        totals: totals.join(", "),
    }
}
