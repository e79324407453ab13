//! Schedules. How they fare over days, restarts and changes of clocks is tested where time is an input.

use serde_json::{Value, json};
use subcrew_tests::world::{World, text};

fn listed(world: &World) -> Value {
    world
        .subcrew(&["schedule", "list", "--json"])
        .exits(0)
        .json()
}

/// It waits for the next whole minute.
#[test]
fn a_schedule_starts_a_run_from_its_branch_with_the_environment_that_added_it() {
    let mut world = World::new();
    world.git(&["switch", "-qc", "nightly"]);
    world.commit("only-at-night", "Stars.\n");
    world.git(&["switch", "-q", "main"]);
    world.configure("check = 'test \"$ADDED_WITH\" = this'");
    world.agent("implementer*) signal working; await go; implement ;;");
    world.subcrew(&["up"]).exits(0);
    world.set("ADDED_WITH", "this");
    let add = [
        "schedule",
        "add",
        "plan.md",
        "--cron",
        "* * * * *",
        "--branch",
        "nightly",
    ];
    world
        .subcrew(&add)
        .exits(0)
        .says("only while local mode is up");
    world.set("ADDED_WITH", "another");
    world
        .subcrew(&add)
        .exits(2)
        .says("there is a schedule the-plan already");
    world.write("plan.md", "No longer a plan.");

    world.await_signal("working");
    let schedule = &listed(&world)[0];
    assert_eq!(schedule["last"]["run"], world.status()["run"]);
    assert!(text(&schedule["next"]) > text(&schedule["last"]["started"]));
    world
        .subcrew(&["schedule", "list"])
        .says(text(&schedule["last"]["run"]));

    world.subcrew(&["schedule", "remove", "the-plan"]).exits(0);
    world.signal("go");
    let run = world.wait(0);
    assert_eq!(world.files(&run), ["README", "only-at-night", "task-1.txt"]);
    assert_eq!(
        world.variable("spec-reviewer.1.0.1", "ADDED_WITH").unwrap(),
        "this"
    );
    assert_eq!(
        (world.events("run_started").len(), listed(&world)),
        (1, json!([]))
    );
    assert_eq!(
        world.path("state/environments").read_dir().unwrap().count(),
        0
    );
}

#[test]
fn a_wrong_schedule_is_refused_with_its_cause_and_leaves_nothing() {
    let world = World::new();
    let add =
        |more: &[&str]| world.subcrew(&[&["schedule", "add", "--goal", "Tidy up"], more].concat());
    for (more, cause) in [
        (&["--cron", "61 * * * *"][..], "no cron expression"),
        (&["--cron", "every night"], "no cron expression"),
        (&["--cron", "0 0 31 2 *"], "never due"),
        (
            &["--cron", "@daily", "--tz", "Mars/Olympus"],
            "no time zone",
        ),
        (&["--cron", "@daily", "--allow", "all"], "no risk class"),
        (&["--cron", "@daily", "--name", "../x"], "letters, digits"),
        (&["--cron", "@daily", "--branch", "gone"], "no branch gone"),
    ] {
        add(more).exits(2).says(cause);
    }
    world
        .subcrew(&["schedule", "remove", "tidy-up"])
        .exits(2)
        .says("not found");
    assert_eq!(listed(&world), json!([]));
    assert_eq!(
        world.path("state/environments").read_dir().unwrap().count(),
        0
    );

    add(&["--cron", "0 9 29 2 *", "--tz", "Asia/Tokyo"])
        .exits(0)
        .says("-02-29 09:00 JST");
    assert!(text(&listed(&world)[0]["next"]).ends_with("-02-29T00:00:00.000Z"));
}
