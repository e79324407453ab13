//! Finding a run, and what its ending leads with.

use subcrew_tests::world::{Started, World, plan, program, text};

use super::task;

#[test]
fn a_run_and_its_tasks_are_found_by_its_id_from_any_folder() {
    let world = World::new();
    let first = world.run(0);
    let second = world
        .subcrew(&["run", "--task", "Tidy up.", "--json"])
        .exits(0)
        .json();
    let elsewhere = |args: &[&str]| {
        let mut command = world.command(program(), args);
        command.current_dir(world.path("home"));
        Started::new(command).wait().exits(0)
    };
    let listed = elsewhere(&["runs", "--all", "--json"]).json();
    assert_eq!(
        [&listed[0]["run"], &listed[1]["run"]],
        [&second["run"], &first["run"]]
    );
    world.subcrew(&["runs"]).exits(0).says("Tidy up");
    elsewhere(&["status", text(&first["run"])]).says("succeeded");
    elsewhere(&["show", &task(&first, "1")]).says("Words of part 1");
    elsewhere(&["show", &task(&second, "1")]).says("Tidy up.");
    elsewhere(&["verify", text(&first["run"])]);
    world
        .subcrew(&["show", &task(&first, "7")])
        .exits(2)
        .says("7");
    assert!(!world.turns().iter().any(|turn| turn.starts_with("planner")));
}

#[test]
fn the_ending_and_the_report_lead_with_concerns_rulings_skips_and_open_findings() {
    let world = World::new();
    world.write("plan.md", &plan(3, true));
    world.agent(
        r"'implementer 1 0') echo x >task-1.txt && printf 'The cache is never emptied.\nSTATUS: DONE_WITH_CONCERNS\n' ;;
        'implementer 2 0') echo 'STATUS: BLOCKED' ;;
        quality*' 3 0') printf -- '- LOW task-3.txt:1 a vague name\nVERDICT: APPROVE\n' ;;",
    );
    let run = world.run(3);
    world
        .subcrew(&["tell", text(&run["run"]), "Use tabs."])
        .exits(0);
    world.subcrew(&["skip", "2"]).exits(0);
    for command in ["wait", "report"] {
        let shown = world.subcrew(&[command]).exits(0);
        let shown = shown.says("The cache is never emptied.").says("Use tabs.");
        shown.says("Skipped").says("a vague name");
    }
}

#[test]
fn uncommitted_paths_are_named_and_one_that_a_brief_cites_comes_first() {
    let world = World::new();
    world.commit("spec.md", "Old.\n");
    world.write("spec.md", "New.\n");
    world.write("README", "Changed.\n");
    world.write("plan.md", &(plan(1, false) + "Follow `spec.md`.\n"));
    let said = world.subcrew(&["run", "plan.md", "--yes"]).exits(0).stderr;
    assert!(
        said.find("spec.md").unwrap() < said.find("README").unwrap(),
        "{said}"
    );
}
