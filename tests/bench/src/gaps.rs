//! From one agent's exit to the next one's start.

use std::{thread, time::Duration};

use subcrew_tests::world::World;

use crate::{
    agent::Turn,
    bare_git::BareGit,
    figures::{Samples, alone, row},
    site,
};

const TASKS: usize = 70;
const TURN_MS: u32 = 100;
/// After a turn of each role.
const GAPS: [(&str, &str); 3] = [
    ("implementer", "save, check, spec review"),
    ("spec-reviewer", "quality review"),
    ("quality-reviewer", "merge, next task"),
];

pub fn measure() {
    let world = site::with_files(2000, 80);
    site::configure(&world, "true", 1, TURN_MS);
    site::write_plan(&world, TASKS, 1);
    compare(&world, &site::run(&world), TASKS);
}

/// Prints the gaps between the `turns` of a chain of `tasks`, beside those of bare git.
pub fn compare(world: &World, turns: &[Turn], tasks: usize) {
    let gaps = GAPS.map(|(role, _)| {
        let pairs = turns.windows(2).filter(|pair| pair[0].role == role);
        Samples(pairs.map(|p| p[1].start_ms - p[0].exit_ms).collect())
    });

    let (mut git, mut bare) = (BareGit::new(world), <[Samples; 3]>::default());
    let turn = || thread::sleep(Duration::from_millis(TURN_MS.into()));
    for task in 1..=tasks {
        git.implement(task);
        turn();
        bare[0].time(|| git.after_implementer());
        turn();
        bare[1].time(|| git.after_spec_reviewer());
        turn();
        bare[2].time(|| git.after_quality_reviewer());
    }

    let all = |each: &[Samples]| Samples(each.iter().flat_map(|one| one.0.clone()).collect());
    alone("gaps", "", all(&gaps).0.len() as f64);
    for percent in [50, 99] {
        let [figure, baseline] = [&gaps, &bare].map(|each| all(each).percentile(percent));
        row(&format!("p{percent}"), "ms", figure, baseline);
    }
    for (((_, next), gaps), bare) in GAPS.iter().zip(gaps).zip(bare) {
        let what = format!("p50 of: {next}");
        row(&what, "ms", gaps.percentile(50), bare.percentile(50));
    }
}
