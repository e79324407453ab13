//! A host whose disk is full.

use subcrew_tests::world::{Cluster, Started, World, program, text, until};

/// Starts `host` on a disk of its own, which is filled at the signal `fill`, and freed at `free`.
fn small_host(world: &World, cluster: &Cluster, host: &str) -> Started {
    let script = r#"
        for service in implementer-runner reviewer-runner worktree-manager; do
            $0 serve $service &
        done
        until test -e $SPOOL/fill; do sleep 0.05; done
        cat /dev/zero >$SUBCREW_HOME/filler
        touch $SPOOL/filled-$ON_HOST
        until test -e $SPOOL/free; do sleep 0.05; done
        rm $SUBCREW_HOME/filler
        wait"#;
    let mut command = cluster.on_host(world, host, "bwrap");
    command.args(["--dev-bind", "/", "/", "--proc", "/proc"]);
    command.args(["--unshare-pid", "--die-with-parent"]);
    command.args(["--size", "83886080", "--tmpfs"]);
    command.arg(world.path(&format!("state-{host}")));
    command.args(["sh", "-c", script]).arg(program());
    Started::new(command)
}

fn fill(world: &World) {
    world.signal("fill");
    world.await_signal("filled-a");
}

fn admin(world: &World, command: &str) -> String {
    world.subcrew(&["admin", command]).exits(0).stdout
}

fn await_workers(world: &World, host: &str, count: usize) {
    until(&format!("{host} has {count} workers"), || {
        let listed = admin(world, "workers");
        let hosts = listed.lines().filter_map(|row| row.split("  ").next());
        hosts.filter(|name| *name == host).count() == count
    });
}

#[test]
fn a_full_host_leaves_jobs_to_one_with_room_until_it_has_room_itself() {
    let mut world = World::new();
    world.shorten_deadlines();
    world.configure("check = 'true'\nlimits.crash_retries = 0");
    let mut cluster = Cluster::start(&mut world);
    let _a = small_host(&world, &cluster, "a");
    world.agent("'spec-reviewer 1 0') signal reviewing; await go; reject 'too short' ;;");
    world.detach();
    world.await_signal("reviewing");
    world.subcrew(&["pause"]).exits(0);
    world.signal("go");
    until("the review is over", || {
        admin(&world, "jobs").starts_with("There are no")
    });
    fill(&world);
    world.set("SUBCREW_LEASE", "1h");
    cluster.join(&world, "b");
    await_workers(&world, "b", 3);

    // The fix is queued for `a`, which holds its conversation.
    let before = world.events("job_claimed").len();
    world.subcrew(&["resume"]).exits(0);
    world.wait(0);
    let claims = world.events("job_claimed").split_off(before);
    assert!(claims.iter().all(|it| text(&it["actor"]).ends_with("@b")));
    await_workers(&world, "a (disk full)", 3);
    let listed = world.subcrew(&["admin", "workers", "--json"]).json();
    let hosts = listed["hosts"].as_array().unwrap().iter();
    let full = hosts.filter(|host| host["disk_full"] == true);
    assert_eq!(Vec::from_iter(full.map(|host| text(&host["name"]))), ["a"]);

    // `b` seems alive for its lease, so `a` works again only because it has room.
    cluster.services.retain(|name, _| !name.ends_with("@b"));
    world.signal("free");
    await_workers(&world, "a", 3);
    world.run(0);
}

fn is_stuck_on_the_disk(world: &World) {
    let run = world.run(3);
    let question = text(&run["asks"][0]["question"]);
    assert!(question.contains("the disk is full"), "{question}");
}

#[test]
fn a_full_host_does_not_wait_for_one_that_cannot_do_the_job() {
    let both = ["implementer-runner", "worktree-manager"];
    for services in [&both[..1], &both[1..], &both] {
        let mut world = World::new();
        world.configure("check = 'true'\nlimits.crash_retries = 0");
        let mut cluster = Cluster::start(&mut world);
        let _a = small_host(&world, &cluster, "a");
        for service in services {
            cluster.serve(&world, service, "b");
        }
        await_workers(&world, "a", 3);
        await_workers(&world, "b", services.len());
        if services == both {
            world.subcrew(&["admin", "drain", "b", "--wait"]).exits(0);
        }
        fill(&world);
        is_stuck_on_the_disk(&world);
    }
}

#[test]
fn two_full_hosts_do_not_wait_for_each_other() {
    let mut world = World::new();
    world.configure("check = 'true'\nlimits.crash_retries = 0");
    let cluster = Cluster::start(&mut world);
    let _hosts = ["a", "b"].map(|host| small_host(&world, &cluster, host));
    await_workers(&world, "a", 3);
    await_workers(&world, "b", 3);
    fill(&world);
    world.await_signal("filled-b");
    is_stuck_on_the_disk(&world);
}
