//! Every service as a process of its own.

mod compose;
mod disks;
mod fixes;
mod helm;
mod managers;
mod plain;
mod remotes;

use std::collections::BTreeSet;

use rustix::process::Signal;
use subcrew_tests::world::{Cluster, World, plan, signal, text, until};

#[test]
fn separate_processes_with_two_schedulers_run_a_plan() {
    let mut world = World::new();
    let mut cluster = Cluster::start(&mut world);
    cluster.serve(&world, "scheduler", "second");
    cluster.join(&world, "a");
    world.write("plan.md", &plan(3, true));
    world.agent("'spec-reviewer 2 0') reject 'too short' ;;");
    let run = world.run(0);

    assert_eq!(world.files(&run).len(), 4);
    let claims = world.events("job_claimed");
    let workers: BTreeSet<_> = claims.iter().map(|claim| text(&claim["actor"])).collect();
    let expected = [
        "implementer-runner@a",
        "planner@control",
        "reviewer-runner@a",
        "worktree-manager@a",
    ];
    assert_eq!(Vec::from_iter(workers), expected);
    assert_eq!(world.variable("implementer.1.0.1", "ON_HOST").unwrap(), "a");
    for secret in ["SUBCREW_TOKEN", "SUBCREW_NATS_URL"] {
        assert_eq!(world.variable("implementer.1.0.1", secret), None);
    }
    assert!(
        !world.path("state/local.json").exists(),
        "local mode was started"
    );
    for (_, service) in std::mem::take(&mut cluster.services) {
        signal(service.pid(), Signal::TERM);
        service.wait().exits(0);
    }
}

#[test]
fn a_frozen_runner_is_superseded_and_its_agent_never_works_beside_the_next() {
    let mut world = World::new();
    world.set("SUBCREW_LEASE", "2s");
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    world.agent("implementer*) if [ $try = 1 ]; then echo half >draft; hang; fi; signal second; await go; implement ;;");
    world.detach();
    world.await_signal("hanging");
    let first = world.agents();
    let frozen = cluster.services.remove("implementer-runner@a").unwrap();
    signal(frozen.pid(), Signal::STOP);
    cluster.serve(&world, "implementer-runner", "a");

    world.await_signal("second");
    assert!(world.agents().iter().all(|agent| !first.contains(agent)));
    signal(frozen.pid(), Signal::CONT);
    world.signal("go");
    assert_eq!(
        world.files(&world.wait(0)),
        ["README", "draft", "task-1.txt"]
    );
    assert_eq!(world.events("implementer_replied").len(), 1);
}

#[test]
fn a_fix_goes_to_another_host_when_its_own_has_died() {
    let mut world = World::new();
    world.shorten_deadlines();
    world.set("SUBCREW_LEASE", "2s");
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    world.agent("'spec-reviewer 1 0') if [ $try = 1 ]; then hang; fi; reject 'too short' ;;");
    world.detach();
    world.await_signal("hanging");
    cluster.services.retain(|name, _| !name.ends_with("@a"));
    until("its agent is gone", || world.agents().is_empty());
    cluster.join(&world, "b");

    let run = world.wait(0);
    assert_eq!(
        world.file(&run, "task-1.txt"),
        "implementer 1 0\nimplementer 1 1"
    );
    assert_eq!(world.variable("implementer.1.1.1", "ON_HOST").unwrap(), "b");
    let conversation = |turn| world.variable(turn, "SUBCREW_CONVERSATION");
    assert_ne!(
        conversation("implementer.1.0.1"),
        conversation("implementer.1.1.1")
    );
    let prompt = world.prompt("implementer.1.1.1");
    assert!(
        prompt.contains("too short") && prompt.contains("Report of 1."),
        "{prompt}"
    );
    assert!(!world.prompt("implementer.1.0.1").contains("<hand-off>"));
    let notes = world.git(&[
        "log",
        "-p",
        "--glob=refs/subcrew/*-handoff",
        "--",
        ".subcrew",
    ]);
    assert!(notes.contains("+Report of 1."), "{notes}");
    assert_eq!(
        world.git(&[
            "log",
            text(&run["branch"]),
            "--full-history",
            "--",
            ".subcrew"
        ]),
        ""
    );
}

#[test]
fn a_base_that_the_remote_lacks_is_refused_with_that_cause() {
    let mut world = World::with_remote();
    let _cluster = Cluster::start(&mut world);
    world.commit("unpushed", "");
    let run = || world.subcrew(&["run", "plan.md", "--yes", "--detach"]);
    run()
        .exits(2)
        .says("lacks the base commit")
        .says("git push");
    assert!(world.events("run_started").is_empty());

    // The remote has moved on, and no branch of it points at the base.
    world.commit("later", "");
    world.git(&["push", "-q", "origin", "main"]);
    world.git(&["checkout", "-q", "-b", "older", "HEAD^"]);
    run().exits(0);
}

#[test]
fn a_runner_whose_drain_runs_out_saves_its_work_for_another_host() {
    let mut world = World::new();
    // The job must not have to wait out its lease.
    world.set("SUBCREW_LEASE", "1h");
    world.set("SUBCREW_DRAIN", "100ms");
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    world.agent("implementer*) if [ $try = 1 ]; then echo half >draft; hang; fi; implement ;;");
    world.detach();
    world.await_signal("hanging");
    for service in [
        "implementer-runner@a",
        "reviewer-runner@a",
        "worktree-manager@a",
    ] {
        let service = cluster.services.remove(service).unwrap();
        signal(service.pid(), Signal::TERM);
        service.wait().exits(0);
    }
    assert_eq!(world.agents(), []);
    cluster.join(&world, "b");
    let files = world.files(&world.wait(0));
    assert_eq!(files, ["README", "draft", "task-1.txt"]);
}
