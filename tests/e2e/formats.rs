//! Plans that other tools wrote, run as they are.

use serde_json::{Value, json};
use subcrew_tests::world::{World, text};

/// Runs the committed `files` from `path` to a branch. The plan is of `format`, and leaves `keys`
/// to do, in that order.
#[track_caller]
fn runs(format: &str, path: &str, files: &[(&str, &str)], keys: &[&str]) -> World {
    let world = World::new();
    for (name, content) in files {
        world.commit(name, content);
    }
    let before = world.git(&["status", "--porcelain"]);
    let checked = world.subcrew(&["plan", "check", path, "--json"]);
    assert_eq!(checked.exits(0).json()["format"], format);

    let run = run(&world, &[path]);
    assert_eq!(implemented(&world), keys);
    let made = keys.iter().map(|key| format!("A\ttask-{key}.txt"));
    let mut made: Vec<String> = made.collect();
    made.sort();
    let changes = world.git(&["diff", "--name-status", "main", text(&run["branch"])]);
    assert_eq!(changes, made.join("\n"));
    assert_eq!(world.git(&["status", "--porcelain"]), before);
    world
}

#[track_caller]
fn run(world: &World, args: &[&str]) -> Value {
    let args = [&["run", "--yes", "--json"], args].concat();
    world.subcrew(&args).exits(0).json()
}

fn implemented(world: &World) -> Vec<String> {
    let key = |turn: &String| {
        Some(
            turn.strip_prefix("implementer ")?
                .strip_suffix(" 0")?
                .into(),
        )
    };
    world.turns().iter().filter_map(key).collect()
}

#[test]
fn a_superpowers_plan_runs_without_its_words_to_the_controller() {
    let plan = "# Shelf\n\n> **For agentic workers:** use superpowers:executing-plans.\n\n\
                **Goal:** Lend books.\n\n## Task 1.1: Schema\n- [x] Write it\n\n\
                ## Task 1.10: Lend\n- [ ] Write it\n";
    let world = runs("markdown", "p.md", &[("p.md", plan)], &["1.10"]);
    let prompt = world.prompt("implementer.1.10.0.1");
    assert!(prompt.contains("Lend books.") && !prompt.contains("superpowers"));
}

#[test]
fn speckit_tasks_run_side_by_side_unless_they_share_a_file() {
    let world = World::new();
    let tasks = "- [ ] T001 [P] [US1] Add Book in task-T001.txt and src/model.py\n\
                 - [ ] T002 [P] [US1] Add Loan in task-T002.txt and src/model.py\n\
                 - [ ] T003 [P] [US1] Add the command in task-T003.txt\n";
    world.commit("specs/1/tasks.md", tasks);
    world.commit("specs/1/spec.md", "## User Story 1\n\nI borrow a book.\n");
    // The first ends only once the third has started, and the second notes what it starts from.
    world.agent(
        "'implementer T001 0') await third; implement ;;
         'implementer T002 0') ls >task-T002.txt; say_done ;;
         'implementer T003 0') signal third; implement ;;",
    );
    let run = run(&world, &["specs/1/tasks.md"]);
    assert!(world.file(&run, "task-T002.txt").contains("task-T001.txt"));
    assert_eq!(world.file(&run, "specs/1/tasks.md"), tasks.trim_end());
    let prompt = world.prompt("implementer.T003.0.1");
    assert!(prompt.contains("I borrow a book."));
}

#[test]
fn a_kiro_plan_runs_with_the_requirements_that_it_cites() {
    let tasks = "- [ ] 1. Loans\n  - [x] 1.1 Schema\n  - [ ] 1.2 Lend\n    - _Requirements: 1.2_\n";
    let needs = "## Requirement 1\n\n1. It SHALL list books.\n2. It SHALL lend books.\n";
    let files = [("k/tasks.md", tasks), ("k/requirements.md", needs)];
    let prompt = runs("kiro", "k/tasks.md", &files, &["1.2"]).prompt("implementer.1.2.0.1");
    assert!(prompt.contains("SHALL lend") && !prompt.contains("SHALL list"));
}

#[test]
fn a_taskmaster_plan_runs_against_file_order() {
    let tasks = json!({"master": {"tasks": [
        {"id": 1, "title": "Lend", "dependencies": ["2", 3]},
        {"id": 2, "title": "Schema"},
        {"id": 3, "title": "Fines", "status": "cancelled"},
    ]}});
    let files = [("tasks.json", &*tasks.to_string())];
    runs("taskmaster", "tasks.json", &files, &["2", "1"]);
}

#[test]
fn a_beads_plan_runs_without_its_epics() {
    let parent = json!([{"depends_on_id": "sh-1", "type": "parent-child"}]);
    let issues = [
        json!({"id": "sh-1", "title": "Loans", "issue_type": "epic"}),
        json!({"id": "sh-2", "title": "Lend", "dependencies": parent}),
        json!({"id": "sh-3", "title": "Schema", "status": "closed"}),
    ];
    let lines = issues.map(|issue| issue.to_string()).join("\n");
    runs("beads", "b.jsonl", &[("b.jsonl", &lines)], &["sh-2"]);
}

#[test]
fn a_folder_of_slices_runs() {
    let files = [
        ("s/prd.md", "# Shelf\n\n## Solution\n\nA ledger of loans.\n"),
        ("s/done/001-schema.md", "## What to build\n\nTables.\n"),
        ("s/002-lend.md", "## Blocked by\n\n- `s/001-schema.md`\n"),
    ];
    let prompt = runs("slices", "s", &files, &["002"]).prompt("implementer.002.0.1");
    assert!(prompt.contains("A ledger of loans."));
}

#[test]
fn a_checklist_runs() {
    let list = "\u{feff}* [X] Schema\r\n* [ ] Lend\r\n  * [ ] and return\r\n";
    runs("checklist", "TODO.md", &[("TODO.md", list)], &["2"]);
}

#[test]
fn only_picks_tasks_and_warns_of_what_they_wait_for() {
    let world = World::new();
    world.write("plan.md", "- [ ] Schema\n- [ ] Lend\n- [ ] Fines\n");
    let done = world.subcrew(&["run", "plan.md", "--yes", "--only", "2"]);
    done.exits(0).says("left out and not done: task 1");
    assert_eq!(implemented(&world), ["2"]);
    let refused = world.subcrew(&["run", "plan.md", "--yes", "--only", "9"]);
    refused.exits(2).says("no task or phase is called \"9\"");
}

#[test]
fn a_plan_with_nothing_left_says_so_and_starts_nothing() {
    let world = World::new();
    world.write("plan.md", "- [X] T001 Schema\n- [~] T002 Fines\n");
    let done = world.subcrew(&["run", "plan.md", "--yes"]).exits(0);
    let said = (done.stdout + &done.stderr).to_lowercase();
    assert!(said.contains("nothing"), "{said}");
    assert_eq!(world.turns(), [""; 0]);
    assert_eq!(world.git(&["branch", "--list", "subcrew/*"]), "");
}
