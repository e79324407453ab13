//! States that a Markdown plan gives in other words than a plain status, or elsewhere than in the task.

use super::*;

/// Two phases, with this above them, in the first one's heading, and in its text.
fn phases(above: &str, heading: &str, text: &str) -> Plan {
    plan(&format!(
        "# P\n{above}\n## Phase 1: A{heading}\n\nBuild a.\n{text}\n\n## Phase 2: B\n\nBuild b.\n"
    ))
}

fn state(task: &Task) -> &'static str {
    match task.state {
        _ if task.held => "held",
        TaskState::Open => "open",
        TaskState::Done => "done",
        TaskState::Skipped => "skipped",
    }
}

#[test]
fn a_status_is_read_whole_and_wherever_it_stands_in_its_task() {
    for (text, expected) in [
        ("**Status:** Fully implemented", "done"),
        ("**Status:** 100% complete", "done"),
        ("**Status:** ~~blocked~~ done", "done"),
        ("**Status:** ~~done~~ reopened", "open"),
        ("**Status:** Partially implemented. See below.", "open"),
        ("**Status:** Complete (partially)", "held"),
        ("**Status:** [ ] done", "open"),
        ("**Status:** ⬜", "open"),
        ("**Status:** ⏸️", "held"),
        ("**Owner:** Storage | **Status:** done", "done"),
        ("### Status\n\nneeds-triage", "held"),
        ("### Status: COMPLETE", "done"),
        ("### Status\n\nShow it in the header.", "open"),
        ("### Prerequisites\n- [x] Node is installed", "open"),
    ] {
        assert_eq!(state(&phases("", "", text).tasks[0]), expected, "{text}");
    }
    let given = plan("## Task 1: a\n**Before you start:**\n- [x] Node is installed\n\nBuild.\n");
    assert_eq!(shape(&given), "1");
}

#[test]
fn a_heading_is_not_done_by_half_and_may_be_put_off_in_many_words() {
    for (heading, expected) in [
        (" (NOT DONE)", "open"),
        (" — 50% COMPLETE", "open"),
        (" ✅ (partial)", "open"),
        (" partial refund ✅", "done"),
        (" (already done)", "done"),
        (" (completed in PR #12)", "done"),
        (" (implemented in Rust)", "open"),
        (" (deferred to v2)", "skipped"),
        (" (out of scope)", "skipped"),
        (" (Future Work)", "held"),
        (" ⏸️ PAUSED", "held"),
    ] {
        let plan = phases("", heading, "");
        assert_eq!(state(&plan.tasks[0]), expected, "{heading}");
    }
}

#[test]
fn a_table_or_a_list_of_the_tasks_may_keep_their_progress() {
    for above in [
        "| Phase | Status |\n|---|---|\n| Phase 1 | ✅ Done |\n| Phase 2 | Not started |\n",
        "| # | Phase | Status |\n|---|---|---|\n| 1 | A | Done |\n",
        "| Phase | Status |\n|---|---|\n| 1. A | Done |\n",
        "- ✅ Phase 1: A\n- ⬜ Phase 2: B\n",
        "- Phase 1: done\n- Phase 2: review\n",
        "## Overview\n### Phase 1: Start ✅\n### Phase 2: End\n",
        "## Checklist\n### Phase 1\n- [x] a\n",
    ] {
        assert_eq!(shape(&phases(above, "", "")), "1x 2<1", "{above}");
    }
    let risks = "| # | Risk | Status |\n|---|---|---|\n| 1 | Loss | Done |\n";
    assert_eq!(shape(&phases(risks, "", "")), "1 2<1");
    let tasks = plan(
        "| Task | Status |\n|-|-|\n| Task 1 | Done |\n| 2 | On hold |\n| 3 | Done |\n\n\
         ## Task 1: a\n## Task 2: b\n## Task 3: c\n**Status:** open\n",
    );
    let states = Vec::from_iter(tasks.tasks.iter().map(state));
    assert_eq!(states, ["done", "held", "open"]);
}

#[test]
fn a_task_takes_the_status_of_a_heading_above_it() {
    for (text, expected) in [
        (
            "## Phase 1: A\n**Status:** done\n### Task 1: a\n## Phase 2: B (deferred)\n### Task 2: b\n\
             ## Phase 3: C\n**Status:** on hold\n### Task 3: c\n## Phase 4: D\n### Task 4: d\n",
            &["done", "skipped", "held", "open"][..],
        ),
        (
            "## Phase 1: A\na\n## Future enhancements\n### Phase 2: B\nb\n",
            &["open", "held"],
        ),
        (
            "## ✅ Steps\n### Task 1: a\n## Out of scope\nb\n## Task 2: c\n",
            &["open", "open"],
        ),
    ] {
        let plan = plan(text);
        let states = Vec::from_iter(plan.tasks.iter().map(state));
        assert_eq!(states, expected, "{text}");
        round_trip::assert_reads_back(&plan);
    }
    let boxes =
        plan("## Phase 1: A ✅\n- [ ] a\n- [ ] b (deferred)\n## 2. Out of scope\n- [ ] c\n");
    assert_eq!(shape(&boxes), "1 2<1 3<2");
    assert_holds(
        &boxes.warnings.concat(),
        &["task 2 is marked", "task 3 is marked"],
        &["task 1"],
    );
}

#[test]
fn the_status_of_a_whole_plan_is_not_passed_over() {
    for tasks in ["## Step 1: a\n## Step 2: b\n", "## Task 1: a\n"] {
        let with = |status| plan(&format!("# P\n**Status:** {status}\n{tasks}"));
        for over in ["Superseded by v2", "✅ Implementation complete"] {
            assert_holds(&with(over).doubts.concat(), &["it is over"], &[]);
        }
        assert_holds(&with("On hold").warnings.concat(), &["On hold"], &[]);
        assert_eq!(with("Approved").warnings, [""; 0]);
    }
}

#[test]
fn a_section_or_an_owner_may_say_that_a_task_is_for_a_person() {
    assert!(plan("## Task 1: a\n**Kind:** human\n").tasks[0].manual);
    for text in [
        "## Code\n- [ ] Add a\n## 2. Manual testing\n- [ ] Open it on a phone\n",
        "## Task 1: a\n## Task 2: Buy the domain\n**Owner:** human\n",
    ] {
        let warnings = plan(text).warnings.concat();
        assert_holds(&warnings, &["task 2 sounds like"], &["task 1 sounds"]);
    }
}
