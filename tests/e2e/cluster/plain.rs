//! The cluster of `just cluster`.

use rustix::process::Signal;
use subcrew_tests::{
    deployed::{Network, source, tool},
    world::{Started, World, program, signal, until},
};

#[test]
fn the_script_starts_a_cluster_that_runs_a_plan_and_leaves_nothing_running() {
    let network = Network::reserve();
    let mut world = World::with_remote();
    let mut script = world.command(source("deploy/cluster.sh"), &[]);
    script
        .arg(world.path("cluster"))
        .env("SUBCREW_PROGRAM", program())
        .env("SUBCREW_NATS_SERVER", tool("nats-server"))
        .env("SUBCREW_ADDRESS", network.address(1))
        // Or it would start a Jaeger that it finds, on the machine's usual ports.
        .env("OTEL_SDK_DISABLED", "true");
    let script = Started::new(script);
    until("it says how to use the cluster", || {
        assert!(
            !script.stderr().contains("has ended"),
            "{}",
            script.stderr()
        );
        script.stdout().ends_with('\n')
    });
    for pair in script.stdout().split_whitespace().skip(1) {
        let (name, value) = pair.split_once('=').unwrap();
        world.set(name, value);
    }
    world.detach();
    assert_eq!(world.files(&world.fetch_result()), ["README", "task-1.txt"]);

    signal(script.pid(), Signal::TERM);
    script.wait().exits(0);
    assert_eq!(world.processes(), []);
}
