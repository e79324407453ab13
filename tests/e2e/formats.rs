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

#[test]
fn a_plan_of_phases_runs_phase_by_phase_with_its_criteria() {
    let plan = "# Shelf\n\n## Phase 1: Schema\nAdd it.\n### Success Criteria\n- [x] It applies\n\n\
                ## Phase 2: Lend\nAdd it.\n### Success Criteria\n- [ ] It compiles\n- [ ] It lends\n";
    let prompt = runs("phases", "p.md", &[("p.md", plan)], &["2"]).prompt("implementer.2.0.1");
    assert!(prompt.contains("It lends") && !prompt.contains("It applies"));
}

#[test]
fn a_backlog_runs_by_priority_without_what_is_held() {
    let file = |id: u8, more: &str| format!("---\nid: task-{id}\ntitle: Part {id}\n{more}\n---\n");
    let files = [
        ("backlog/tasks/task-1 - A.md", &*file(1, "priority: low")),
        ("backlog/tasks/task-2 - B.md", &file(2, "priority: high")),
        ("backlog/tasks/task-3 - C.md", &file(3, "status: Draft")),
        (
            "backlog/tasks/task-4 - D.md",
            &file(4, "dependencies: [task-3]"),
        ),
    ];
    runs("backlog", "backlog", &files, &["task-2", "task-1"]);
}

#[test]
fn a_manual_task_waits_for_a_person_through_an_amendment() {
    let world = World::new();
    let plan =
        "## Task 1: Lend\n## Task 2: Try it on a phone\n**Kind:** manual\n## Task 3: Fines\n";
    world.write("plan.md", plan);
    let waiting = world
        .subcrew(&["run", "plan.md", "--yes", "--json"])
        .exits(3)
        .json();
    assert!(text(&waiting["asks"][0]["question"]).contains("Task 2 is for a person"));
    assert_eq!(waiting["tasks"][1]["key"], "2");
    assert_eq!(implemented(&world), ["1"]);

    world.write("plan.md", &plan.replace("phone", "tablet"));
    world.subcrew(&["amend", "--yes"]).exits(0);
    let asks = world.subcrew(&["wait", "--json"]).exits(3).json()["asks"].take();
    assert!(asks[1].is_null() && text(&asks[0]["question"]).contains("tablet"));
    world
        .subcrew(&["answer", "2", "The button is too small."])
        .exits(0);
    world.subcrew(&["wait"]).exits(0);
    assert_eq!(implemented(&world), ["1", "3"]);
    assert!(
        world
            .prompt("implementer.3.0.1")
            .contains("button is too small")
    );
}

#[test]
fn a_doubtful_reading_is_not_run_unseen_until_its_format_confirms_it() {
    let world = World::new();
    let plan = "Lend books.\n\n## Success criteria\n- [ ] It compiles\n";
    world.write("plan.md", plan);
    let schedule = ["schedule", "add", "--cron", "0 3 * * *", "plan.md"];
    for args in [&["run", "plan.md", "--yes"][..], &schedule] {
        let refused = world.subcrew(args).exits(2);
        refused
            .says("heading of criteria")
            .says("--format checklist");
    }
    let waiting = world.subcrew(&["run", "plan.md", "--json"]).exits(3).json();
    assert!(text(&waiting["asks"][0]["question"]).contains("heading of criteria"));
    world.write("plan.md", &format!("{plan}- [ ] It lends\n"));
    world
        .subcrew(&["amend", "--yes"])
        .exits(2)
        .says("--format checklist");
    world
        .subcrew(&["amend", "--yes", "--format", "checklist"])
        .exits(0);
    assert_eq!(world.turns(), [""; 0]);
    run(&world, &["plan.md", "--format", "checklist"]);
    assert_eq!(implemented(&world), ["1", "2"]);
}

#[test]
fn the_planner_converts_a_document_once_it_loses_nothing() {
    let world = World::new();
    world.write("notes.txt", "We need loans.\nNobody may borrow twice.\n");
    // The scripted planner drops a line, until it is told which.
    world.agent(
        r#"planner*) printf '# Loans\n### Task 1: Lend\nWe need loans.\n'
             if grep -q 'leaves out or rewords 1' "$record.prompt"; then echo '{{line 2}}'; fi
             echo 'STATUS: PLANNED' ;;"#,
    );
    world
        .subcrew(&["run", "notes.txt"])
        .exits(2)
        .says("plan convert --with-agent");
    let plan = world
        .subcrew(&["plan", "convert", "--with-agent", "notes.txt"])
        .exits(0)
        .stdout;
    assert!(
        plan.ends_with("We need loans.\nNobody may borrow twice.\n"),
        "{plan}"
    );
    assert_eq!(world.turns().len(), 2);
    world.write("plan.md", &plan);
    world
        .subcrew(&["run", "plan.md", "--yes"])
        .exits(2)
        .says("no person has approved");
}
