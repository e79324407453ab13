//! A glob means the same in a task's files, between tasks, in a division and in a gate's pattern.

use subcrew_proto::{self as pb, report::Result as Done};

use crate::kit::*;

/// Whether the pattern covers the path. All paths are tests, so that weakening one shows it.
const CASES: &[(&str, &str, bool)] = &[
    ("src/*.ts", "src/b.test.ts", true),
    ("src/*.ts", "src/a/b.test.ts", false),
    ("src/*.js", "src/b.test.ts", false),
    ("./*.ts", "src/b.test.ts", false),
    ("src/a?b.test.ts", "src/a/b.test.ts", false),
    ("src/**/*.ts", "src/a/b.test.ts", true),
    ("src/**/*.ts", "src/b.test.ts", true),
    ("src/*", "src/a/b.test.ts", true),
    ("src/*/tests", "src/a/tests/b.test.ts", true),
    ("src/{a,b}/", "SRC/A/b.test.ts", true),
    ("src/{a,b/c}/*.ts", "src/b/c/d.test.ts", true),
    ("src/a", "src/ab.test.ts", false),
    ("app/[id]/page.test.tsx", "app/[id]/page.test.tsx", true),
    ("app/[id]/page.test.tsx", "app/i/page.test.tsx", false),
    ("app/[id]/page.test.tsx", "app/[slug]/page.test.tsx", false),
    ("app/[id]/*.tsx", "app/[id]/page.test.tsx", true),
    ("app/[[...rest]]/*.tsx", "app/[[...rest]]/a.test.tsx", true),
    (r"app/\[id\]/*.tsx", "app/[id]/page.test.tsx", true),
    ("app/user-[user-id].*", "app/user-[user-id].test.ts", true),
    ("src/v[0-9].test.ts", "src/v2.test.ts", true),
];

fn weakens(path: &str) -> pb::FileEdit {
    changes(path, &["expect(a).toBe(1)"], &[])
}

fn gate_of(mut crew: Crew, edit: pb::FileEdit) -> Vec<String> {
    crew.edits = vec![edit];
    crew.earns_approval("1");
    Vec::from_iter(crew.asks().into_values().flat_map(|ask| ask.risks))
}

#[track_caller]
fn assert_agrees(covers: impl Fn(&str, &str) -> bool) {
    let differs =
        |(pattern, path, expected): &&(&str, &str, bool)| covers(pattern, path) != *expected;
    let differing = Vec::from_iter(CASES.iter().filter(differs));
    assert!(differing.is_empty(), "{differing:#?}");
}

#[test]
fn in_a_tasks_own_files() {
    assert_agrees(|pattern, path| {
        gate_of(Crew::running(&[task("1", &[pattern], &[])]), weakens(path)).is_empty()
    });
}

#[test]
fn in_another_tasks_files() {
    assert_agrees(|pattern, path| {
        let crew = Crew::running(&[task("1", &["z"], &[]), task("2", &[pattern], &[])]);
        gate_of(crew, adds(path)) == ["overlap"]
    });
}

#[test]
fn between_tasks_that_might_run_side_by_side() {
    assert_agrees(|pattern, path| {
        let crew = Crew::running(&[task("1", &[path], &[]), task("2", &[pattern], &[])]);
        crew.job("2").is_none()
    });
}

#[test]
fn in_a_gates_pattern() {
    assert_agrees(|pattern, path| {
        let mut start = start_run();
        start.config.as_mut().unwrap().gates = vec![pb::GatePattern {
            class: "public-api".into(),
            pattern: pattern.into(),
        }];
        let crew = Crew::started(start, &[task("1", &[], &[])]);
        gate_of(crew, changes(path, &[], &["more"])) == ["public-api"]
    });
}

pub fn may_divide(start: pb::StartRun, whole: &str, part: &str) -> bool {
    let mut crew = Crew::started(start, &[task("1", &[whole], &[])]);
    crew.replies("1", "A plan.\nSTATUS: EXPAND");
    let parts = pb::PlanReport {
        tasks: vec![task("1", &[part], &[])],
        ..Default::default()
    };
    crew.does("1", Done::Plan(parts));
    crew.stage("1") == "closed 0"
}

#[test]
fn in_the_division_of_a_task() {
    assert_agrees(|whole, part| may_divide(start_run(), whole, part));
    for (whole, part, fits) in [
        ("src/*.ts", "src/a*.ts", true),
        ("src/", "src/**/*.ts", true),
        ("src/**", "src/", true),
        ("src/{a,b}.ts", "src/{a,b}.ts", true),
        ("src/*.ts", "src/**", false),
        ("src/*/a.ts", "src/**/a.ts", false),
        ("src/a.ts", "src/*.ts", false),
        ("src/?.ts", "src/*.ts", false),
    ] {
        assert_eq!(may_divide(start_run(), whole, part), fits, "{whole} {part}");
    }
}
