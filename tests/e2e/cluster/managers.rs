//! Hosts with no worktree-manager, or with two.

use rustix::process::Signal;
use subcrew_tests::world::{Cluster, Started, World, program, signal, text, until};

const MISSING: &str = "no worktree-manager answers on the host";

fn await_log(cluster: &Cluster, service: &str, words: &str) {
    until(&format!("{service} logs {words:?}"), || {
        cluster.services[service].stderr().contains(words)
    });
}

#[test]
fn runners_without_a_manager_say_so_and_take_no_job() {
    let mut world = World::new();
    let mut cluster = Cluster::start(&mut world);
    for service in ["implementer-runner", "reviewer-runner"] {
        cluster.serve(&world, service, "lone");
        await_log(&cluster, &format!("{service}@lone"), MISSING);
    }
    world.detach();
    cluster.join(&world, "a");
    world.wait(0);
    let claims = world.events("job_claimed");
    assert!(
        claims
            .iter()
            .all(|it| !text(&it["actor"]).ends_with("@lone"))
    );
}

#[test]
fn a_planner_without_a_manager_gives_its_turn_to_another_or_tells_a_person() {
    let mut world = World::new();
    world.set("SUBCREW_LEASE", "2s");
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    let goal = ["run", "--goal", "Write a part", "--yes", "--detach"];
    world.subcrew(&goal).exits(0);
    let run = world.wait(3);
    let ask = &run["asks"][0];
    assert!(text(&ask["question"]).contains(MISSING), "{ask}");

    cluster.serve(&world, "planner", "a");
    until("the new planner is known", || {
        let listed = world.subcrew(&["admin", "workers"]).exits(0).stdout;
        (listed.lines()).any(|line| line.starts_with("a ") && line.contains("planner"))
    });
    world.subcrew(&["approve", text(&ask["id"])]).exits(0);
    world.wait(0);
    assert_eq!(world.variable("planner.none.0.1", "ON_HOST").unwrap(), "a");
}

#[test]
fn a_turn_goes_to_another_host_when_only_its_manager_has_died() {
    loses_its_manager(Signal::KILL);
}

#[test]
fn a_turn_goes_to_another_host_when_only_its_manager_is_frozen() {
    loses_its_manager(Signal::STOP);
}

fn loses_its_manager(blow: Signal) {
    let mut world = World::new();
    world.set("SUBCREW_LEASE", "2s");
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    world.agent("implementer*) signal working; await go; implement ;;");
    world.detach();
    world.await_signal("working");
    signal(cluster.services["worktree-manager@a"].pid(), blow);
    cluster.join(&world, "b");
    world.signal("go");
    assert_eq!(world.files(&world.wait(0)), ["README", "task-1.txt"]);
    assert_eq!(world.variable("implementer.1.0.2", "ON_HOST").unwrap(), "b");
}

#[test]
fn a_second_manager_stands_by_and_one_of_a_namesake_host_is_refused() {
    let mut world = World::new();
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    world.agent("implementer*) signal working; await go; implement ;;");
    world.detach();
    world.await_signal("working");

    let mut namesake = world.command(program(), &["serve", "worktree-manager"]);
    namesake
        .env("SUBCREW_HOME", world.path("elsewhere"))
        .env("SUBCREW_HOST", "a")
        .env("SUBCREW_NATS_URL", &cluster.nats_url);
    Started::new(namesake).wait().exits(1).says("SUBCREW_HOST");

    let first = cluster.services.remove("worktree-manager@a");
    cluster.serve(&world, "worktree-manager", "a");
    await_log(&cluster, "worktree-manager@a", "waits to take over");
    drop(first);
    world.signal("go");
    let run = world.wait(0);
    assert_eq!(world.file(&run, "task-1.txt"), "implementer 1 0");
}
