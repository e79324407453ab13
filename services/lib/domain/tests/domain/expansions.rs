//! An implementer divides its task.

use subcrew_proto::{self as pb, FixCause, ReviewKind, event::Kind, report::Result as Done};

use crate::kit::*;

fn expands(crew: &mut Crew, name: &str, parts: &[pb::plan_report::Task]) {
    crew.replies(name, "### Task 1: Part\nSTATUS: EXPAND");
    crew.does(
        name,
        Done::Plan(pb::PlanReport {
            tasks: parts.to_vec(),
            ..Default::default()
        }),
    );
}

#[test]
fn parts_join_and_closed_task_are_one_entry_and_only_the_join_releases() {
    let mut crew = Crew::running(&[task("1", &["src"], &[]), task("2", &["b"], &["1"])]);
    expands(
        &mut crew,
        "1",
        &[task("1", &["src/a"], &[]), task("2", &["src/b"], &[])],
    );
    let kinds = crew
        .log
        .last()
        .unwrap()
        .events
        .iter()
        .filter_map(|event| match &event.kind {
            Some(Kind::NodeCreated(node)) => Some(node.tags[1].clone()),
            Some(Kind::NodeClosed(closed)) => Some(format!("{:?}", closed.outcome())),
            _ => None,
        });
    assert_eq!(
        kinds.collect::<Vec<_>>(),
        ["kind:spawn", "kind:spawn", "kind:synth", "Expanded"]
    );

    let join = "Join the parts of task 1";
    crew.completes("1.1");
    assert!(crew.job(join).is_none());
    crew.completes("1.2");
    let review = crew.reviews(join, REJECT);
    assert_eq!(review.kind(), ReviewKind::Join);
    assert!(
        review
            .turn
            .is_some_and(|turn| turn.base == sha(1) && turn.body.contains("Text 1"))
    );
    crew.completes(FIX);
    assert_eq!(crew.stage("2"), "pending 0");
    assert!(crew.skip(join).is_err());
    crew.reviews(join, APPROVE);
    assert_eq!(
        crew.replies("2", DONE).turn.unwrap().upstream[0].name,
        "task 1.1"
    );
}

#[test]
fn an_expansion_past_its_limits_is_refused_with_its_cause_and_adds_no_node() {
    let many: Vec<_> = (0..13).map(|n| task(&n.to_string(), &["a"], &[])).collect();
    for (parts, cause) in [
        (many, "the limit is 12"),
        (
            vec![task("1", &["elsewhere"], &[])],
            "not among the task's files",
        ),
        (vec![task("1", &["a"], &["1"])], "cycle"),
    ] {
        let mut crew = Crew::running(&[task("1", &["a"], &[])]);
        expands(&mut crew, "1", &parts);
        assert!(
            !crew
                .log
                .last()
                .unwrap()
                .events
                .iter()
                .any(|event| matches!(event.kind, Some(Kind::NodeCreated(_))))
        );
        let fix = crew.replies("1", DONE).fix.unwrap();
        assert!(
            fix.cause() == FixCause::BadExpansion && fix.fault.contains(cause),
            "{fix:?}"
        );
    }

    let mut crew = Crew::running(&[task("1", &[], &[])]);
    for name in ["1", "1.1", "1.1.1"] {
        expands(&mut crew, name, &[task("1", &[], &[])]);
    }
    assert_eq!(crew.replies("1.1.1.1", "STATUS: EXPAND").most_parts, 0);
    assert!(
        crew.replies("1.1.1.1", DONE)
            .fix
            .unwrap()
            .fault
            .contains("3 levels")
    );
}

#[test]
fn a_parts_own_risk_meets_a_gate_although_the_plan_was_seen() {
    let mut crew = Crew::started(
        pb::StartRun {
            accept_plan: false,
            ..start_run()
        },
        &[task("1", &[], &[])],
    );
    crew.does(RUN, Done::Check(check(true)));
    crew.settle(RUN, pb::Settlement::Approve, "").unwrap();
    expands(
        &mut crew,
        "1",
        &[pb::plan_report::Task {
            risks: vec!["auth".into()],
            ..task("1", &[], &[])
        }],
    );
    assert_eq!(crew.stage("1.1"), "gate 0");
}

#[test]
fn a_join_hears_what_a_person_decided_on_its_parts() {
    let mut crew = Crew::running(&[task("1", &[], &[])]);
    expands(
        &mut crew,
        "1",
        &[task("1", &["a"], &[]), task("2", &["b"], &[])],
    );
    crew.asks_a_person("1.1", "Which port?");
    crew.settle("1.1", pb::Settlement::Answer, "443").unwrap();
    crew.skip("1.2").unwrap();
    crew.completes("1.1");
    let join = crew.reviews("Join the parts of task 1", APPROVE);
    let rulings = join.turn.unwrap().rulings;
    let heard = |words| rulings.iter().any(|ruling| ruling.answer.contains(words));
    assert!(heard("443") && heard("skipped"), "{rulings:?}");
}
