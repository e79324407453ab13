//! Six tasks in a real project with its own tests, against one agent that works in one warm checkout.

use std::{env, fs, io::Write};

use subcrew_tests::world::World;

use crate::{
    figures::{alone, row, timed},
    site,
};

const TASKS: usize = 6;
/// A turn without the time of the tests that it runs. Real ones are longer, which favours subcrew.
const TURN_S: f64 = 10.;

struct Project {
    /// The variable that names a repository to use in place of `url`.
    variable: &'static str,
    url: &'static str,
    setup: &'static str,
    check: &'static str,
    /// The tasks each add a comment to one of these files.
    sources: &'static str,
}

pub fn cargo() {
    measure(&Project {
        variable: "SUBCREW_BENCH_CARGO",
        url: "https://github.com/rust-cli/env_logger",
        setup: "",
        check: "cargo test --workspace",
        sources: "src/*.rs",
    });
}

pub fn npm() {
    measure(&Project {
        variable: "SUBCREW_BENCH_NPM",
        url: "https://github.com/tj/commander.js",
        setup: "npm ci",
        check: "npm test",
        sources: "lib/*.js",
    });
}

fn measure(project: &Project) {
    let mut world = site::small();
    // The machine's own way to its package registries.
    let is_for_the_network = |name: &str| {
        ["CERT", "_CA_", "PROXY"]
            .iter()
            .any(|it| name.to_uppercase().contains(it))
    };
    world
        .env
        .extend(env::vars().filter(|(name, _)| is_for_the_network(name)));
    let source = env::var(project.variable).unwrap_or(project.url.into());
    world.git(&["fetch", "-q", &source, "HEAD"]);
    world.git(&["reset", "-q", "--hard", "FETCH_HEAD"]);
    let files = world.git(&["ls-files", project.sources]);
    let files = Vec::from_iter(files.lines().take(TASKS));
    assert_eq!(
        files.len(),
        TASKS,
        "{source} has too few files like {}",
        project.sources
    );

    let Project { setup, check, .. } = project;
    site::configure_with(
        &world,
        &format!("setup = {setup:?}\ncheck = {check:?}"),
        TURN_S as u32 * 1000,
        check,
    );
    let tasks = files
        .iter()
        .zip(1..)
        .map(|(file, number)| site::task(number, file, "none"));
    world.write(
        "plan.md",
        &format!("# The plan\n{}", String::from_iter(tasks)),
    );
    site::subcrew(&world, &["up"]);
    let mut turns = Vec::new();
    let time = timed(|| turns = site::run(&world));

    let (cold, in_order) = in_one_checkout(&world, project, &files);
    row(
        "6 tasks, from no build at all",
        "s",
        time.as_secs_f64(),
        in_order,
    );
    alone("the cold build, which that baseline leaves out", "s", cold);
    let implementers = turns.iter().filter(|turn| turn.role == "implementer");
    let longest = implementers
        .map(|turn| turn.exit_ms - turn.start_ms)
        .fold(0., f64::max);
    alone(
        "the longest that an implementer built and tested",
        "s",
        longest / 1000. - TURN_S,
    );
}

/// The seconds of the first build, and then of each task's turn, tests, check and two reviews, and a final review.
fn in_one_checkout(world: &World, project: &Project, files: &[&str]) -> (f64, f64) {
    let run = |command: &str| {
        let time = timed(|| {
            let output = world
                .command("sh", &["-c", command])
                .env("CI", "true")
                .output()
                .unwrap();
            assert!(output.status.success(), "{output:?}");
        });
        time.as_secs_f64()
    };
    let cold = run(project.setup) + run(project.check);
    let task = |file: &&str| {
        let source = fs::File::options()
            .append(true)
            .open(world.path("repo").join(file));
        source.unwrap().write_all(b"// round 0\n").unwrap();
        run(project.check) + run(project.check) + 3. * TURN_S
    };
    (cold, files.iter().map(task).sum::<f64>() + TURN_S)
}
