//! `sync`, and one run merged into another's branch.

use subcrew_tests::world::{World, plan, text};

use super::implemented;

#[test]
fn a_clean_sync_needs_no_agent() {
    let world = World::new();
    world.run(0);
    let turns = world.turns();
    world.subcrew(&["sync"]).exits(0).says("already");
    world.commit("other.txt", "Theirs.\n");
    world.subcrew(&["status"]).says("subcrew sync");
    let run = world.subcrew(&["sync", "--json"]).exits(0).json();

    assert_eq!(world.file(&run, "other.txt"), "Theirs.");
    assert_eq!(world.turns(), turns);
    world.subcrew(&["verify"]).exits(0).says("synced");
    assert!(!world.subcrew(&["status"]).stdout.contains("subcrew sync"));
    world
        .subcrew(&["sync", "--branch", "nowhere"])
        .exits(2)
        .says("nowhere");
    world.subcrew(&["finish", "--merge"]).exits(0);
    world.subcrew(&["verify"]).exits(0);
}

#[test]
fn a_merge_that_fails_the_check_is_mended_by_a_reviewed_task() {
    let world = World::new();
    world.configure(
        "check = 'test ! -e task-1.txt || test ! -e strict || grep -q mended task-1.txt'",
    );
    world.agent("'implementer s1 0') echo mended >>task-1.txt && say_done ;;");
    world.run(0);
    world.commit("strict", "yes\n");
    world
        .subcrew(&["finish", "--merge"])
        .exits(1)
        .says("subcrew sync");
    world.subcrew(&["sync"]).exits(0);
    assert_eq!(implemented(&world), ["1", "s1"]);
    world.subcrew(&["finish", "--merge"]).exits(0);
    world.subcrew(&["verify"]).exits(0);
    assert!(world.sh("cat task-1.txt").ends_with("mended"));
}

#[test]
fn the_tasks_of_a_live_run_go_on_from_the_new_base() {
    let world = World::new();
    world.write("plan.md", &plan(3, false));
    world.agent(
        "'implementer 2 0') signal working && await go && usual ;;
        'implementer 3 0') cp other.txt task-3.txt && say_done ;;",
    );
    world.detach();
    world.await_signal("working");
    world.commit("other.txt", "Theirs.\n");
    world.subcrew(&["sync", "--detach"]).exits(0);
    world.signal("go");
    assert_eq!(world.file(&world.wait(0), "task-3.txt"), "Theirs.");
}

#[test]
fn verify_knows_a_run_that_was_merged_into_the_branch_and_still_finds_a_commit_by_hand() {
    let world = World::new();
    let first = world.run(0);
    let id = text(&first["run"]);
    world.git(&["switch", "-q", text(&first["branch"])]);
    for history in ["tasks", "merges"] {
        world
            .subcrew(&["run", "--task", &format!("More, as {history}.")])
            .exits(0);
        world
            .subcrew(&["finish", "--merge", "--history", history])
            .exits(0);
        world.subcrew(&["verify", id]).exits(0).says("other run");
    }
    let message = world.git(&["log", "-1", "--format=%B"]);
    world.write("sly.txt", "Unreviewed.\n");
    world.git(&["add", "sly.txt"]);
    world.git(&["commit", "-qm", &message]);
    world
        .subcrew(&["verify", id])
        .exits(1)
        .says("added by hand");
}

#[test]
fn a_commit_that_was_dropped_from_the_base_branch_does_not_come_back() {
    let world = World::new();
    world.commit("mistake.txt", "Not for anyone.\n");
    world.run(0);
    world.git(&["reset", "-q", "--hard", "HEAD~"]);
    world.commit("other.txt", "Theirs.\n");
    for command in [&["sync"][..], &["finish", "--merge"]] {
        world.subcrew(command).exits(2).says("Write mistake.txt");
    }
}

#[test]
fn a_persons_commit_between_two_finishes_is_not_called_proven() {
    let world = World::new();
    world.run(0);
    world.subcrew(&["finish", "--merge"]).exits(0);
    world.commit("task-1.txt", "By hand.\n");
    world.subcrew(&["sync"]).exits(0);
    world.subcrew(&["revise", "More."]).exits(0);
    world.subcrew(&["finish", "--merge"]).exits(0);
    let shown = world
        .subcrew(&["verify"])
        .exits(0)
        .says("exactly that work in 2 commits");
    assert!(!shown.stdout.contains("proven  Write"), "{}", shown.stdout);
}
