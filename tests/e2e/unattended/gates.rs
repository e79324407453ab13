//! Gates, who lifts them, and what the report says of it.

use serde_json::{Value, json};
use subcrew_tests::world::{World, plan, text};

use super::{MIGRATES, standings};

/// Of two independent tasks, the first has stopped at its gate in spite of `--yes`.
fn gated() -> (World, Value) {
    let world = World::new();
    world.write("plan.md", &plan(2, true));
    world.agent(MIGRATES);
    let run = world.run(3);
    assert_eq!(standings(&run), ["gate", "success"]);
    (world, run)
}

fn actors(world: &World, kind: &str) -> Vec<Value> {
    let events = world.events(kind).into_iter();
    events.map(|event| event["actor"].clone()).collect()
}

#[test]
fn an_undeclared_migration_waits_until_a_person_approves_and_the_log_says_who() {
    let (mut world, run) = gated();
    let (ask, id) = (&run["asks"][0], text(&run["asks"][0]["id"]));
    assert_eq!(
        (&ask["kind"], &ask["risks"]),
        (&json!("gate"), &json!(["migration"]))
    );
    assert_eq!(ask["gate"][0]["path"], "migrations/1.sql");
    assert!(text(&run["tasks"][0]["waits"]).contains(id));
    let status = world.subcrew(&["status"]).exits(0);
    status
        .says("[migration] migrations/1.sql")
        .says("+ALTER TABLE t ADD c;");
    assert_eq!(world.run(3)["asks"], run["asks"]);

    world.set("USER", "keeper");
    world.subcrew(&["approve", id]).exits(0);
    assert_eq!(
        world.file(&world.wait(0), "migrations/1.sql"),
        "ALTER TABLE t ADD c;"
    );
    assert_eq!(actors(&world, "gate_lifted"), ["user:keeper"]);
    world
        .subcrew(&["events"])
        .says("user:keeper lifted the gate");
    let report = world.subcrew(&["report"]).exits(0);
    report
        .says("| 1 | Part 1 | success | 0 | migration |")
        .says("- Gate lifted by user:keeper: migration")
        .says("approved, citing migrations/1.sql:1");
}

#[test]
fn allow_lifts_an_open_gate_of_its_own_class_alone() {
    let (mut world, _) = gated();
    world
        .subcrew(&["run", "plan.md", "--allow", "auth"])
        .exits(3);
    world.set("USER", "keeper");
    world
        .subcrew(&["run", "plan.md", "--allow", "shared, Migration"])
        .exits(0);
    assert_eq!(
        actors(&world, "risks_allowed"),
        ["user:tester", "user:keeper"]
    );
    assert_eq!(actors(&world, "gate_lifted"), ["user:keeper"]);
}

#[test]
fn a_class_that_is_allowed_beforehand_meets_no_gate_and_a_wrong_one_starts_nothing() {
    let world = World::new();
    world.agent(MIGRATES);
    let wrong = world.subcrew(&["run", "plan.md", "--yes", "--allow", "auth,migrations"]);
    wrong.exits(2).says("\"migrations\" is no risk class");
    assert_eq!(world.processes(), []);

    world
        .subcrew(&["run", "plan.md", "--yes", "--allow", "migration"])
        .exits(0);
    assert_eq!(world.events("ask_opened").len(), 0);
    world
        .subcrew(&["report"])
        .says("Allowed for the whole run by user:tester: migration");
}

#[test]
fn a_gate_that_is_denied_with_a_text_goes_back_to_the_implementer() {
    let (world, _) = gated();
    world.agent("'implementer 1 1') rm -r migrations; implement ;;");
    world
        .subcrew(&["deny", "1", "Leave the schema alone"])
        .exits(0);
    assert_eq!(
        world.files(&world.wait(0)),
        ["README", "task-1.txt", "task-2.txt"]
    );
    assert!(
        world
            .prompt("implementer.1.1.1")
            .contains("Leave the schema alone")
    );
    world
        .subcrew(&["report"])
        .says("Denied by user:tester")
        .says("**Fix 1**");
}
