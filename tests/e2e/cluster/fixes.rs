//! A fix that is still under way at its deadline, ten seconds after it was requested.

use std::{thread, time::Duration};

use subcrew_tests::world::{Cluster, World};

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
fn it_goes_on_when_nats_restarts_and_forgets_who_is_alive() {
    let (world, mut cluster) = at_a_fix("1h");
    cluster.restart_nats(&world, Duration::from_secs(11));
    // Longer than a server that has just started is given to hear from the workers.
    thread::sleep(Duration::from_secs(23));
    world.signal("go");
    world.wait(0);
    let fixes = world.turns().into_iter();
    assert_eq!(fixes.filter(|turn| turn == "implementer 1 1").count(), 1);
}
