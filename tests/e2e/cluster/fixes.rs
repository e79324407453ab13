//! A fix that is still under way at its deadline, ten seconds after it was requested.

use std::{thread, time::Duration};

use rustix::process::Signal;
use subcrew_tests::world::{Cluster, World, signal, until};

const RUNNER: &str = "implementer-runner@a";
const PAST_THE_DEADLINE: Duration = Duration::from_secs(11);

/// Runs until the host `a` has begun a fix, which then waits for the signal `go`.
fn at_a_fix(lease: &str) -> (World, Cluster) {
    let mut world = World::new();
    world.set("SUBCREW_LEASE", lease);
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    world.agent(
        "'spec-reviewer 1 0') reject 'too short' ;;
         'implementer 1 1') signal fixing; await go; implement ;;",
    );
    world.detach();
    world.await_signal("fixing");
    (world, cluster)
}

fn is_done_in_one_turn(world: &World) {
    // Longer than the workers are given to be heard after an outage.
    thread::sleep(Duration::from_secs(23));
    let last_job = |kind| world.events(kind).pop().unwrap()["data"]["job"].take();
    let fix = last_job("job_claimed");
    world.signal("go");
    // An open host would be sent the ticket again, if its lease has lapsed.
    until("the fix has ended", || {
        last_job("job_ended").as_u64() >= fix.as_u64()
    });
    world.subcrew(&["admin", "undrain", "a"]).exits(0);
    world.wait(0);
    let fixes = world.turns().into_iter();
    assert_eq!(fixes.filter(|turn| turn == "implementer 1 1").count(), 1);
}

/// The runner is heard again only some seconds after the `outage`.
fn with_a_late_runner(runner: u32, outage: impl FnOnce()) {
    signal(runner, Signal::STOP);
    outage();
    thread::sleep(Duration::from_secs(7));
    signal(runner, Signal::CONT);
}

#[test]
fn it_moves_when_the_worker_that_said_it_held_it_has_died() {
    let (world, mut cluster) = at_a_fix("2s");
    cluster.services.retain(|name, _| !name.ends_with("@a"));
    cluster.join(&world, "b");
    world.signal("go");
    world.wait(0);
    assert_eq!(world.variable("implementer.1.1.2", "ON_HOST").unwrap(), "b");
}

#[test]
fn it_goes_on_when_the_scheduler_comes_back_long_after_nats() {
    let (world, mut cluster) = at_a_fix("1h");
    cluster.services.remove("scheduler@control");
    cluster.restart_nats(&world, Duration::ZERO);
    thread::sleep(PAST_THE_DEADLINE);
    cluster.serve(&world, "scheduler", "control");
    is_done_in_one_turn(&world);
}

#[test]
fn it_goes_on_when_a_restarted_nats_hears_first_from_another_runner_of_its_host() {
    let (world, mut cluster) = at_a_fix("1h");
    let busy = cluster.services.remove(RUNNER).unwrap();
    cluster.serve(&world, "implementer-runner", "a");
    world.subcrew(&["admin", "drain", "a"]).exits(0);
    with_a_late_runner(busy.pid(), || {
        cluster.restart_nats(&world, PAST_THE_DEADLINE);
    });
    is_done_in_one_turn(&world);
}

#[test]
fn it_goes_on_when_nats_has_been_frozen_for_longer_than_a_lease() {
    let (world, cluster) = at_a_fix("6s");
    world.subcrew(&["admin", "drain", "a"]).exits(0);
    with_a_late_runner(cluster.services[RUNNER].pid(), || {
        let nats = world.nats().pid;
        signal(nats, Signal::STOP);
        // And until the scheduler's request has timed out.
        thread::sleep(2 * PAST_THE_DEADLINE);
        signal(nats, Signal::CONT);
    });
    is_done_in_one_turn(&world);
}
