//! What a plan will take, said before it starts.

use subcrew_proto::plan_report::Task;
use subcrew_view::usage::Estimate;

use crate::{
    Board,
    board::{Run, Step},
    graph::plan::{Graph, phases, waves},
    run::lenses::LENSES,
};

/// An implementer and two reviewers.
const TURNS_OF_A_TASK: usize = 3;

/// Older runs may have had other models and another check.
const RUNS_TO_LEARN_FROM: usize = 10;

/// The order of the unfinished tasks, and the agent turns that they need if nothing is sent back.
pub fn outlook(tasks: &[Task]) -> String {
    let keys = |wave: Vec<usize>| Vec::from_iter(wave.iter().map(|&i| &*tasks[i].key));
    let waves = Vec::from_iter(waves(tasks).into_iter().map(keys));
    subcrew_view::run::outlook(&waves, least_turns(tasks))
}

/// What the tasks will take if each takes what a merged task of the latest runs did, with its fixes
/// and its share of the final review. None where the project has merged nothing yet.
pub(crate) fn estimate(board: &Board, agents: u32, tasks: &[Task]) -> Option<Estimate> {
    let ended = board.runs.values().map(|run| &**run);
    let mut runs = Vec::from_iter(ended.filter(|run| run.step == Step::Ended && run.merges > 0));
    runs.sort_by_key(|run| std::cmp::Reverse(run.last_turn));
    runs.truncate(RUNS_TO_LEARN_FROM);
    // A run whose agents reported no cost was not free.
    let per_task = |of: fn(&Run) -> f64| {
        let known = || runs.iter().filter(|run| of(run) > 0.0);
        let merges: usize = known().map(|run| run.merges).sum();
        (merges > 0).then(|| known().map(|run| of(run)).sum::<f64>() / merges as f64)
    };
    let waves = waves(tasks);
    let count: usize = waves.iter().map(Vec::len).sum();
    let in_a_row = waves
        .iter()
        .map(|wave| wave.len().div_ceil(agents.max(1) as usize));
    let in_a_row: usize = in_a_row.sum();
    let ms = per_task(|run| run.work_ms as f64)? * in_a_row as f64;
    Some(Estimate {
        runs: runs.len(),
        merged: runs.iter().map(|run| run.merges).sum(),
        usd: per_task(|run| run.work_usd).map(|usd| usd * count as f64),
        ms: ms as i64,
    })
}

fn least_turns(tasks: &[Task]) -> usize {
    let open = tasks.iter().filter(|task| !task.finished && !task.manual);
    let research = open.clone().filter(|task| task.research).count();
    let code = open.count() - research;
    let phases = Graph::of(tasks).map_or(0, |graph| phases(tasks, &graph).len());
    let final_review = if code > 1 { LENSES.len() } else { code };
    code * TURNS_OF_A_TASK + research + phases.saturating_sub(1) + final_review
}
