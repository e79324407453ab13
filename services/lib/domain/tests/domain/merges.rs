//! The merge queue.

use subcrew_domain::proof;
use subcrew_proto::{self as pb, FixCause, StuckCause};

use crate::kit::*;

/// Both are approved, and 1 is merged. Returns the head.
fn second_to_merge() -> (Crew, String) {
    let mut crew = Crew::running(&[task("1", &["a"], &[]), task("2", &["b"], &[])]);
    crew.earns_approval("1");
    crew.earns_approval("2");
    assert!(crew.job("2").is_none(), "one merge at a time");
    let head = crew
        .merges_with("1", |report| report.followers.clear())
        .commit;
    (crew, head)
}

fn conflict(report: &mut pb::MergeReport) {
    report.conflicts = vec!["a".into()];
    report.check = None;
}

#[test]
fn a_merge_that_is_red_twice_goes_back_with_both_failures() {
    let (mut crew, head) = second_to_merge();
    crew.merges_with("2", |report| report.check = Some(check(false)));
    assert_eq!(crew.stage("2"), "merge 0");
    crew.merges_with("2", |report| report.check = Some(check(false)));
    let job = crew.replies("2", DONE);
    assert_eq!(job.turn.unwrap().base, head);
    assert_eq!(job.fix.unwrap().checks.len(), 2);
    assert_eq!(crew.stage("2"), "check 1");
}

#[test]
fn conflicts_have_a_round_limit_of_their_own() {
    let (mut crew, _) = second_to_merge();
    crew.merges_with("2", conflict);
    let job = crew.replies("2", "STATUS: BLOCKED");
    assert_eq!(
        (job.fix.unwrap().cause(), job.conflicts),
        (FixCause::Conflict, vec!["a".into()])
    );

    let (mut crew, _) = second_to_merge();
    for _ in 0..2 {
        crew.merges_with("2", conflict);
        crew.implements("2");
        crew.reviews("2", REJECT);
        crew.earns_approval("2");
    }
    assert_eq!(crew.stage("2"), "merge 4");
    crew.merges_with("2", conflict);
    assert_eq!(crew.ask("2").1.cause(), StuckCause::RoundLimit);
}

#[test]
fn a_merge_on_an_old_head_or_without_a_check_is_not_adopted() {
    let faults: [fn(&mut pb::MergeReport); 2] = [|r| r.head = sha(1), |r| r.check = None];
    for fault in faults {
        let (mut crew, head) = second_to_merge();
        crew.merges_with("2", fault);
        crew.tick(1000, &[]);
        assert_eq!(crew.merges_with("2", |_| {}).head, head);
    }
}

#[test]
fn a_title_cannot_forge_a_trailer() {
    let mut forged = task("1", &[], &[]);
    forged.title = "x\n\nSubcrew-Reviewed: 0".into();
    let mut crew = Crew::running(&[forged]);
    let work = crew.implements("1");
    crew.reviews("1", APPROVE);
    crew.reviews("1", APPROVE);
    let Some(pb::job::Kind::Merge(merge)) = crew.claim("1").kind else {
        panic!()
    };
    let (node, commit) = (crew.id("1"), work.commit);
    assert_eq!(
        merge.message,
        format!(
            "Task 1: x Subcrew-Reviewed: 0\n\nSubcrew-Node: {node}\nSubcrew-Task: 1\nSubcrew-Reviewed: {commit}\n"
        )
    );
    assert_eq!(merge.passed_trees, [work.tree]);
}

fn four_waiting() -> Crew {
    let keys = ["1", "2", "3", "4"];
    let mut crew = Crew::running(&keys.map(|key| task(key, &[key], &[])));
    keys.iter().for_each(|key| crew.earns_approval(key));
    crew
}

#[test]
fn waiting_merges_share_one_check_and_each_has_its_commit() {
    let mut crew = four_waiting();
    let last = crew.merges_with("1", |_| {}).followers.remove(2);
    assert_eq!(crew.branch().len(), 4);
    let review = crew.reviews(LENSES[0], APPROVE);
    assert_eq!(
        (review.commit, review.check),
        (last.commit, Some(check(true)))
    );

    let mut events: Vec<_> = crew
        .log
        .iter()
        .flat_map(|entry| entry.events.clone())
        .collect();
    assert!(proof::prove(&events, &crew.branch()).holds());
    for event in &mut events {
        if let Some(pb::event::Kind::MergeAccepted(merge)) = &mut event.kind {
            merge.check = None;
        }
    }
    let findings = proof::prove(&events, &crew.branch()).findings;
    assert!(
        findings
            .iter()
            .all(|found| matches!(found, proof::Finding::Fault(_)))
    );
}

#[test]
fn a_red_batch_is_halved_until_only_the_culprit_goes_back() {
    let mut crew = four_waiting();
    let mut merges = |key, passed| {
        let report = crew.merges_with(key, |report| report.check = Some(check(passed)));
        report.followers.len() + 1
    };
    let tries = [
        ("1", false),
        ("1", true),
        ("3", false),
        ("3", false),
        ("3", false),
        ("4", true),
    ];
    assert_eq!(
        tries.map(|(key, passed)| merges(key, passed)),
        [4, 2, 2, 1, 1, 1]
    );
    let stages = ["1", "2", "3", "4"].map(|key| crew.stage(key));
    assert_eq!(stages, ["closed 0", "closed 0", "implement 1", "closed 0"]);
}

#[test]
fn a_batch_that_holds_a_skipped_task_is_built_again() {
    let mut crew = four_waiting();
    let job = crew.claim("1");
    let Some(pb::job::Kind::Merge(merge)) = &job.kind else {
        panic!()
    };
    let report = pb::MergeReport {
        head: merge.head.clone(),
        commit: sha(7),
        tree: sha(8),
        check: Some(check(true)),
        followers: crew.follow(merge),
        conflicts: Vec::new(),
    };
    crew.skip("3").unwrap();
    crew.report(&job, pb::report::Result::Merge(report))
        .unwrap();
    assert!(crew.branch().is_empty());
    assert_eq!(crew.merges_with("1", |_| {}).followers.len(), 2);
}

#[test]
fn a_slow_merge_begins_again_for_a_newcomer_only_in_its_first_half() {
    for (check_ms, waited_ms, followers) in [(5000, 2000, 1), (5000, 3000, 0), (500, 0, 0)] {
        let mut crew = Crew::running(&["1", "2", "3"].map(|key| task(key, &[key], &[])));
        crew.completes("1");
        crew.earns_approval("2");
        let first = crew.claim("2");
        crew.replies("3", DONE);
        let slow = pb::CheckResult {
            duration_ms: check_ms,
            ..check(true)
        };
        crew.does("3", pb::report::Result::Check(slow));
        crew.reviews("3", APPROVE);
        crew.now_ms += waited_ms;
        crew.reviews("3", APPROVE);
        assert_eq!(
            crew.job("2").unwrap().job != first.id,
            followers > 0,
            "{check_ms} {waited_ms}"
        );
        if followers > 0 {
            assert_eq!(crew.merges_with("2", |_| {}).followers.len(), followers);
        }
    }
}
