//! Whole runs, from the command's start to its exit, against the best possible.

use crate::{
    figures::{row, timed},
    site,
};

const AGENTS: usize = 8;
const TURN_MS: u32 = 2000;
/// By layers and their width.
const SHAPES: [(&str, usize, usize); 3] = [("wide", 1, 40), ("layered", 5, 8), ("chain", 40, 1)];

pub fn measure() {
    for (shape, layers, width) in SHAPES {
        let world = site::large();
        site::configure(&world, "true", AGENTS, TURN_MS);
        site::write_plan(&world, layers, width);
        site::subcrew(&world, &["up"]);
        let mut turns = 0;
        let time = timed(|| turns = site::run(&world).len());
        // Three turns a task, and the final review's three lenses side by side.
        assert_eq!(turns, layers * width * 3 + 3, "a turn was repeated");
        let critical_path = (layers * 3 + 1) as f64;
        let best = critical_path.max(turns as f64 / AGENTS as f64) * f64::from(TURN_MS) / 1000.;
        row(shape, "s", time.as_secs_f64(), best);
    }
}
