//! `take` and `submit`.

use subcrew_tests::world::World;

use super::implemented;

/// Takes task 1, whose implementer has left half of it, and returns its worktree.
fn taken(world: &World) -> String {
    world.run(3);
    let taken = world
        .subcrew(&["take", "1"])
        .exits(0)
        .says("subcrew submit");
    taken.stdout.trim_end().into()
}

const GIVES_UP: &str = "'implementer 1 0') echo half >task-1.txt && echo 'STATUS: BLOCKED' ;;";

#[test]
fn a_persons_work_goes_through_the_check_and_both_reviews() {
    let world = World::new();
    world.agent(GIVES_UP);
    let worktree = taken(&world);
    world.sh(&format!("echo whole >>{worktree}/task-1.txt"));
    world.subcrew(&["submit", "1"]).exits(0);
    let run = world.wait(0);

    assert_eq!(world.file(&run, "task-1.txt"), "half\nwhole");
    assert_eq!(implemented(&world), ["1"]);
    assert_eq!(
        world.turns()[1..3],
        ["spec-reviewer 1 0", "quality-reviewer 1 0"]
    );
    world.subcrew(&["report"]).exits(0).says("user:tester");
    world.subcrew(&["gc"]).exits(0);
    assert!(!std::path::Path::new(&worktree).exists());
}

#[test]
fn no_change_and_conflict_markers_are_named_and_the_task_stays_taken() {
    let world = World::new();
    world.agent(GIVES_UP);
    world.subcrew(&["submit", "1"]).exits(2);
    let worktree = taken(&world);
    world
        .subcrew(&["submit", "1"])
        .exits(2)
        .says("nothing has changed");
    world.sh(&format!(
        r"printf '<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n' >{worktree}/task-1.txt"
    ));
    world
        .subcrew(&["submit", "1"])
        .exits(2)
        .says("conflict markers in task-1.txt");
    world.sh(&format!("echo b >{worktree}/task-1.txt"));
    world.subcrew(&["submit", "1"]).exits(0);
    assert_eq!(world.file(&world.wait(0), "task-1.txt"), "b");
}

#[test]
fn taking_a_task_stops_its_agent_and_keeps_its_work_and_a_second_person_is_told() {
    let mut world = World::new();
    world.agent(r#"'implementer 1 0') if [ "$try" = 1 ]; then echo half >task-1.txt && hang; else usual; fi ;;"#);
    world.detach();
    world.await_signal("hanging");
    let worktree = world.subcrew(&["take", "1"]).exits(0).stdout;
    assert_eq!(
        world.sh(&format!("cat {}/task-1.txt", worktree.trim_end())),
        "half"
    );

    world.set("USER", "other");
    world
        .subcrew(&["take", "1"])
        .exits(2)
        .says("user:tester has taken");
    world.subcrew(&["approve", "1"]).exits(0);
    assert!(
        world
            .file(&world.wait(0), "task-1.txt")
            .starts_with("half\n")
    );
}
