//! Tasks that collide.

use subcrew_tests::world::{World, plan, text, until};

/// Both tasks start from the base, and the second is done only once the first is merged.
fn collide(world: &World) -> serde_json::Value {
    world.write("plan.md", &plan(2, true));
    world.detach();
    until("task 1 is merged", || {
        !world.events("merge_accepted").is_empty()
    });
    world.signal("merged");
    world.wait(0)
}

#[test]
fn tasks_that_pass_alone_and_fail_together_never_make_a_red_head() {
    let world = World::new();
    world.commit(
        "check.sh",
        "test \"$(cat task-*.txt | sort | uniq -d)\" = '' || { echo port clash; exit 1; }\n",
    );
    world.configure("check = 'sh check.sh'");
    world.agent(
        "'implementer 1 0') echo 80 >task-1.txt; say_done ;;
         'implementer 2 0') await merged; echo 80 >task-2.txt; say_done ;;
         'implementer 2 1') test -f task-1.txt; echo 81 >task-2.txt; say_done ;;",
    );
    let run = collide(&world);

    assert_eq!(
        world
            .prompt("implementer.2.1.1")
            .matches("port clash")
            .count(),
        2
    );
    assert_eq!(
        world.turns()[6..9],
        [
            "implementer 2 1",
            "spec-reviewer 2 1",
            "quality-reviewer 2 1"
        ]
    );
    let heads = world.git(&[
        "rev-list",
        "--first-parent",
        &format!("main..{}", text(&run["branch"])),
    ]);
    assert_eq!(heads.lines().count(), 2);
    for head in heads.lines() {
        world.git(&["checkout", "-q", head]);
        assert!(
            world
                .command("sh", &["check.sh"])
                .status()
                .unwrap()
                .success(),
            "{head} is red"
        );
    }
}

#[test]
fn a_textual_conflict_is_fixed_and_reviewed_and_markers_are_not_done() {
    let world = World::new();
    world.agent(
        "'implementer 1 0') echo one >README; say_done ;;
         'implementer 2 0') await merged; echo two >README; say_done ;;
         'implementer 2 1') grep -q '^<<<<<<< ' README; git commit -qam 'Keep the markers'; say_done ;;
         'implementer 2 2') printf 'one\\ntwo\\n' >README; say_done ;;",
    );
    let run = collide(&world);

    assert_eq!(world.file(&run, "README"), "one\ntwo");
    assert_eq!(
        world.turns()[6..10],
        [
            "implementer 2 1",
            "implementer 2 2",
            "spec-reviewer 2 2",
            "quality-reviewer 2 2"
        ]
    );
    assert!(world.prompt("implementer.2.1.1").contains("README"));
    assert!(
        world
            .prompt("spec-reviewer.2.2.1")
            .contains("\n one\n+two\n"),
        "the diff is from the new base"
    );
}

#[test]
fn a_tree_that_has_passed_is_not_checked_again() {
    let world = World::new();
    world.write("plan.md", &plan(2, false));
    world.configure("check = 'echo ran >>$SPOOL/checks'");
    world.run(0);
    assert_eq!(
        std::fs::read_to_string(world.spool("checks")).unwrap(),
        "ran\nran\nran\n",
        "the base and each task, but no merge"
    );
}

#[test]
fn a_shared_cargo_folder_never_lets_one_tasks_build_pass_for_anothers() {
    let mut world = World::new();
    world.set("CARGO_TARGET_DIR", world.path("built").to_str().unwrap());
    world.commit(".gitignore", "target/\nCargo.lock\n");
    world.commit(
        "Cargo.toml",
        "[package]\nname = 'p'\n[lib]\npath = 'lib.rs'\n",
    );
    world.commit("lib.rs", "");
    world.write("plan.md", &plan(2, true));
    world.configure("check = 'cargo check && touch $SPOOL/built'\nlimits.fix_rounds = 0");
    world.agent(
        "'implementer 1 0') echo broken >lib.rs; signal broken; await built; say_done ;;
         'implementer 2 0') await broken; implement ;;",
    );
    let run = world.run(3);
    assert!(text(&run["asks"][0]["question"]).contains("the check fails"));
    assert_eq!(run["tasks"][1]["outcome"], "success");
}
