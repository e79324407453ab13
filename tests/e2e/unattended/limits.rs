//! Pausing, the limit on agents, and the spend cap.

use subcrew_tests::{
    model::{Model, Step, claude},
    world::{World, plan, text, until},
};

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

/// The implementer is the real Claude Code program, which prices the scripted model's tokens.
#[test]
fn a_run_stops_at_its_spend_cap_after_the_turn_under_way_and_asks() {
    let model = Model::start(|request| {
        request.play([
            Step::write("task-1.txt", "Done.\n"),
            Step::say("STATUS: DONE"),
        ])
    });
    let mut world = World::new();
    world.env.extend(model.environment(&world.path("home")));
    world.configure(&format!(
        "check = 'true'\nlimits.spend_usd = 0.000001\nroles.implementer = {{ kind = 'claude', command = {:?} }}",
        claude()
    ));
    let run = world
        .subcrew(&["run", "plan.md", "--yes", "--json"])
        .exits(3)
        .says("report no cost: spec-reviewer, quality-reviewer")
        .json();
    assert_eq!(run["asks"][0]["kind"], "budget");
    assert_eq!(
        run["tasks"][0]["waits"],
        "the run has reached its spend cap"
    );
    assert_eq!(
        (standings(&run), world.turns()),
        (vec!["spec-review"], vec![])
    );
    world.subcrew(&["status"]).says("spend as much again");

    world
        .subcrew(&["approve", text(&run["asks"][0]["id"])])
        .exits(0);
    assert_eq!(standings(&world.wait(0)), ["success"]);
}
