//! `amend`, and running a plan that was edited.

use subcrew_tests::world::{World, ask, plan, text};

use super::{edit, implemented};

/// Three tasks, of which the first is merged and the second stuck.
fn stuck() -> World {
    let world = World::new();
    world.write("plan.md", &plan(3, false));
    world.agent(
        r#"'implementer 2 '*) if grep -q 'Better words' "$record.prompt"; then usual; else echo 'STATUS: BLOCKED'; fi ;;"#,
    );
    world.run(3);
    world
}

#[test]
fn an_edited_plan_starts_no_second_run_and_its_amendment_frees_a_stuck_task() {
    let world = stuck();
    edit(&world, "plan.md", "Words of part 2", "Better words");
    let again = world.subcrew(&["run", "plan.md", "--yes"]);
    again.exits(2).says("subcrew amend").says("--new");
    let shown = world.subcrew(&["amend"]).exits(3);
    shown.says("- Words of part 2").says("Nothing was changed");
    assert!(world.events("run_amended").is_empty());

    world.subcrew(&["amend", "--yes"]).exits(0);
    world.run(0);
    assert_eq!(implemented(&world), ["1", "2", "2", "3"]);
    assert_eq!(world.events("run_started").len(), 1);
}

#[test]
fn a_merged_task_stays_and_its_new_text_is_offered_as_a_revision() {
    let world = World::new();
    world.run(0);
    edit(&world, "plan.md", "Words of part 1", "Other words");
    world.subcrew(&["amend", "--yes"]).exits(0).says("--revise");
    assert_eq!(world.status()["state"], "succeeded");

    world.subcrew(&["amend", "--yes", "--revise"]).exits(0);
    world.wait(0);
    assert_eq!(implemented(&world), ["1", "r1"]);
    assert!(world.prompt("implementer.r1.0.1").contains("Other words"));
    world
        .subcrew(&["amend", "--yes"])
        .exits(0)
        .says("as they are now");
}

#[test]
fn a_corrected_check_frees_a_task_without_another_turn() {
    let world = World::new();
    world.configure("check = 'test ! -e task-1.txt || no-such-tests'\nlimits.fix_rounds = 1");
    world
        .subcrew(&["run", "plan.md", "--yes"])
        .exits(3)
        .says("no-such-tests");
    let turns = implemented(&world);
    world.configure("check = 'true'\nlimits.fix_rounds = 1");
    world.subcrew(&["amend", "--yes"]).exits(0);
    world.wait(0);
    assert_eq!(implemented(&world), turns);
}

#[test]
fn a_stricter_check_holds_for_what_is_merged_already() {
    let world = stuck();
    world.configure("check = 'test ! -e task-1.txt || test -e licence.txt'");
    world.agent("'implementer s1 '*) echo free >licence.txt && say_done ;;");
    world.subcrew(&["amend", "--yes"]).exits(0);
    for key in ["2", "3"] {
        world.subcrew(&["skip", key]).exits(0);
    }
    assert_eq!(world.file(&world.wait(0), "licence.txt"), "free");
}

#[test]
fn a_faulty_amendment_changes_nothing() {
    let world = stuck();
    let before = world.status();
    let depends = |on: &str| {
        let text = plan(3, false)
            .replace(
                "Words of part 2",
                &format!("**Depends on:** Task {on}\n\nNew"),
            )
            .replace("Words of part 3", "**Depends on:** Task 2\n\nNew");
        world.write("plan.md", &text);
        world.subcrew(&["amend", "--yes"]).exits(2)
    };
    depends("3").says("cycle");
    depends("9").says("9");
    world.write("plan.md", "Nothing to do.\n");
    world.subcrew(&["amend", "--yes"]).exits(2).says("plan.md");
    world.write("plan.md", &plan(4, false));
    world.configure("chek = 'true'");
    world.subcrew(&["amend", "--yes"]).exits(2).says("chek");
    world.sh("rm plan.md");
    world.subcrew(&["amend", "--yes"]).exits(2).says("plan.md");

    let after = world.status();
    assert_eq!(
        (ask(&after), &after["tasks"]),
        (ask(&before), &before["tasks"])
    );
    assert!(world.events("run_amended").is_empty());
}

#[test]
fn a_plan_that_is_only_saved_another_way_is_no_change() {
    let world = stuck();
    let saved = format!("\u{feff}{}\r\n\r\n", plan(3, false).replace('\n', "\r\n"));
    world.write("plan.md", &saved);
    world
        .subcrew(&["amend", "--yes"])
        .exits(0)
        .says("as they are now");
    assert_eq!(text(&world.run(3)["run"]), text(&world.status()["run"]));
    assert_eq!(implemented(&world), ["1", "2"]);
}

#[test]
fn the_edited_plan_of_a_failed_run_starts_no_second_one() {
    let world = stuck();
    world.subcrew(&["deny", "2"]).exits(0);
    world.wait(1);
    edit(&world, "plan.md", "Words of part 2", "Better words");
    let again = world.subcrew(&["run", "plan.md", "--yes"]);
    again.exits(2).says("subcrew amend");
    world.subcrew(&["amend", "--yes"]).exits(0);
    world.wait(0);
    assert_eq!(implemented(&world), ["1", "2", "2", "3"]);
}

#[test]
fn an_ended_run_takes_a_new_check_and_is_closed_once_discarded() {
    let world = World::new();
    world.run(0);
    world.configure("check = 'test ! -e task-1.txt || test -e task-s1.txt'");
    world.subcrew(&["amend", "--yes"]).exits(0);
    world.wait(0);
    assert_eq!(implemented(&world), ["1", "s1"]);

    world.subcrew(&["finish", "--discard"]).exits(0);
    world.write("plan.md", &plan(2, false));
    world.subcrew(&["amend", "--yes"]).exits(2).says("for good");
}

#[test]
fn a_tasks_worktree_cannot_give_the_configuration() {
    let world = stuck();
    let worktree = world.subcrew(&["take", "2"]).exits(0).stdout;
    let file = format!("{}/subcrew.toml", worktree.trim_end());
    world.sh(&format!("cp subcrew.toml {file}"));
    let amend = world.subcrew(&["amend", "--yes", "--config", &file]);
    amend.exits(2).says("in the worktree of a task");
}
