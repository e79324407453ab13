//! What a plan will take, said before it starts.

use subcrew_proto::plan_report::Task;

use crate::{
    graph::plan::{Graph, phases, waves},
    run::lenses::LENSES,
};

/// An implementer and two reviewers.
const TURNS_OF_A_TASK: usize = 3;

/// The order of the unfinished tasks, and the agent turns that they need if nothing is sent back.
pub fn outlook(tasks: &[Task]) -> String {
    let keys = |wave: Vec<usize>| Vec::from_iter(wave.iter().map(|&i| &*tasks[i].key));
    let waves = Vec::from_iter(waves(tasks).into_iter().map(keys));
    subcrew_view::run::outlook(&waves, least_turns(tasks))
}

fn least_turns(tasks: &[Task]) -> usize {
    let open = tasks.iter().filter(|task| !task.finished);
    let research = open.clone().filter(|task| task.research).count();
    let code = open.count() - research;
    let phases = Graph::of(tasks).map_or(0, |graph| phases(tasks, &graph).len());
    let final_review = if code > 1 { LENSES.len() } else { code };
    code * TURNS_OF_A_TASK + research + phases.saturating_sub(1) + final_review
}
