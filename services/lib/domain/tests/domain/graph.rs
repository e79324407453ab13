//! Which tasks start, and when.

use subcrew_domain::{check_runnable, waves};
use subcrew_proto::{Settlement, event::Kind};

use crate::kit::*;

fn working(crew: &Crew, keys: &[&'static str]) -> Vec<&'static str> {
    keys.iter()
        .copied()
        .filter(|key| crew.job(key).is_some())
        .collect()
}

#[test]
fn a_task_starts_from_a_head_that_holds_its_dependencies() {
    let mut crew = Crew::running(&[task("1", &["a"], &[]), task("2", &["b"], &["1"])]);
    crew.earns_approval("1");
    assert_eq!(crew.stage("2"), "pending 0");
    let head = crew.merges_with("1", |_| {}).commit;
    let job = crew.replies("2", DONE);
    let turn = job.turn.unwrap();
    assert_eq!((&job.start, &turn.base), (&head, &head));
    assert_eq!(turn.upstream[0].report, "Did it.");
}

#[test]
fn only_tasks_with_disjoint_files_run_side_by_side() {
    let tasks = [
        task("1", &["a"], &[]),
        task("2", &["a/x"], &[]),
        task("3", &[], &[]),
        task("4", &["b"], &[]),
    ];
    assert_eq!(waves(&tasks), [vec![0, 3], vec![1], vec![2]]);
    let (mut crew, keys) = (Crew::running(&tasks), ["1", "2", "3", "4"]);
    assert_eq!(working(&crew, &keys), ["1", "4"]);
    crew.completes("1");
    crew.completes("2");
    assert_eq!(working(&crew, &keys), ["4"]);
    crew.completes("4");
    assert_eq!(working(&crew, &keys), ["3"]);
}

#[test]
fn the_longest_path_gets_a_scarce_slot_first() {
    let mut start = start_run();
    start
        .config
        .as_mut()
        .unwrap()
        .limits
        .as_mut()
        .unwrap()
        .agents = 1;
    let tasks = [
        task("1", &["a"], &[]),
        task("2", &["b"], &[]),
        task("3", &["c"], &["2"]),
    ];
    assert_eq!(
        working(&Crew::started(start, &tasks), &["1", "2", "3"]),
        ["2"]
    );
}

#[test]
fn a_waiting_task_keeps_its_declared_files_and_holds_back_nothing_else() {
    let tasks = [
        task("1", &["a"], &[]),
        task("2", &["a"], &[]),
        task("3", &[], &[]),
    ];
    let (mut crew, keys) = (Crew::running(&tasks), ["1", "2", "3"]);
    crew.asks_a_person("1", "Why?");
    assert_eq!(working(&crew, &keys), ["3"]);
    crew.settle("1", Settlement::Answer, "Because.").unwrap();
    assert_eq!(working(&crew, &keys), ["3"], "3 runs alone");
    crew.completes("3");
    assert_eq!(working(&crew, &keys), ["1"]);
}

#[test]
fn skipping_a_task_keeps_the_order_around_it() {
    let tasks = [
        task("1", &["a"], &[]),
        task("2", &["b"], &["1"]),
        task("3", &["c"], &["2"]),
    ];
    let mut crew = Crew::running(&tasks);
    crew.skip("2").unwrap();
    assert_eq!(crew.stage("3"), "pending 0");
    crew.completes("1");
    crew.completes("3");
    let told = crew.reviews(LENSES[0], APPROVE).turn.unwrap().rulings;
    assert!(told[0].question.contains("task 2"));
}

#[test]
fn finished_tasks_neither_run_nor_block() {
    let mut done = task("1", &[], &[]);
    done.finished = true;
    let crew = Crew::running(&[done, task("2", &[], &["1"])]);
    assert_eq!(
        (crew.stage("1"), crew.stage("2")),
        ("closed 0".into(), "implement 0".into())
    );
}

#[test]
fn a_graph_that_cannot_run_fails_the_run_with_its_cause() {
    for (tasks, cause) in [
        (vec![], "no tasks"),
        (vec![task("1", &[], &["9"])], "unknown task 9"),
        (vec![task("1", &[], &[]), task("1", &[], &[])], "repeated"),
        (
            vec![task("1", &[], &["2"]), task("2", &[], &["1"])],
            "cycle",
        ),
    ] {
        assert!(check_runnable(&tasks).unwrap_err().contains(cause));
        assert_eq!(Crew::running(&tasks).state(), "failed");
    }
}

#[test]
fn every_node_has_the_protocols_tags() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    crew.replies("1", "STATUS: BLOCKED");
    let tags = crew.events().filter_map(|(_, kind)| match kind {
        Kind::NodeCreated(node) => Some(node.tags.join(" ")),
        _ => None,
    });
    let expected = [
        "kind:root node:root",
        "kind:spawn node:agent ctx:clean flow:code",
        "kind:fork node:agent ctx:inherit flow:code",
        "kind:synth node:agent ctx:inherit flow:review",
        "kind:ask ctx:human actor:user",
    ];
    let expected = expected.map(|tags| format!("proto:hierarchical-work-v1 {tags}"));
    assert_eq!(tags.collect::<Vec<_>>(), expected);
}
