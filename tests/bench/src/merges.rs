//! How long independent tasks wait to be merged, when the check is slow.

use std::{collections::BTreeMap, time::SystemTime};

use serde_json::Value;
use subcrew_tests::world::{World, text};

use crate::{
    bare_git::BareGit,
    figures::{Samples, alone, ms, row, timed},
    site,
};

const TASKS: usize = 16;
const CHECK: &str = "sleep 5";
/// Two tasks pass alone and fail together, until one of them has been fixed.
const CLASH: &str = "! { test -e task-3.txt && test -e task-11.txt && \
    ! grep -q 'round [1-9]' task-3.txt task-11.txt; }";

pub fn measure() {
    let one = one_merge();
    for (name, check) in [
        ("all green", CHECK.to_owned()),
        ("two tasks clash", format!("{CHECK}; {CLASH}")),
    ] {
        let world = site::small();
        site::configure(&world, &check, TASKS, 500);
        site::write_plan(&world, 1, TASKS);
        site::run(&world);
        let stays = stays(&world);
        let mean = |waits: Vec<f64>| Samples(waits).mean() / 1000.;
        let waits = stays.iter().map(|(from, to)| to - from).collect();
        let what = format!("{name}: mean time in the queue");
        row(&what, "s", mean(waits), mean(one_by_one(&stays, one)));
        alone(&format!("{name}: stays"), "", stays.len() as f64);
    }
}

/// The time of one merge by bare git, and of its check.
fn one_merge() -> f64 {
    let world = site::small();
    let mut git = BareGit::new(&world);
    git.implement(1);
    ms(timed(|| {
        git.after_quality_reviewer();
        let status = world.command("sh", &["-c", CHECK]).status();
        assert!(status.unwrap().success());
    }))
}

/// What the same arrivals would have waited. The first needs no check: its tree has had one.
fn one_by_one(stays: &[(f64, f64)], one: f64) -> Vec<f64> {
    let mut free_at = stays[0].0;
    let later = stays[1..].iter().map(|&(arrival, _)| {
        free_at = free_at.max(arrival) + one;
        free_at - arrival
    });
    [0.].into_iter().chain(later).collect()
}

/// When a task entered the merge stage and when it left it, by the first.
fn stays(world: &World) -> Vec<(f64, f64)> {
    let time = |event: &Value| {
        let time = humantime::parse_rfc3339(text(&event["time"])).unwrap();
        ms(time.duration_since(SystemTime::UNIX_EPOCH).unwrap())
    };
    let (mut since, mut stays) = (BTreeMap::new(), Vec::new());
    for event in world.events("stage_entered") {
        let node = text(&event["node"]).to_owned();
        stays.extend(since.remove(&node).map(|from| (from, time(&event))));
        if event["data"]["stage"] == "STAGE_MERGE" {
            since.insert(node, time(&event));
        }
    }
    stays.sort_by(|a: &(f64, f64), b| a.0.total_cmp(&b.0));
    stays
}
