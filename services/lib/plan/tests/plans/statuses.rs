//! Statuses, priorities and manual tasks, in any format.

use serde_json::json;

use super::*;

/// Writes a plan of one task with this status.
type Writer = fn(&str) -> String;

fn held(plan: &Plan) -> Vec<&str> {
    let held = plan.tasks.iter().filter(|task| task.held);
    held.map(|task| &*task.key).collect()
}

fn beads(issues: &[serde_json::Value]) -> String {
    issues.iter().map(|issue| format!("{issue}\n")).collect()
}

#[test]
fn a_status_means_the_same_in_every_format() {
    let formats: [(_, Writer); 8] = [
        ("p.md", |it| format!("## Task 1: a\n**Status:** {it}\n")),
        ("p.md", |it| format!("## Phase 1: a\n**Status:** {it}\n")),
        ("001-a.md", |it| {
            format!("Status: {it}\n\n## What to build\na\n")
        }),
        ("task-1 - a.md", |it| {
            format!("---\nid: task-1\nstatus: {it}\n---\na\n")
        }),
        ("p.md", |it| {
            format!("---\ntodos:\n- content: a\n  status: {it}\n---\n")
        }),
        ("t.json", |it| {
            json!({"tasks": [{"id": 1, "title": "a", "status": it}]}).to_string()
        }),
        ("i.jsonl", |it| {
            json!({"id": "a-1", "title": "a", "status": it}).to_string()
        }),
        ("prd.json", |it| {
            json!({"userStories": [{"title": "a", "status": it}]}).to_string()
        }),
    ];
    for (status, expected) in [
        ("resolved", (TaskState::Done, false, false)),
        ("Done on 5 May", (TaskState::Done, false, false)),
        ("Won't do", (TaskState::Skipped, false, false)),
        ("ready-for-agent", (TaskState::Open, false, false)),
        ("ready-for-human", (TaskState::Open, false, true)),
        ("needs-triage", (TaskState::Skipped, true, false)),
        ("blocked", (TaskState::Skipped, true, false)),
        ("simmering", (TaskState::Skipped, true, false)),
    ] {
        for (path, write) in formats {
            let mut source = source(&write(status));
            source.documents[0].path = path.into();
            let plan = read(&source, &Options::default()).unwrap();
            let task = &plan.tasks[0];
            assert_eq!(
                (task.state, task.held, task.manual),
                expected,
                "{}",
                write(status)
            );
            assert_eq!(plan.warnings.concat().contains("it is held"), task.held);
            round_trip::assert_reads_back(&plan);
        }
    }
}

#[test]
fn a_held_task_holds_what_depends_on_it_until_it_is_named() {
    let text = beads(&[
        json!({"id": "a", "title": "A", "status": "blocked"}),
        json!({"id": "b", "title": "B", "dependencies": ["a"]}),
        json!({"id": "c", "title": "C"}),
        json!({"id": "d", "title": "D", "status": "blocked", "dependencies": ["c"]}),
    ]);
    assert_eq!(
        (shape(&plan(&text)), held(&plan(&text))),
        ("a- b-<a c d<c".into(), vec!["a", "b"])
    );
    let only = vec!["a".into(), "b".into()];
    let named = read(
        &source(&text),
        &Options {
            only,
            ..Options::default()
        },
    );
    assert_eq!(shape(&named.unwrap()), "a b<a c- d-<c");
}

#[test]
fn a_plain_status_within_a_task_only_warns() {
    let plan =
        plan("- [ ] Add posts\n  - status: draft\n- [ ] Add tags\n  - **Status:** on hold\n");
    assert_eq!(held(&plan), ["2"]);
    assert_holds(
        &plan.warnings[0],
        &["p.md:2: this status does not stop"],
        &[],
    );
}

#[test]
fn an_issue_with_a_higher_priority_goes_first() {
    let issue = |id, priority| json!({"id": id, "title": id, "priority": priority});
    let plan = plan(&beads(&[issue("a", 3), issue("b", 0), issue("c", 3)]));
    assert_eq!(shape(&plan), "b a<b c<a");
    let again = super::plan(&plan.to_markdown());
    assert_eq!(
        Vec::from_iter(again.tasks.iter().map(|it| it.priority)),
        [1, 4, 4]
    );
}

#[test]
fn a_task_is_manual_by_its_mark_and_proposed_by_its_words() {
    for marked in [
        "## Task 1: Try it\n**Kind:** manual\n",
        "- [ ] Try it\n  - Kind: manual\n",
        "- [ ] T001 [MANUAL] Try it\n",
        r#"{"id": "a", "title": "Try it", "labels": ["manual"]}"#,
    ] {
        let plan = plan(marked);
        assert!(plan.tasks[0].manual && plan.warnings.is_empty(), "{marked}");
        assert!(super::plan(&plan.to_markdown()).tasks[0].manual);
    }
    for (text, is_proposed) in [
        ("- [ ] Test it by hand on a phone\n", true),
        (
            "## Task 1: Release\nThen check the receipt by hand.\n",
            true,
        ),
        ("## Task 1: Test it by hand\n**Kind:** code\n", false),
        ("## Task 1: Generate it\nDo not edit it by hand.\n", false),
        ("- [ ] Write the user manual\n", false),
    ] {
        let plan = plan(text);
        assert!(!plan.tasks[0].manual);
        assert_eq!(
            plan.warnings.concat().contains("**Kind:** manual"),
            is_proposed,
            "{text}"
        );
    }
}
