//! Evidence about a task's tests: when it is gathered, and who gets it.

use subcrew_proto::{self as pb, report::Result as Done};

use crate::kit::*;

fn weakened(base: &str) -> pb::CheckResult {
    let evidence = pb::Evidence {
        base: base.into(),
        old_tests: Some(pb::evidence::Trial::default()),
        ..Default::default()
    };
    pb::CheckResult {
        evidence: Some(evidence),
        ..check(true)
    }
}

/// The task's check finds that the old tests fail. Returns the base that the job named.
fn checks(crew: &mut Crew, name: &str) -> String {
    let job = crew.claim(name);
    let Some(pb::job::Kind::Check(asked)) = job.kind.clone() else {
        panic!("{job:?}");
    };
    crew.report(&job, Done::Check(weakened(&asked.evidence_base)))
        .unwrap();
    asked.evidence_base
}

#[test]
fn both_reviewers_get_the_evidence_and_it_blocks_nothing() {
    let mut crew = one_task();
    crew.replies("1", DONE);
    assert_eq!(checks(&mut crew, "1"), sha(1));
    for _ in 0..2 {
        assert_eq!(
            crew.reviews("1", APPROVE).evidence,
            weakened(&sha(1)).evidence
        );
    }
    assert_eq!(crew.stage("1"), "merge 0");
}

#[test]
fn the_configuration_can_turn_it_off() {
    let mut start = start_run();
    start.config.as_mut().unwrap().evidence = Some(false);
    let mut crew = Crew::started(start, &[task("1", &[], &[])]);
    crew.replies("1", DONE);
    assert_eq!(checks(&mut crew, "1"), "");
    assert_eq!(crew.reviews("1", APPROVE).evidence, None);
}

#[test]
fn going_back_to_a_tree_that_has_passed_does_not_shed_its_evidence() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    crew.edits = vec![adds("tests/test_a.py")];
    let first = crew.work();
    crew.replies_with("1", DONE, &first);
    checks(&mut crew, "1");
    crew.reviews("1", REJECT);
    crew.implements("1");
    assert_eq!(crew.reviews("1", REJECT).evidence, None);
    crew.replies_with("1", DONE, &first);
    assert_eq!(
        crew.reviews("1", APPROVE).evidence,
        weakened(&sha(1)).evidence
    );

    crew.reviews("1", APPROVE);
    let head = crew.merges_with("1", |_| {}).commit;
    crew.replies_with("2", DONE, &first);
    assert_eq!(
        checks(&mut crew, "2"),
        head,
        "from another base it is another change"
    );
}
