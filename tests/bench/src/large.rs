//! A repository of 100,000 files: the wait for the first agent, and the gaps between agents.

use crate::{
    agent::now_ms,
    figures::{ms, row, timed},
    gaps, site,
};

const FILES: usize = 100_000;
const TASKS: usize = 5;

pub fn measure() {
    let world = site::with_files(FILES, 4);
    let elsewhere = world.path("added");
    let add = [
        "worktree",
        "add",
        "-q",
        "--detach",
        elsewhere.to_str().unwrap(),
    ];
    let baseline = timed(|| drop(world.git(&add)));
    // Long enough for the base's check to be over when the first task's begins, as with a real agent.
    site::configure(&world, "true", site::USUAL_AGENTS, 5000);
    site::write_plan(&world, TASKS, 1);
    site::subcrew(&world, &["up"]);
    let began = now_ms();
    let turns = site::run(&world);
    row(
        "until the first agent starts",
        "ms",
        turns[0].start_ms - began,
        ms(baseline),
    );
    gaps::compare(&world, &turns, TASKS);
}
