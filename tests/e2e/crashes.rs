//! Crashes of agents, of the background process and of NATS.

use rustix::process::Signal;
use subcrew_tests::world::{World, plan, signal, text, until};

/// Task 1 is merged, and task 2's implementer hangs with a commit and an uncommitted file.
fn in_mid_task(config: &str) -> World {
    let mut world = World::new();
    // No job may have to wait out its lease.
    world.set("SUBCREW_LEASE", "1h");
    world.configure(config);
    world.write("plan.md", &plan(2, false));
    world.agent(
        "'implementer 2 0') if [ $try = 1 ]; then
             echo a >committed; git add committed; git commit -qm Half; echo b >uncommitted
             (trap '' TERM; setsid sleep 100000 &); hang
         fi; implement ;;",
    );
    world.detach();
    world.await_signal("hanging");
    world
}

#[track_caller]
fn finishes_with_nothing_lost_or_redone(world: &World) {
    let run = world.wait(0);
    assert_eq!(
        world.files(&run),
        [
            "README",
            "committed",
            "task-1.txt",
            "task-2.txt",
            "uncommitted"
        ]
    );
    let implemented: Vec<_> = world
        .turns()
        .into_iter()
        .filter(|turn| turn.starts_with("implementer"))
        .collect();
    assert_eq!(
        implemented,
        ["implementer 1 0", "implementer 2 0", "implementer 2 0"]
    );
    assert!(world.prompt("implementer.2.0.2").contains("interrupted"));
    assert_eq!(world.agents(), []);
}

#[test]
fn after_kill_9_no_old_process_lives_on_and_wait_carries_on() {
    for mode in ["auto", "off"] {
        let world = in_mid_task(&format!("check = 'true'\nsandbox.mode = '{mode}'"));
        world.crash();
        until("every old process is gone", || world.processes().is_empty());
        finishes_with_nothing_lost_or_redone(&world);
    }
}

#[test]
fn after_kill_9_of_every_subcrew_process_the_next_start_ends_the_orphans() {
    let world = in_mid_task("check = 'true'\nsandbox.mode = 'off'");
    let old = world.processes();
    let program = std::fs::canonicalize(subcrew_tests::world::program()).unwrap();
    let is_subcrew =
        |pid| std::fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|exe| exe == program);
    let ours: Vec<_> = old
        .iter()
        .filter(|process| is_subcrew(process.pid))
        .collect();
    assert!(ours.len() > 1 && ours.len() < old.len(), "{old:?}");
    // Stopped first, so that none has the time to clean up after another.
    for how in [Signal::STOP, Signal::KILL] {
        ours.iter().for_each(|process| signal(process.pid, how));
    }
    finishes_with_nothing_lost_or_redone(&world);
    assert!(
        world
            .processes()
            .iter()
            .all(|process| !old.contains(process))
    );
}

#[test]
fn down_in_mid_task_ends_everything_and_loses_nothing() {
    let world = in_mid_task("check = 'true'");
    world.subcrew(&["down"]).exits(0);
    assert_eq!(world.processes(), []);
    finishes_with_nothing_lost_or_redone(&world);
}

#[test]
fn a_run_that_is_being_followed_survives_a_crash_at_any_stage() {
    let world = World::new();
    world
        .configure("check = 'test -e $SPOOL/checking || { touch $SPOOL/checking; sleep 100000; }'");
    world.agent("spec-reviewer*) if [ $try = 1 ]; then hang; fi; approve ;;");
    let following = world.start(&["run", "plan.md", "--yes", "--json"]);
    for stage in ["checking", "hanging"] {
        world.await_signal(stage);
        world.crash();
    }
    assert_eq!(following.wait().exits(0).json()["tasks"][0]["rounds"], 0);
    assert_eq!(world.events("merge_accepted").len(), 1);
}

#[test]
fn a_dead_nats_server_is_restarted_under_a_running_agent() {
    let world = World::new();
    world.agent("implementer*) signal working; await go; implement ;;");
    world.detach();
    world.await_signal("working");
    signal(world.nats().pid, Signal::KILL);
    world.signal("go");
    world.wait(0);
    assert_eq!(world.events("merge_accepted").len(), 1);
}

#[test]
fn a_dead_nats_server_is_restarted_under_workers_that_have_long_been_idle() {
    let mut world = World::new();
    world.set("SUBCREW_OUTAGE_GRACE", "1s");
    world.set("SUBCREW_LOG", "warn,subcrew_bus=debug");
    world.subcrew(&["up"]).exits(0);
    // Each of the four pools has a queue for any host, and one for this host.
    until("all workers wait for longer than a test does", || {
        world.log().matches("waits 150s for a job").count() >= 8
    });
    signal(world.nats().pid, Signal::KILL);
    world.run(0);
}

#[test]
fn a_deleted_projection_is_rebuilt_from_the_log() {
    let world = World::new();
    world.run(0);
    let seen = || (world.status(), world.subcrew(&["events", "--json"]).stdout);
    let before = seen();
    world.subcrew(&["down"]).exits(0);
    for suffix in ["", "-wal", "-shm"] {
        let removed = std::fs::remove_file(world.path(&format!("state/projection.sqlite{suffix}")));
        assert!(removed.is_ok() || !suffix.is_empty());
    }
    assert_eq!(seen(), before);
}

#[test]
fn an_agents_crashes_are_retried_to_a_bound_and_rate_limits_are_none() {
    let world = World::new();
    world.configure("check = 'true'\nlimits.crash_retries = 1");
    world.agent("implementer*) case $try in 1|2|3) exit 75 ;; 4|5) echo 'out of memory' >&2; exit 9 ;; esac; implement ;;");
    let run = world.run(3);
    assert_eq!(world.turns(), ["implementer 1 0"; 5]);
    assert!(text(&run["asks"][0]["question"]).contains("out of memory"));
    world
        .subcrew(&["approve", text(&run["asks"][0]["id"])])
        .exits(0);
    assert_eq!(world.wait(0)["tasks"][0]["rounds"], 0);
}
