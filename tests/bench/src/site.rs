//! Where a benchmark runs: a repository, its configuration and plan, and a cluster.

use std::{env, fs};

use subcrew_tests::world::{Cluster, World, program};

use crate::agent::{self, Turn};

/// What `limits.agents` is unless it is set.
pub const USUAL_AGENTS: usize = 4;

/// With so many files of so many lines, 20 to a folder, packed as in a clone.
pub fn with_files(files: usize, lines: usize) -> World {
    let world = small();
    for file in 0..files {
        let line = |n| format!("pub fn item_{file}_{n}(value: u64) -> u64 {{ value + {n} }}\n");
        let path = format!("src/part{}/unit{}/file{file}.rs", file / 1000, file / 20);
        world.write(&path, &(0..lines).map(line).collect::<String>());
    }
    world.git(&["add", "src"]);
    world.git(&["-c", "gc.auto=0", "commit", "-qm", "Add the sources"]);
    world.git(&["gc", "-q"]);
    world
}

pub fn small() -> World {
    let mut world = World::new();
    if let Ok(server) = env::var("SUBCREW_NATS_SERVER") {
        world.set("SUBCREW_NATS_SERVER", &server);
    }
    world
}

/// Every agent and check runs in the sandbox.
pub fn configure(world: &World, check: &str, agents: usize, turn_ms: u32) {
    let settings = format!("check = {check:?}\nlimits.agents = {agents}");
    configure_with(world, &settings, turn_ms, "");
}

/// `tests` is what each implementer runs by itself.
pub fn configure_with(world: &World, settings: &str, turn_ms: u32, tests: &str) {
    let (own, log) = (env::current_exe().unwrap(), world.spool("log"));
    world.configure(&format!(
        "{settings}\nagent.kind = 'command'\nagent.command = [{own:?}, {:?}, {log:?}, '{turn_ms}', {tests:?}]",
        agent::ASKED
    ));
}

pub fn task(number: usize, file: &str, after: &str) -> String {
    format!(
        "\n### Task {number}: Part {number}\n**Files:**\n- Modify: `{file}`\n\n\
         **Depends on:** {after}\n\nWords of part {number}.\n"
    )
}

/// Layers of tasks, of which each waits for two of the layer before.
pub fn write_plan(world: &World, layers: usize, width: usize) {
    let at = |index: usize| {
        let (n, layer) = (index + 1, index / width);
        let before = |step| (layer - 1) * width + (index + step) % width + 1;
        let after = match (layer, width) {
            (0, _) => "none".into(),
            (_, 1) => format!("Task {}", before(0)),
            _ => format!("Task {}, Task {}", before(0), before(1)),
        };
        task(n, &format!("task-{n}.txt"), &after)
    };
    let tasks: String = (0..layers * width).map(at).collect();
    world.write("plan.md", &format!("# The plan\n{tasks}"));
}

/// Runs a command that must succeed, however long it takes, and returns what it printed.
pub fn subcrew(world: &World, args: &[&str]) -> String {
    let output = world.command(program(), args).output().unwrap();
    let said = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let (out, err) = (said(&output.stdout), said(&output.stderr));
    assert!(output.status.success(), "subcrew {args:?}:\n{out}{err}");
    out
}

/// Runs the plan to its end, and returns its agents' turns.
pub fn run(world: &World) -> Vec<Turn> {
    subcrew(world, &["run", "plan.md", "--yes"]);
    agent::turns(&world.spool("log"))
}

/// A scheduler, a planner and a gateway, on a server that flushes each write as local mode's does.
pub fn cluster(world: &mut World) -> Cluster {
    let config = world.path("nats.conf");
    fs::write(&config, "jetstream { sync_interval: always }\n").unwrap();
    world.set("SUBCREW_RATE_LIMIT", "0");
    Cluster::start_with(world, &["-c", config.to_str().unwrap()])
}
