//! What a plan will take, said before it starts.

use subcrew_proto::plan_report::Task;

use crate::{
    graph::plan::{Graph, phases, waves},
    run::lenses::LENSES,
};

const LISTED_WAVES: usize = 40;
/// An implementer and two reviewers.
const TURNS_OF_A_TASK: usize = 3;

/// The order of the unfinished tasks, and the agent turns that they need if nothing is sent back.
pub fn outlook(tasks: &[Task]) -> String {
    let waves = waves(tasks);
    let keys = |wave: &Vec<usize>| {
        let keys: Vec<_> = wave.iter().map(|&i| tasks[i].key.as_str()).collect();
        keys.join(" + ")
    };
    let mut order: Vec<_> = waves.iter().take(LISTED_WAVES).map(keys).collect();
    order.extend((waves.len() > LISTED_WAVES).then(|| "and so on".into()));
    let sides = match waves.iter().any(|wave| wave.len() > 1) {
        true => "Tasks joined by + can run side by side.\n",
        false if waves.len() > 1 => {
            "One at a time. Tasks run side by side if neither waits for the other, and they declare different files.\n"
        }
        false => "",
    };
    let turns = match least_turns(tasks) {
        1 => "1 agent turn".into(),
        turns => format!("{turns} agent turns"),
    };
    format!(
        "Order: {}\n{sides}That takes at least {turns}.\n",
        order.join(", ")
    )
}

fn least_turns(tasks: &[Task]) -> usize {
    let open = tasks.iter().filter(|task| !task.finished);
    let research = open.clone().filter(|task| task.research).count();
    let code = open.count() - research;
    let phases = Graph::of(tasks).map_or(0, |graph| phases(tasks, &graph).len());
    let final_review = if code > 1 { LENSES.len() } else { code };
    code * TURNS_OF_A_TASK + research + phases.saturating_sub(1) + final_review
}
