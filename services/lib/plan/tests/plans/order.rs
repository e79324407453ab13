//! What each task waits for, and narrowing a plan to some of its tasks.

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::*;

/// A plan of tasks 1, 2, ..., each with the given lines.
fn with(bodies: &[&str]) -> String {
    (1..)
        .zip(bodies)
        .map(|(n, body)| format!("### Task {n}: t\n{body}\n"))
        .collect()
}

#[test]
fn dependencies_as_people_write_them() {
    const NONE: &str = "**Depends on:** none";
    for (words, expected) in [
        ("**Depends on:** Task 1, Task 3", "1,3"),
        ("**DEPENDS ON**: tasks 1–3", "1,2,3"),
        ("- Blocked by: #1 and #2 (for 3 reasons)", "1,2"),
        ("**Depends on:**\n- Task 2 (not Task 1)\n- Task 3", "2,3"),
        ("**Depends on:** Task 2 | **Risk:** auth", "2"),
        ("**Depends on:** all previous tasks", "1,2,3"),
        ("**Dependencies:** No new packages", "1,2,3"),
        ("**Depends on:** none (but run after Task 2)", "2"),
        (
            "**Depends on:** none\n\nThis depends on Task 2. It does not depend on Task 3.",
            "2",
        ),
    ] {
        let plan = plan(&with(&[NONE, NONE, NONE, words]));
        assert_eq!(shape(&plan), format!("1 2 3 4<{expected}"), "{words}");
        assert_eq!(plan.warnings, [""; 0]);
    }
}

#[test]
fn a_stated_dependency_beats_the_written_order() {
    assert_eq!(
        shape(&plan(&with(&["**Depends on:** Task 2", "", ""]))),
        "1<2 2 3<1"
    );
    assert_eq!(
        shape(&plan(&with(&[
            "**Depends on:** Task 3",
            "",
            "**Depends on:** none"
        ]))),
        "1<3 2<1 3"
    );
}

#[test]
fn a_forecast_is_no_dependency() {
    let plan = plan(&with(&[
        "The tests pass after Task 2.\n**Step 5: Commit** (after Task 2)",
        "",
    ]));
    assert_eq!(shape(&plan), "1 2<1");
}

#[test]
fn what_cannot_be_resolved_is_warned_of() {
    for (words, expected) in [
        ("**Depends on:** the new API", "p.md:4: "),
        ("Requires Task 9.", "p.md:4: "),
        ("### Task: more", "p.md:4: "),
    ] {
        let plan = plan(&with(&["", words]));
        assert_eq!(shape(&plan), "1 2<1");
        assert_holds(&plan.warnings[0], &[expected], &[]);
    }
}

#[test]
fn order_survives_a_finished_task() {
    assert_eq!(
        shape(&plan(&with(&["", "- [x] done", "- [x] done", ""]))),
        "1 2x<1 3x<2 4<1,3"
    );
}

#[test]
fn wide_parallel_runs_need_few_edges() {
    let run = |from: usize| {
        (from..from + 500)
            .map(|n| format!("- [ ] T{n} [P] Write a{n}.py\n"))
            .collect::<String>()
    };
    let plan = plan(&format!(
        "## Phase 1\n{}## Phase 2\n{}",
        run(1000),
        run(2000)
    ));
    assert_eq!(task(&plan, "T2000").blocked_by.len(), 500);
    assert_eq!(task(&plan, "T2499").blocked_by, ["T2000"]);
}

fn only(format: Format, names: &[&str]) -> Result<Plan, PlanError> {
    let only = names.iter().map(|name| name.to_string()).collect();
    read(
        &sample_source(format),
        &Options {
            only,
            ..Options::default()
        },
    )
}

#[test]
fn only_picks_tasks_phases_and_containers() {
    let open = |format, names| {
        let tasks = only(format, names).unwrap().tasks.into_iter();
        tasks
            .filter(|task| task.state == TaskState::Open)
            .map(|task| task.key)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(open(Format::Markdown, &["2", "Task 4"]), "2 4");
    assert_eq!(open(Format::Markdown, &["chunk 2"]), "3 4 5");
    assert_eq!(open(Format::Markdown, &["Storage"]), "2");
    assert_eq!(open(Format::Speckit, &["US2", "t003"]), "T003 T007 T008");
    assert_eq!(open(Format::Kiro, &["1"]), "1.2 1.10");
    assert_eq!(open(Format::Beads, &["SH-e1"]), "SH-e1.1 SH-out");
    assert_holds(
        &only(Format::Markdown, &["9"]).unwrap_err().to_string(),
        &["no task or phase is called \"9\""],
        &[],
    );
}

#[test]
fn only_warns_of_open_work_that_it_leaves_out() {
    assert!(only(Format::Markdown, &["3"]).unwrap().warnings.is_empty());
    let through_a_skipped_task = only(Format::Checklist, &["4"]).unwrap().warnings.join("\n");
    assert_holds(
        &through_a_skipped_task,
        &["TODO.md:19: task 4 depends on what is left out and not done: task 2"],
        &[],
    );
}

/// For each task, which tasks it reaches by way of those that `passes`.
fn closure(edges: &[Vec<usize>], passes: impl Fn(usize) -> bool) -> Vec<Vec<bool>> {
    let mut reach: Vec<Vec<bool>> = Vec::new();
    for on in edges {
        let mut row = vec![false; edges.len()];
        for &on in on {
            row[on] = true;
            if passes(on) {
                row.iter_mut()
                    .zip(&reach[on])
                    .for_each(|(mine, theirs)| *mine |= theirs);
            }
        }
        reach.push(row);
    }
    reach
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_reduction_keeps_all_order_and_no_needless_edge(
        tasks in vec((any::<bool>(), prop::option::weighted(0.97, vec(0..1000usize, 0..4))), 1..300),
    ) {
        let (mut text, mut stated) = (String::new(), Vec::new());
        for (at, (done, picks)) in tasks.iter().enumerate() {
            let on: Vec<usize> = match picks {
                Some(picks) => picks.iter().filter_map(|pick| pick.checked_rem(at)).collect(),
                None => (0..at).collect(),
            };
            text += &format!("## Task {at}: t\n- [{}] step\n", if *done { 'x' } else { ' ' });
            if picks.is_some() {
                let names: Vec<_> = on.iter().map(|on| format!("Task {on}")).collect();
                text += &format!("**Depends on:** {}\n", if on.is_empty() { "none".to_owned() } else { names.join(", ") });
            }
            stated.push(on);
        }
        let keys = |task: &Task| task.blocked_by.iter().map(|key| key.parse().unwrap()).collect();
        let kept: Vec<Vec<usize>> = plan(&text).tasks.iter().map(keys).collect();
        let open = |at: usize| !tasks[at].0;
        let (all, at_run_time) = (closure(&stated, |_| true), closure(&kept, open));
        prop_assert_eq!(&closure(&kept, |_| true), &all);
        for (task, edges) in kept.iter().enumerate() {
            for on in (0..task).filter(|&on| open(task) && open(on)) {
                prop_assert_eq!(at_run_time[task][on], all[task][on]);
            }
            for &on in edges {
                let implies = |&other: &usize| all[other][on] && (open(other) || !open(task) || !open(on));
                prop_assert!(!edges.iter().any(implies));
            }
        }
    }
}

/// What task 4 waits for when it says `words`, and the warnings. The others wait for nothing.
fn fourth(words: &str) -> (String, Vec<String>) {
    let free = |n| format!("### Task {n}: t\n**Depends on:** none\n");
    let [one, two, three, five] = [1, 2, 3, 5].map(free);
    let plan = plan(&format!(
        "## Phase 1\n{one}## Phase 2\n{two}## Phase 3\n{three}### Task 4: t\n{words}\n{five}"
    ));
    (task(&plan, "4").blocked_by.join(","), plan.warnings)
}

#[test]
fn a_dependency_field_is_read_whole_and_no_further() {
    for (value, expected) in [
        ("Task 1. Can run in parallel with Task 3", "1"),
        ("Task 1, not Task 2", "1"),
        ("Task 1; independent of Tasks 2 and 3; Task 5", "1,5"),
        ("Task 1; blocks Task 5", "1"),
        ("Task 1 (and Task 3)", "1,3"),
        ("Task 1, which adds the schema", "1"),
        ("Tasks 1\u{2011}3", "1,2,3"),
        ("Phase 1 and Task 3", "1,3"),
        ("Task 3, all of Phase 2", "2,3"),
        ("Phases 1-2", "1,2"),
        ("Phase 1, 2", "1,2"),
        ("Task 3 of Phase 3", "3"),
        ("None, except Task 2", "2"),
        ("Task 1 and\nTask 3", "1,3"),
        ("Task 1\n- Task 3 (the API)\n- Write it", "1,3"),
        ("Task 1\nTask 5 builds on this.", "1"),
    ] {
        let read = fourth(&format!("**Depends on:** {value}"));
        assert_eq!(read, (expected.to_owned(), Vec::new()), "{value}");
    }
}

#[test]
fn a_dependency_field_that_is_read_in_part_is_warned_of() {
    for value in [
        "Task 1, Taks 2",
        "Task 1, the design review",
        "Task 1 for the schema and 2 for the API",
    ] {
        let (waits, warnings) = fourth(&format!("**Depends on:** {value}"));
        assert_eq!(waits, "1,2,3", "{value}");
        assert_holds(&warnings.concat(), &["p.md:11: "], &[]);
    }
}

#[test]
fn a_task_line_states_its_order_in_many_words() {
    for (first, second) in [
        ("", "(needs T001)"),
        ("", "(deps: T001)"),
        ("", "(depends: T001)"),
        ("", "[depends on T001]"),
        ("", "which depends on T001"),
        ("", "once T001 is done"),
        ("", "\n  **After:** T001"),
        ("(blocks T002)", ""),
        ("\n  - Blocks: T002", ""),
    ] {
        let plan = plan(&format!(
            "- [ ] T001 [P] Write a.py {first}\n- [ ] T002 [P] Write b.py {second}\n"
        ));
        assert_eq!(shape(&plan), "T001 T002<T001", "{first}{second}");
    }
}
