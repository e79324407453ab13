//! A fix that is still under way when it has waited long enough for its host.

use rustix::process::Signal;
use subcrew_tests::world::{Cluster, World, signal, until};

const RUNNER: &str = "implementer-runner@a";
const SCHEDULER: &str = "scheduler@control";

// What a scheduler logs each time that it looks at the host of such a fix.
const HOST_TAKES_JOBS: &str = "which takes jobs";
const HOST_TAKES_NONE: &str = "only the fixes that its workers hold stay";
const NO_ANSWER: &str = "cannot tell whether a fix's host is alive";
const IN_GRACE: &str = "NATS has just had an outage";

/// Runs until the host `a` has begun a fix, which then waits for the signal `go`.
fn at_a_fix(lease: &str) -> (World, Cluster) {
    let mut world = World::new();
    world.shorten_deadlines();
    world.set("SUBCREW_LEASE", lease);
    world.set("SUBCREW_LOG", "warn,subcrew=debug");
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

/// Drains the host, so that only its worker's heartbeats keep the fix there.
fn drain(world: &World, cluster: &Cluster) {
    world.subcrew(&["admin", "drain", "a"]).exits(0);
    cluster.services[SCHEDULER].await_next(HOST_TAKES_NONE);
}

fn is_done_in_one_turn(world: &World) {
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

/// Lets a stopped runner go on once the scheduler has missed it, and waits until the grace is over.
fn resume_late(cluster: &Cluster, runner: u32) {
    cluster.services[SCHEDULER].await_next(IN_GRACE);
    signal(runner, Signal::CONT);
    cluster.services[SCHEDULER].await_next(HOST_TAKES_NONE);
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
    cluster.services.remove(SCHEDULER);
    cluster.restart_nats(&world, |_| {});
    // Only a scheduler makes the heartbeats' bucket again.
    cluster.services[RUNNER].await_next("heartbeat was not stored");
    cluster.serve(&world, "scheduler", "control");
    until("the scheduler has heard from the host", || {
        let log = cluster.services[SCHEDULER].stderr();
        log.contains(HOST_TAKES_JOBS)
    });
    is_done_in_one_turn(&world);
}

#[test]
fn it_goes_on_when_a_restarted_nats_hears_first_from_another_runner_of_its_host() {
    let (world, mut cluster) = at_a_fix("3s");
    let busy = cluster.services.remove(RUNNER).unwrap();
    cluster.serve(&world, "implementer-runner", "a");
    drain(&world, &cluster);
    signal(busy.pid(), Signal::STOP);
    cluster.restart_nats(&world, |cluster| {
        cluster.services[SCHEDULER].await_next(NO_ANSWER);
    });
    resume_late(&cluster, busy.pid());
    is_done_in_one_turn(&world);
}

#[test]
fn it_goes_on_when_nats_has_been_frozen_for_longer_than_a_lease() {
    let (world, cluster) = at_a_fix("3s");
    drain(&world, &cluster);
    let (runner, nats) = (cluster.services[RUNNER].pid(), world.nats().pid);
    signal(runner, Signal::STOP);
    signal(nats, Signal::STOP);
    // A request takes longer to time out than this lease lasts.
    cluster.services[SCHEDULER].await_next(NO_ANSWER);
    signal(nats, Signal::CONT);
    resume_late(&cluster, runner);
    is_done_in_one_turn(&world);
}
