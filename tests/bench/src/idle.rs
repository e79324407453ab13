//! What local mode costs while it has nothing to do, after a run.

use std::{fs, thread, time::Duration};

use subcrew_tests::world::World;

use crate::{
    figures::{alone, row},
    site,
};

/// Local mode asks a server that has just started more often.
const SETTLE: Duration = Duration::from_secs(25);
/// Its longest timer runs out once in this time.
const WATCH: Duration = Duration::from_secs(150);

pub fn measure() {
    let world = site::small();
    site::configure(&world, "true", 4, 0);
    site::write_plan(&world, 2, 4);
    site::run(&world);
    let pids = |world: &World| Vec::from_iter(world.processes().iter().map(|it| it.pid));
    let sum = |pids: &[u32], of: &dyn Fn(u32) -> f64| pids.iter().map(|&pid| of(pid)).sum::<f64>();
    let ours = pids(&world);
    alone("processes", "", ours.len() as f64);
    // At once, since a kernel may take back pages that lie unused.
    for (what, label) in [
        ("resident", "Rss:"),
        ("resident, with shared pages counted once", "Pss:"),
    ] {
        alone(what, "MB", sum(&ours, &|pid| megabytes(pid, label)));
    }

    // The baseline is a server with the same streams, and no client.
    let mut bare = site::small();
    let mut cluster = site::cluster(&mut bare);
    cluster.services.clear();
    thread::sleep(SETTLE);
    let bare = pids(&bare);
    let used = || [&ours, &bare].map(|pids| sum(pids, &cpu_seconds));
    let before = used();
    thread::sleep(WATCH);
    let after = used();
    let share = |of: usize| (after[of] - before[of]) / WATCH.as_secs_f64() * 100.;
    row("of one core", "%", share(0), share(1));
}

/// The process's own count is in hundredths of a second, which is too coarse.
fn cpu_seconds(pid: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let stats = threads.flat_map(|it| fs::read_to_string(it.path().join("schedstat")));
    stats.map(|stat| first_number(&stat) / 1e9).sum()
}

fn megabytes(pid: u32, label: &str) -> f64 {
    let sums = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    first_number(sums.split_once(label).unwrap().1) * 1024. / 1e6
}

fn first_number(text: &str) -> f64 {
    text.split_whitespace().next().unwrap().parse().unwrap()
}
