//! What a task costs in a run of ten times the size: in CPU, in `report` and in `gc`.

use std::fs;

use subcrew_tests::world::World;

use crate::{
    figures::{Samples, ms, row, timed},
    site,
};

const SMALL: usize = 30;
/// The kernel counts a process's time in these.
const TICK_MS: f64 = 10.;

pub fn measure() {
    let [small, large] = [SMALL, 10 * SMALL].map(per_task);
    for (at, what) in ["CPU", "`report`", "`gc`"].iter().enumerate() {
        row(
            &format!("{what} a task, at {} against {SMALL}", 10 * SMALL),
            "ms",
            large[at],
            small[at],
        );
    }
}

fn per_task(tasks: usize) -> [f64; 3] {
    let world = site::small();
    site::configure(&world, "true", site::USUAL_AGENTS, 0);
    site::write_plan(&world, tasks / 10, 10);
    site::subcrew(&world, &["up"]);
    let before = cpu_ms(&world);
    site::run(&world);
    let cpu = cpu_ms(&world) - before;
    let mut reports = Samples::default();
    (0..5).for_each(|_| reports.time(|| drop(site::subcrew(&world, &["report"]))));
    let gc = timed(|| drop(site::subcrew(&world, &["gc"])));
    [cpu, reports.percentile(50), ms(gc)].map(|all| all / tasks as f64)
}

/// Of local mode's processes, and of all that they have started and waited for.
fn cpu_ms(world: &World) -> f64 {
    let ticks = |pid| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        let fields = stat.rsplit(") ").next().unwrap().split(' ');
        fields
            .skip(11)
            .take(4)
            .map(|it| it.parse::<f64>().unwrap())
            .sum::<f64>()
    };
    world
        .processes()
        .iter()
        .map(|it| ticks(it.pid))
        .sum::<f64>()
        * TICK_MS
}
