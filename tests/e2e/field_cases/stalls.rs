//! A task is not blamed, or paid for again, for the base, the environment or a flake. Tasks that only
//! verify, and tests-first plans, run unattended.

use std::fs;

use subcrew_tests::world::{World, ask, plan, text, until};

const KIRO: &str = "# Implementation Plan\n\n- [ ] 1. Build the part\n\n\
    - [ ] 2. Checkpoint - Ensure all tests pass\n  - Ensure all tests pass, ask the user if questions arise.\n";
const CITES: &str = "'spec-reviewer 2 '*) printf 'I read README:1.\\nVERDICT: APPROVE\\n' ;;";

fn implementer_turns(world: &World) -> Vec<String> {
    let mut turns = world.turns();
    turns.retain(|turn| turn.starts_with("implementer"));
    turns
}

/// A check that fails the first `times` that it is run where `condition` holds.
fn flaky(world: &World, condition: &str, times: usize) {
    let script = format!(
        "{condition} || exit 0\necho >>$SPOOL/checks\ntest $(wc -l <$SPOOL/checks) -gt {times} && exit 0
         echo 'FAILED test_clock'; exit 1"
    );
    world.commit("check.sh", &script);
    world.configure("check = 'sh check.sh'");
}

#[test]
fn a_checkpoint_closes_unattended_however_its_agent_first_puts_it() {
    for first in ["NO_CHANGE", "DONE", "NEEDS_CONTEXT"] {
        let world = World::new();
        world.write("plan.md", KIRO);
        world.agent(&format!(
            "'implementer 2 0') echo 'All tests pass. Shall I go on?'
                 if [ $try = 1 ]; then echo 'STATUS: {first}'; else echo 'STATUS: NO_CHANGE'; fi ;;\n{CITES}"
        ));
        let run = world.run(0);
        assert_eq!(run["tasks"][1]["no_change"], true);
        assert!(!world.turns().contains(&"quality-reviewer 2 0".into()));
        assert!(
            world
                .prompt("spec-reviewer.2.0.1")
                .contains("Shall I go on?")
        );
        let report = world.subcrew(&["report"]).exits(0);
        report.says("2 of 2 tasks done").says("It needed no change");
    }
}

#[test]
fn a_run_whose_phases_all_change_nothing_succeeds_with_no_branch() {
    let world = World::new();
    world.write(
        "plan.md",
        "## Phase 1\n### Task 1: Look\n## Phase 2\n### Task 2: Look again\n",
    );
    world.agent(
        "implementer*) echo 'STATUS: NO_CHANGE' ;;
         spec-reviewer*) printf 'I read README:1.\\nVERDICT: APPROVE\\n' ;;",
    );
    assert!(world.run(0)["branch"].is_null());
    assert_eq!(world.events("no_change_confirmed").len(), 2);
}

#[test]
fn a_test_that_must_fail_is_merged_after_its_code() {
    let world = World::new();
    world.write(
        "plan.md",
        "- [ ] T001 Write a test in tests/total.sh. It MUST FAIL\n- [ ] T002 Write src/total.sh\n",
    );
    world.configure("check = 'test ! -e tests/total.sh || sh tests/total.sh'");
    world.agent(
        "'implementer T001 '*) mkdir -p tests; echo 'test $(sh src/total.sh) = 3' >tests/total.sh; say_done ;;
         'implementer T002 '*) mkdir -p src; echo 'echo 3' >src/total.sh; say_done ;;",
    );
    let shown = world.subcrew(&["plan", "check", "plan.md"]).exits(0);
    shown.says("moved behind its code (T002)");
    let run = world.run(0);
    assert_eq!(
        world.files(&run),
        ["README", "src/total.sh", "tests/total.sh"]
    );
    assert!(
        world
            .prompt("spec-reviewer.T001.0.1")
            .contains("must now pass")
    );
}

#[test]
fn a_failing_test_in_unknown_words_is_kept_and_its_ask_names_the_way_on() {
    let world = World::new();
    world.write(
        "plan.md",
        "- [ ] Pin down the total in a test\n- [ ] Then the total\n",
    );
    world.configure("check = 'test ! -e spec.sh || sh spec.sh'");
    world.agent(&format!(
        "'implementer 1 '[01]) echo 'sh total.sh' >spec.sh; say_done ;;
         'implementer 1 2') echo 'true' >total.sh; say_done ;;
         'implementer 2 0') echo 'STATUS: NO_CHANGE' ;;\n{CITES}"
    ));
    let run = world.run(3);
    let way_on = "Write the code that makes the test pass too";
    assert!(text(&run["asks"][0]["question"]).contains(way_on));
    world.subcrew(&["answer", ask(&run), way_on]).exits(0);
    assert_eq!(
        world.files(&world.wait(0)),
        ["README", "spec.sh", "total.sh"]
    );
}

#[test]
fn a_flake_asks_nobody_and_the_report_names_it() {
    for (condition, times, turns) in [
        ("test -f task-1.txt", 1, 1),
        ("test -f task-1.txt", 2, 2),
        ("test ! -f task-1.txt", 1, 1),
    ] {
        let world = World::new();
        flaky(&world, condition, times);
        world.agent(
            "'implementer 1 1') say_done ;;
             quality*) until [ $(wc -l <$SPOOL/checks) -gt 1 ]; do sleep 0.05; done; approve ;;",
        );
        world.run(0);
        assert_eq!(implementer_turns(&world).len(), turns);
        let report = world.subcrew(&["report"]).exits(0);
        report.says("A flake").says("test\\_clock");
    }
}

#[test]
fn a_check_that_keeps_failing_is_not_run_until_it_passes() {
    let world = World::new();
    flaky(&world, "test -f task-1.txt", 3);
    world.agent("'implementer 1 1') say_done ;;");
    let run = world.run(3);
    assert!(text(&run["asks"][0]["question"]).contains("FAILED test_clock"));
    assert_eq!(world.turns(), ["implementer 1 0", "implementer 1 1"]);
}

#[test]
fn a_setup_that_fails_once_or_a_check_that_hangs_once_costs_no_turn() {
    let once = "test -f task-1.txt && test $(git log --oneline | wc -l) -gt 1 && mkdir $SPOOL/once";
    for toml in [
        format!("check = 'true'\nsetup = '! ({once})'"),
        format!("check = 'if {once}; then sleep 1000; fi'\nlimits.check_timeout = '1s'"),
    ] {
        let world = World::new();
        world.configure(&toml);
        world.run(0);
        assert_eq!(implementer_turns(&world), ["implementer 1 0"]);
        assert_eq!(world.events("check_flaked").len(), 1);
    }
}

#[test]
fn a_flake_does_not_stop_the_merge_into_the_users_branch() {
    let world = World::new();
    flaky(&world, "test -f later", 1);
    world.run(0);
    world.commit("later", "");
    world.subcrew(&["finish", "--merge"]).exits(0);
    assert!(world.path("repo/task-1.txt").exists());
    world.subcrew(&["report"]).exits(0).says("A flake");
}

#[test]
fn a_missing_env_file_costs_a_run_one_fix_and_the_ask_names_the_remedy() {
    let world = World::new();
    world.commit(".gitignore", ".env\n");
    world.write(".env", "MODE=test\n");
    world.write("plan.md", &plan(3, true));
    world.configure("check = 'date; cat $PWD/.env'");
    let run = world.run(3);
    assert_eq!(implementer_turns(&world).len(), 4);
    let question = text(&run["asks"][0]["question"]);
    assert!(
        question.contains("No such file") && question.contains("copy = [\".env\"]"),
        "{question}"
    );
}

#[test]
fn once_a_missing_program_is_there_one_approval_ends_the_run_with_no_more_turns() {
    let world = World::new();
    world.write("plan.md", &plan(2, true));
    world.configure("check = 'PATH=$SPOOL:$PATH; the-linter'");
    let run = world.run(3);
    assert!(text(&run["asks"][0]["question"]).contains("program `the-linter`"));
    fs::copy("/bin/true", world.spool("the-linter")).unwrap();
    world.subcrew(&["approve", ask(&run)]).exits(0);
    world.wait(0);
    assert_eq!(implementer_turns(&world).len(), 3);
}

#[test]
fn a_task_mends_a_red_base_and_one_that_was_stuck_on_it_goes_on() {
    let world = World::new();
    world.write("plan.md", &plan(2, true));
    world.commit(
        "check.sh",
        "test -f task-2.txt || { echo 'FAILED test_sum'; exit 1; }",
    );
    world.configure("check = 'sh check.sh'");
    world.agent("'implementer 2 0') await stuck; implement ;;");
    world.detach();
    until("task 1 is stuck", || !world.events("ask_opened").is_empty());
    world.signal("stuck");
    let run = world.wait(0);
    assert_eq!(
        world.files(&run),
        ["README", "check.sh", "task-1.txt", "task-2.txt"]
    );
    assert!(
        world
            .prompt("implementer.1.1.1")
            .contains("without your change")
    );
}

#[test]
fn the_first_turn_does_not_wait_for_the_base_and_an_empty_project_has_its_usual_rounds() {
    let world = World::new();
    world.configure("check = 'until test -e $SPOOL/begun; do sleep 0.05; done; sh test.sh'");
    world.agent(
        "'implementer 1 3') echo true >test.sh; say_done ;;
         implementer*) signal begun; implement ;;",
    );
    let run = world.run(0);
    assert_eq!(run["tasks"][0]["rounds"], 3);
    let base = &world.events("check_finished")[0];
    assert_eq!(
        (&base["node"], &base["data"]["commit"]),
        (&run["run"], &run["base"])
    );
}
