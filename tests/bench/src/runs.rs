//! Whole runs with a slow check and the usual limits, from the command's start to its exit.

use crate::{
    figures::{row, timed},
    site,
};

const TURN_S: usize = 2;
const CHECK_S: usize = 5;
/// By layers and their width.
const SHAPES: [(&str, usize, usize); 2] = [
    ("8 independent tasks", 1, 8),
    ("40 tasks in 5 layers", 5, 8),
];

pub fn measure() {
    for (shape, layers, width) in SHAPES {
        let world = site::with_files(2000, 80);
        site::configure_with(
            &world,
            &format!("check = 'sleep {CHECK_S}'"),
            TURN_S as u32 * 1000,
            "",
        );
        site::write_plan(&world, layers, width);
        site::subcrew(&world, &["up"]);
        let mut turns = 0;
        let time = timed(|| turns = site::run(&world).len());
        // Three turns a task, and the final review's three lenses side by side.
        assert_eq!(turns, layers * width * 3 + 3, "a turn was repeated");
        // In each layer: three turns, the task's check, and that of its merge.
        let critical_path = layers * (3 * TURN_S + 2 * CHECK_S) + TURN_S;
        let best = critical_path.max(turns * TURN_S / site::USUAL_AGENTS);
        row(shape, "s", time.as_secs_f64(), best as f64);
    }
}
