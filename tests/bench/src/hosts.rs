//! Tasks a minute as hosts are added. Each is three real services with a clone of its own.

use subcrew_tests::world::until;

use crate::{figures::row, site};

const HOSTS: [usize; 4] = [1, 2, 4, 8];
const TASKS_A_HOST: usize = 8;
const TURN_MS: u32 = 2000;

pub fn measure() {
    let mut one_host = None;
    for hosts in HOSTS {
        let rate = tasks_a_minute(hosts);
        let linear = *one_host.get_or_insert(rate) * hosts as f64;
        row(&format!("tasks a minute, {hosts} hosts"), "", rate, linear);
    }
}

fn tasks_a_minute(hosts: usize) -> f64 {
    let mut world = site::small();
    world.set("SUBCREW_SLOTS", "1");
    let mut cluster = site::cluster(&mut world);
    let names = (1..hosts).map(|number| format!("host-{number}"));
    // The planner's host needs a worktree-manager, so it is one of them.
    for name in names.chain(["control".into()]) {
        cluster.join(&world, &name);
    }
    for service in cluster.services.values() {
        let has_started = || ["has started", "listening"].map(|w| service.stderr().contains(w));
        until("it has started", || has_started().contains(&true));
    }
    let tasks = hosts * TASKS_A_HOST;
    site::configure(&world, "true", tasks, TURN_MS);
    site::write_plan(&world, 1, tasks);
    let turns = site::run(&world);
    // Without the final review, whose three turns would gain more from a second host than tasks do.
    let of_tasks = turns.iter().filter(|turn| turn.role != "final-reviewer");
    let end = of_tasks.map(|turn| turn.exit_ms).fold(0., f64::max);
    tasks as f64 * 60_000. / (end - turns[0].start_ms)
}
