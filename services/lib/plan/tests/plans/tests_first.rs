//! A test that the plan wants to fail is moved behind its code.

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::{round_trip::assert_reads_back, *};

/// The plan's shape, which its converted form has too.
#[track_caller]
fn order(text: &str) -> String {
    let plan = plan(text);
    let converted = read(
        &source(text),
        &Options {
            only: plan.tasks.iter().map(|task| task.key.clone()).collect(),
            ..Options::default()
        },
    );
    assert_reads_back(&converted.expect("the plan reads"));
    shape(&plan)
}

const PAIR: &str = "- [ ] T001 Write a test for totals in tests/test_a.py. It MUST FAIL\n\
    \x20 - An empty cart costs 0\n  - Run it and see it fail\n- [ ] T002 Add totals to shop.py\n";

#[test]
fn a_test_follows_its_code_and_both_briefs_say_so() {
    assert_eq!(order(PAIR), "T002 T001<T002");
    let plan = plan(PAIR);
    assert_eq!(*task(&plan, "T001").moved_behind, ["T002"]);
    assert_holds(
        &brief(&plan, "T001"),
        &["it must now pass", "mend the code"],
        &[],
    );
    assert_holds(
        &brief(&plan, "T002"),
        &["An empty cart costs 0", "no part of this task"],
        &["see it fail"],
    );
    assert_holds(&plan.overview(), &["must pass"], &[]);
}

#[test]
fn code_may_update_the_existing_test_that_the_plan_changes() {
    for (test, updates) in [
        ("Update tests/test_cart.py to expect 120", true),
        ("Change the total test in tests/test_cart.py", true),
        (
            "Have the existing test in tests/test_cart.py expect 120",
            true,
        ),
        ("In tests/test_cart.py, expect 120 instead of 100", true),
        ("Write a test of updates in tests/test_cart.py", false),
    ] {
        let text = format!("- [ ] T001 {test} (MUST FAIL)\n- [ ] T002 Add tax to src/cart.py\n");
        assert_eq!(order(&text), "T002 T001<T002", "{test}");
        let plan = plan(&text);
        let files = &["src/cart.py", "tests/test_cart.py"][..=usize::from(updates)];
        assert_eq!(task(&plan, "T002").files, files, "{test}");
        assert_holds(&brief(&plan, "T002"), &["update that test"], &["not exist"]);
    }
}

#[test]
fn a_phase_of_tests_follows_all_up_to_the_polish() {
    let text = "## Phase 3.1: Setup\n- [ ] T001 Create the package\n\
        ## Phase 3.2: Tests First (TDD) - MUST COMPLETE BEFORE 3.3\n\
        - [ ] T002 [P] Contract test GET /a in tests/test_get.py\n\
        - [ ] T003 [P] POST /a gives 201\n\
        - [ ] T004 Verify that all tests fail\n\
        ## Phase 3.3: Core Implementation (ONLY after tests are failing)\n\
        - [ ] T005 [P] Model in src/a.py\n- [ ] T006 [P] Model in src/b.py\n\
        ## Phase 3.4: Integration\n- [ ] T007 Routes in src/app.py\n\
        ## Phase 3.5: Polish\n- [ ] T008 Unit tests in tests/test_b.py\n- [ ] T009 Speed it up\n\
        ## Dependencies\n- Tests (T002-T003) before T005\n- T002 before T007\n";
    assert_eq!(
        order(text),
        "T001 T005<T001 T006<T001 T007<T005,T006 T002<T007 T003<T007 T004<T002,T003 T008<T004 T009<T008"
    );
    assert_eq!(
        task(&plan(text), "T002").phase,
        task(&plan(text), "T007").phase
    );
}

#[test]
fn a_storys_tests_follow_that_storys_code() {
    let text = "## Phase 3: User Story 1\n### Tests for User Story 1\n\
        > Write these tests FIRST, ensure they FAIL\n\n- [ ] T001 Journey of a loan\n\
        ### Implementation for User Story 1\n- [ ] T002 Model\n- [ ] T003 Service\n\
        ## Phase 4: User Story 2\n### Tests for User Story 2\n- [ ] T004 Write reminder tests\n\
        ### Implementation for User Story 2\n- [ ] T005 Mail\n\
        ### Unit tests\n- [ ] T006 Write mail tests\n### Output\n- [ ] T007 Wording\n";
    assert_eq!(
        order(text),
        "T002 T003<T002 T001<T003 T005<T001 T006<T005 T007<T006 T004<T007"
    );
}

#[test]
fn a_bugs_test_follows_its_fixes_and_comes_before_what_runs_it() {
    let text = "# Implementation Plan\n\n- [ ] 1. Write bug condition exploration test\n\
        \x20 - **CRITICAL**: This test MUST FAIL on unfixed code\n\
        \x20 - **DO NOT attempt to fix the test or the code when it fails**\n\
        - [ ] 2. Write preservation property tests (BEFORE implementing fix)\n\
        - [ ] 3. Fix the totals\n  - [ ] 3.1 Round once\n  - [ ] 3.2 Verify the exploration test now passes\n\
        - [ ] 4. Fix the tax\n  - [ ] 4.1 Use the new rate\n\
        - [ ] 5. Checkpoint - Ensure all tests pass\n";
    assert_eq!(order(text), "2 3.1<2 4.1<3.1 1<4.1 3.2<1 5<3.2");
    assert_holds(&brief(&plan(text), "3.1"), &[], &["DO NOT", "MUST FAIL"]);
}

#[test]
fn tests_and_code_that_take_turns_swap_in_pairs() {
    let text = "- [ ] Write a failing test for add\n- [ ] Make it pass\n- [ ] Rename the module\n\
        - [ ] [RED] Test of remove\n- [ ] Add remove\n- [ ] Update the README\n";
    assert_eq!(order(text), "2 1<2 3<1 5<3 4<5 6<4");
}

#[test]
fn stated_dependencies_hold_but_for_that_of_the_code_on_its_test() {
    let text = "### Task 1: Schema\n### Task 2: Write the failing test\n**Depends on:** Task 1\n\
        ### Task 3: Make it pass\n**Depends on:** Task 2\n### Task 4: Ship\n**Depends on:** Task 3\n\
        ### Task 5: Logo\n**Depends on:** none\n";
    assert_eq!(order(text), "1 3<1 2<3 4<2 5");
    assert_eq!(plan(text).stated_dependencies, 3);
}

#[test]
fn a_test_of_a_file_that_a_later_task_creates_needs_no_word_of_failing() {
    let text = "- [ ] T001 Write tests in tests/test_cart.py\n- [ ] T002 Create src/cart.py\n";
    assert_eq!(order(text), "T002 T001<T002");
}

#[test]
fn other_tests_stay_where_they_are() {
    for first in [
        "Add a parser\n- [ ] Step 1: Write the failing test\n- [ ] Step 2: Run it, and see it fail\n- [ ] Step 3: Write minimal implementation",
        "Write a failing test of the parser\n- [ ] Step 1: The test\n- [ ] Step 2: Implement it",
        "Write a failing test and make it pass",
        "Write tests: a login with a wrong password should fail",
        "Fix the failing tests",
        "Test first note fallback",
        "Add characterization tests first",
        "Add a parser with tests\nThe tests must fail without it.",
    ] {
        let plan = plan(&format!(
            "### Task 1: {first}\n\n### Task 2: Add a printer\n"
        ));
        assert_eq!(shape(&plan), "1 2<1", "{first}");
        assert_holds(&brief(&plan, "1"), &[], &["must now pass"]);
    }
}

#[test]
fn a_test_whose_code_is_done_or_left_out_is_told_to_pass() {
    let only = |key: &str| Options {
        only: vec![key.into()],
        ..Options::default()
    };
    let alone = read(&source(PAIR), &only("T001")).expect("the plan reads");
    for plan in [alone, plan(&PAIR.replace("[ ] T002", "[x] T002"))] {
        assert_holds(
            &plan.warnings.join("\n"),
            &["T001 orders a failing test"],
            &[],
        );
        assert_holds(&brief(&plan, "T001"), &["it must now pass"], &[]);
    }
    let code = read(&source(PAIR), &only("T002")).expect("the plan reads");
    assert_holds(&brief(&code, "T002"), &[], &["later-test"]);
}

/// Whether `task` waits for `on`, directly or not.
fn waits(plan: &Plan, key: &str, on: &str) -> bool {
    let blockers = &task(plan, key).blocked_by;
    blockers
        .iter()
        .any(|next| next == on || waits(plan, next, on))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_mix_has_no_cycle_and_keeps_what_is_stated(
        tasks in vec((select(vec!["Write a failing test", "Write the bug condition test", "Add it", "Run the tests", "Update the docs"]), 0..16usize), 2..9)
    ) {
        let count = tasks.len();
        let text: String = tasks.iter().enumerate().map(|(at, (title, on))| match on {
            on if *on < count && *on != at => format!("### Task {at}: {title}\n**Depends on:** Task {on}\n"),
            15 => format!("### Task {at}: {title}\n**Depends on:** none\n"),
            _ => format!("### Task {at}: {title}\n"),
        }).collect();
        let Ok(plan) = read(&source(&text), &Options::default()) else { return Ok(()) };
        prop_assert_eq!(order(&text), shape(&plan));
        for one in &plan.tasks {
            let stated = one.depends_on.iter().filter(|on| task(&plan, on).moved_behind.is_empty());
            for on in stated.chain(one.moved_behind.iter()) {
                prop_assert!(waits(&plan, &one.key, on), "{} lost {on} in {}", one.key, shape(&plan));
            }
        }
    }
}
