//! What is refused, with its cause, before anything starts.

use subcrew_tests::world::World;

#[track_caller]
fn refused(world: &World, causes: &[&str]) {
    let mut outcome = world.subcrew(&["run", "plan.md", "--yes"]).exits(2);
    for cause in causes {
        outcome = outcome.says(cause);
    }
    assert_eq!((world.turns(), world.processes()), (vec![], vec![]));
}

#[test]
fn a_bad_plan_is_refused_with_its_line() {
    let world = World::new();
    for (plan, causes) in [
        ("# Only words\n", &["no task"][..]),
        (
            "### Task 1: A\n**Depends on:** Task 2\n### Task 2: B\n**Depends on:** Task 1\n",
            &["cycle", "plan.md:"],
        ),
        (
            "### Task 1: A\n\n**Depends on:** Task 7\n",
            &["plan.md:3", "7"],
        ),
        ("### Task 1: A\n\n### Task 1: B\n", &["plan.md:3"]),
    ] {
        world.write("plan.md", plan);
        refused(&world, causes);
        world
            .subcrew(&["plan", "check", "plan.md"])
            .exits(2)
            .says(causes[0]);
    }
}

#[test]
fn a_bad_configuration_is_refused_with_its_line() {
    let world = World::new();
    world.configure("check = 'true'\nlimits.fix_round = 2");
    refused(&world, &["subcrew.toml:2", "fix_round"]);
    std::fs::remove_file(world.path("repo/subcrew.toml")).unwrap();
    refused(&world, &["subcrew init"]);
}

#[test]
fn a_missing_agent_program_is_refused() {
    let world = World::new();
    world.configure("check = 'true'\nroles.quality-reviewer.command = ['no-such-agent']");
    refused(&world, &["no-such-agent", "quality-reviewer"]);
}

#[test]
fn a_run_needs_a_repository_with_a_commit_and_plan_check_needs_none() {
    let world = World::bare();
    refused(&world, &["repository"]);
    let plan = world
        .subcrew(&["plan", "check", "plan.md", "--json"])
        .exits(0)
        .json();
    assert_eq!(plan["tasks"][0]["files"][0], "task-1.txt");
    world.git(&["init", "-q"]);
    refused(&world, &["commit"]);
}
