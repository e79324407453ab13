//! `revise`, and tasks that are added in other ways.

use subcrew_tests::world::{World, text};

use super::implemented;

#[test]
fn a_revision_has_the_plans_context_and_the_final_review_reads_only_what_is_new() {
    let world = World::new();
    let first = world.run(0);
    let revised = world
        .subcrew(&["revise", "Add a licence.", "--json"])
        .exits(0)
        .json();
    world.subcrew(&["verify"]).exits(0);

    assert_eq!(
        (&revised["run"], &revised["branch"]),
        (&first["run"], &first["branch"])
    );
    assert_eq!(implemented(&world), ["1", "r1"]);
    let brief = world.prompt("implementer.r1.0.1");
    assert!(
        brief.contains("Add a licence.") && brief.contains("a shared goal"),
        "{brief}"
    );
    let last = world.turns().pop().unwrap().replace(' ', ".");
    let review = world.prompt(&format!("{last}.2"));
    assert!(
        review.contains("Add a licence.") && review.contains("b/task-r1.txt"),
        "{review}"
    );
    assert!(!review.contains("b/task-1.txt"), "{review}");
}

#[test]
fn two_people_who_revise_a_live_run_at_once_each_get_a_task() {
    let world = World::new();
    world.agent("'implementer 1 0') signal working && await go && usual ;;");
    world.detach();
    world.await_signal("working");
    let started = ["One.", "Two."].map(|text| world.start(&["revise", text, "--detach"]));
    let said = started.map(|it| it.wait().exits(0).stderr).concat();
    assert!(
        said.contains("Added task r1") && said.contains("Added task r2"),
        "{said}"
    );
    world.subcrew(&["status"]).says("One").says("Two");
    world.signal("go");
    world.wait(0);
    assert_eq!(implemented(&world), ["1", "r1", "r2"]);
}

#[test]
fn an_empty_revision_and_one_of_a_discarded_run_are_refused() {
    let world = World::new();
    let run = world.run(0);
    world.subcrew(&["revise", " "]).exits(2).says("empty");
    world
        .subcrew(&["revise", text(&run["run"])])
        .exits(2)
        .says("no text");
    world.subcrew(&["finish", "--discard"]).exits(0);
    world
        .subcrew(&["revise", "More."])
        .exits(2)
        .says("discarded");
}

#[test]
fn a_deleted_branch_is_made_again_and_one_that_has_moved_is_named_before_any_turn() {
    let world = World::new();
    let run = world.run(0);
    let branch = text(&run["branch"]);
    world.subcrew(&["finish", "--merge"]).exits(0);
    world.git(&["branch", "-D", branch]);
    world
        .subcrew(&["revise", "- this\n- that", "--json"])
        .exits(0);
    assert!(world.files(&run).contains(&"task-r1.txt".into()));

    let head = world.git(&["rev-parse", branch]);
    world.git(&["branch", "--force", branch, "main"]);
    let remedy = format!("git branch --force {branch} {head}");
    world.subcrew(&["revise", "More."]).exits(2).says(&remedy);
    world
        .subcrew(&["revise", "--jsno"])
        .exits(2)
        .says("no option");
    assert_eq!(implemented(&world), ["1", "r1"]);
    world.sh(&remedy);
}
