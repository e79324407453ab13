//! Pausing, and the limit on agents.

use subcrew_tests::world::{World, plan, text, until};

use super::standings;

#[test]
fn a_paused_run_finishes_its_turn_starts_nothing_and_says_why_each_task_waits() {
    let world = World::new();
    world.configure("check = 'true'\nlimits.agents = 1");
    world.write("plan.md", &plan(2, true));
    world.agent("'implementer 1 0') signal working; await go; implement ;;");
    world.detach();
    world.await_signal("working");
    world
        .subcrew(&["status"])
        .says("Held up (2): it waits for an agent");

    world.subcrew(&["pause"]).exits(0);
    assert_eq!(world.wait(3)["state"], "paused");
    world.signal("go");
    until("the turn has ended", || {
        standings(&world.status())[0] == "check"
    });
    world.subcrew(&["down"]).exits(0);
    let run = world.wait(3);
    let waits = [0, 1, 2].map(|task| text(&run["tasks"][task]["waits"]));
    assert_eq!(
        waits,
        [
            "the run is paused",
            "the run is paused",
            "it comes after 1, 2"
        ]
    );
    assert_eq!(world.turns(), ["implementer 1 0"]);

    world.subcrew(&["resume"]).exits(0);
    world.wait(0);
    world
        .subcrew(&["events"])
        .says("user:tester paused the run");
    world.subcrew(&["pause"]).exits(2).says("has ended");
}
