//! What local mode costs while it has nothing to do, after a run.

use std::{fs, thread, time::Duration};

use crate::{figures::alone, site};

const SETTLE: Duration = Duration::from_secs(5);
const WATCH: Duration = Duration::from_secs(30);

pub fn measure() {
    let world = site::small();
    site::configure(&world, "true", 4, 0);
    site::write_plan(&world, 2, 4);
    site::run(&world);
    thread::sleep(SETTLE);
    let pids: Vec<_> = world.processes().iter().map(|it| it.pid).collect();
    let sum = |of: &dyn Fn(u32) -> f64| pids.iter().map(|&pid| of(pid)).sum::<f64>();
    let before = sum(&cpu_seconds);
    thread::sleep(WATCH);
    let share = (sum(&cpu_seconds) - before) / WATCH.as_secs_f64();
    alone("processes", "", pids.len() as f64);
    alone("resident", "MB", sum(&|pid| megabytes(pid, "Rss:")));
    let what = "resident, with shared pages counted once";
    alone(what, "MB", sum(&|pid| megabytes(pid, "Pss:")));
    alone("of one core", "%", share * 100.);
}

fn cpu_seconds(pid: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    // User and system time, in hundredths of a second.
    let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
    fields.skip(11).take(2).map(first_number).sum::<f64>() / 100.
}

fn megabytes(pid: u32, label: &str) -> f64 {
    let sums = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    first_number(sums.split_once(label).unwrap().1) * 1024. / 1e6
}

fn first_number(text: &str) -> f64 {
    text.split_whitespace().next().unwrap().parse().unwrap()
}
