//! The newer formats as they are also written, beside what their templates show.

use std::fs;

use serde_json::json;

use super::*;

/// Writes the files, and reads what is at `path` among them.
fn on_disk(path: &str, files: &[(&str, &str)]) -> Plan {
    let root = tempfile::tempdir().expect("a folder is made");
    for (name, text) in files {
        let file = root.path().join(name);
        fs::create_dir_all(file.parent().unwrap_or(root.path())).expect("a folder is made");
        fs::write(file, text).expect("the file is written");
    }
    let source = load(&root.path().join(path)).expect("the plan loads");
    read(&source, &Options::default()).expect("the plan reads")
}

#[test]
fn phases_that_are_listed_again_are_tasks_once() {
    let phases = "## Phase 1: Store\nWrite the store, and then all of its tests.\n\
                  ## Phase 2: Show\nWrite the page, and then all of its tests.\n";
    for again in [
        "## Verification checklist\n### Phase 1: A\n- [ ] a\n- [ ] b\n### Phase 2: B\n- [ ] c\n",
        "## Files by phase\n### Phase 1\na.py\n### Phase 2\nb.py\n",
        "## Rollback\n### Step 1: Drop the table\n### Step 2: Restore it\n",
        "## Preconditions\n- [ ] a\n- [ ] b\n",
    ] {
        let plan = plan(&format!("{phases}{again}"));
        assert_eq!((plan.format, &*shape(&plan)), (Format::Phases, "1 2<1"));
        assert_eq!(plan.doubts, [""; 0], "{again}");
    }
    let under = plan(&format!(
        "## Phases and their criteria\n{}",
        phases.replace("## ", "### ")
    ));
    assert_eq!(shape(&under), "1 2<1");
    let twice = "## Server\n### Step 1: Test\nThe API.\n## Client\n### Step 1: Test\nThe page.\n";
    assert_eq!(shape(&plan(twice)), "1 1-2<1");
}

#[test]
fn a_document_that_is_one_phase_is_one_task_and_not_its_criteria() {
    let plan = plan("# Phase 3: Fines\n## Why\nx\n## Success criteria\n- [ ] a\n- [ ] b\n");
    assert_eq!((plan.format, &*shape(&plan)), (Format::Phases, "3"));
}

#[test]
fn work_beside_the_numbered_headings_is_a_doubt() {
    for rest in [
        "## Final step: Clean up\nx\n",
        "## Steps 3 and 4: Docs\nx\n",
        "## Update the docs\nx\n",
        "## Notes\n\n**Step 3: Docs**\nx\n",
    ] {
        let plan = plan(&format!("## Step 1: a\n## Step 2: b\n{rest}"));
        assert_holds(&plan.doubts.concat(), &["is left out"], &[]);
    }
    let chapters = plan("# Plan: loans\n## 1. Goals\na\n## 2. Schema\nb\n");
    assert_holds(&chapters.doubts.concat(), &["may be chapters"], &[]);
    let within =
        plan("# Plan\n## 1. Goals\na\n## 2. Order\n### Phase 1: A\nb\n### Phase 2: B\nc\n");
    assert_eq!((&*shape(&within), within.doubts.len()), ("1 2<1", 0));
    let tasks = "## 1. Code\n- [ ] 1.1 a\n## 2. Docs\n- 2.1 b\n";
    let change = on_disk("", &[("tasks.md", tasks), ("proposal.md", "## Why\nx\n")]);
    assert_holds(&change.doubts.concat(), &["tasks.md:3: this heading"], &[]);
}

#[test]
fn cursor_may_keep_its_todos_in_phases() {
    let phases = "phases:\n  - name: One\n    todos:\n      - id: a\n        content: A\n        \
                  status: completed\n  - name: Two\n    todos:\n      - id: b\n        content: B\n";
    for (todos, expected) in [
        (" []", "ax b<a"),
        (
            "\n  - id: b\n    content: B\n  - id: c\n    content: C\n    depends_on: [a]",
            "ax b<a c<a",
        ),
    ] {
        let plan = plan(&format!(
            "---\ntodos:{todos}\n{phases}---\n# P\n## Phase 1: One\n"
        ));
        assert_eq!(shape(&plan), expected);
        assert_eq!(task(&plan, "b").phase.as_deref(), Some("Two"));
    }
}

const GSD: &str = "---\nwave: 1\ndepends_on: []\n---\n<objective>\nDo it.\n</objective>\n";

#[test]
fn gsd_runs_phase_after_phase() {
    let plan = on_disk(
        ".planning",
        &[
            (".planning/phases/9-a/9-01-PLAN.md", GSD),
            (".planning/phases/9-a/9-02-PLAN.md", GSD),
            (".planning/phases/10-b/10-01-PLAN.md", GSD),
            (".planning/phases/10-b/10-02-PLAN.md", GSD),
        ],
    );
    assert_eq!(shape(&plan), "9-01 9-02 10-01<9-01,9-02 10-02<9-01,9-02");
}

#[test]
fn a_gsd_plan_is_done_by_its_own_summary_however_that_is_named() {
    let gap = GSD.replace("wave: 1", "phase: 02-loans\nplan: 03\nwave: 1");
    let plan = on_disk(
        "",
        &[
            ("02-01-PLAN.md", GSD),
            ("02-loans-01-SUMMARY.md", ""),
            ("02-01-FIX-PLAN.md", GSD),
            ("02-GAP-PLAN.md", &gap),
            ("02-03-SUMMARY.md", ""),
            ("02A-01-PLAN.md", GSD),
            ("PLAN.md", "# The phase in short\n"),
        ],
    );
    assert_eq!(shape(&plan), "02-01x 02-01-2 02-03x 02A-01");
    assert_holds(&plan.warnings.concat(), &["PLAN.md:1: this file"], &[]);
    let whole = on_disk("", &[("02-01-PLAN.md", GSD), ("02-SUMMARY.md", "")]);
    assert_holds(&whole.doubts.concat(), &["02-SUMMARY.md"], &[]);
}

fn backlog(columns: &str, tasks: &[(&str, &str)]) -> Plan {
    let file = |(id, rest): &(&str, &str)| {
        let text = format!("---\nid: t-{id}\ntitle: T\n{rest}\n---\nDo it.\n");
        (format!("backlog/tasks/t-{id} - T.md"), text)
    };
    let mut files = Vec::from_iter(tasks.iter().map(file));
    files.push((
        "backlog/config.yml".into(),
        format!("statuses: [{columns}]"),
    ));
    on_disk(
        "backlog",
        &Vec::from_iter(files.iter().map(|(a, b)| (&**a, &**b))),
    )
}

#[test]
fn a_backlog_subtask_waits_and_is_held_with_its_parent() {
    let tasks = [
        ("1", "dependencies: [t-2, t-1.1]"),
        ("1.1", ""),
        ("1.2", ""),
        ("2", ""),
        ("3", "status: On hold"),
        ("3.1", "status: To Do"),
    ];
    assert_eq!(
        shape(&backlog("", &tasks)),
        "t-1<t-1.1,t-1.2 t-1.1<t-2 t-1.2<t-2 t-2 t-3-<t-3.1 t-3.1-"
    );
}

#[test]
fn a_backlog_column_means_no_more_than_its_place_can_tell() {
    let tasks = [
        ("1", "status: Icebox"),
        ("2", "status: Someday"),
        ("3", "status: >-\n  Done"),
        ("4", "status: To Do\nlabels: [on-hold]"),
    ];
    let plan = backlog("Icebox, To Do, Done, Someday", &tasks);
    let states = plan
        .tasks
        .iter()
        .map(|it| (it.held, it.state == TaskState::Done));
    let (held, done) = ((true, false), (false, true));
    assert_eq!(Vec::from_iter(states), [held, held, done, held]);
}

#[test]
fn a_ralph_story_goes_by_passes_and_by_its_flags() {
    let stories = json!({"userStories": [
        {"id": "a", "title": "A", "priority": "could", "passes": false, "status": "done"},
        {"id": "b", "title": "B", "priority": "must", "passes": "skipped"},
        {"id": "c", "title": "C", "passes": false, "deferred": true},
        {"id": "d", "title": "D", "passes": false, "manual": true},
    ]});
    let read = plan(&stories.to_string());
    assert_eq!(shape(&read), "b- a<b c-<a d<a,c");
    assert!(task(&read, "d").manual);
    let nested = json!({"features": [{"name": "F", "stories": [{"title": "A", "passes": true}]}]});
    assert_holds(
        &plan(&nested.to_string()).doubts.concat(),
        &["\"stories\""],
        &[],
    );
}

#[test]
fn a_spec_is_followed_however_it_is_named_or_cut() {
    let with = |named: &str, spec: &str| {
        let text = format!("{named}\n\n### Task 1: a\n");
        on_disk(
            "p.md",
            &[("p.md", &text), ("a spec.md", spec), ("s.md", spec)],
        )
    };
    for named in [
        "**Design:** `s.md`",
        "**Spec file:** s.md",
        "**Date:** today | **Reference spec:** `s.md`",
        "**Specs:**\n- `s.md`",
        "**Spec:** [it](a%20spec.md)",
        "---\nspec: s.md\n---",
    ] {
        let plan = with(named, "# S\n## Goals\nOne ledger.\n");
        assert_holds(&brief(&plan, "1"), &["One ledger."], &[]);
    }
    for spec in ["One ledger.\n", "# S\nOne ledger.\n"] {
        let plan = with("**Spec:** s.md", spec);
        assert_holds(&brief(&plan, "1"), &["One ledger."], &[]);
    }
    let other = with("**Spec:** `docs/s.pdf`", "");
    assert_holds(&other.warnings.concat(), &["go without it"], &[]);
}

#[test]
fn a_blocked_task_is_noticed_in_a_summary_a_label_and_a_table() {
    let gsd = "<objective>\nLend.\n</objective>\n<tasks>\n</tasks>\n";
    let phase = [
        ("p/01-01-PLAN.md", gsd),
        ("p/01-01-SUMMARY.md", "---\nstatus: blocked\n---\n"),
        ("p/01-02-PLAN.md", gsd),
    ];
    let labelled = "---\nid: task-1\nstatus: To Do\nlabels: [blocked]\n---\nLend.\n";
    let backlog = [("backlog/tasks/task-1 - Lend.md", labelled)];
    for plan in [on_disk("p", &phase), on_disk("backlog", &backlog)] {
        assert_holds(&plan.warnings.concat(), &["is blocked", "it is held"], &[]);
    }
    let table = plan("## Phase 1: a\n| | |\n|---|---|\n| Status | Blocked |\n## Phase 2: b\nx\n");
    assert_holds(
        &table.warnings.concat(),
        &["this status does not stop"],
        &[],
    );
}
