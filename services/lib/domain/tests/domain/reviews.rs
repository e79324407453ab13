//! What a review has to be to count, and what follows from it.

use subcrew_proto::{self as pb, ReviewKind, Settlement, StuckCause, report::Result as Done};

use crate::kit::*;

#[test]
fn a_new_commit_is_reviewed_again_spec_first() {
    let mut crew = Crew::at_spec_review();
    let spec = crew.reviews("1", APPROVE);
    let quality = crew.reviews("1", REJECT);
    assert_eq!(
        (spec.kind(), quality.kind()),
        (ReviewKind::Spec, ReviewKind::Quality)
    );
    assert_ne!(
        spec.turn.unwrap().conversation,
        quality.turn.unwrap().conversation
    );

    let fixed = crew.implements("1");
    let again = crew.reviews("1", APPROVE);
    assert_eq!(
        (again.kind(), &again.commit),
        (ReviewKind::Spec, &fixed.commit)
    );
    let earlier = again.earlier.unwrap();
    assert_eq!((earlier.commit, &*earlier.reply), (quality.commit, REJECT));
    assert_eq!(crew.stage("1"), "quality-review 1");
}

#[test]
fn past_the_round_limit_a_person_grants_one_round_at_a_time() {
    let mut crew = Crew::at_spec_review();
    for _ in 0..3 {
        crew.reviews("1", REJECT);
        crew.implements("1");
    }
    for round in 4..6 {
        crew.reviews("1", REJECT);
        assert_eq!(crew.ask("1").1.cause(), StuckCause::RoundLimit);
        crew.settle("1", Settlement::Approve, "").unwrap();
        assert_eq!(crew.stage("1"), format!("implement {round}"));
        crew.implements("1");
    }
}

#[test]
fn a_review_that_does_not_count_gets_one_fresh_reviewer_and_no_fix() {
    let cited = |change: fn(&mut pb::Citation)| {
        let mut report = review(APPROVE);
        change(&mut report.citations[0]);
        report
    };
    let mut partly_unread = review(APPROVE);
    partly_unread
        .citations
        .extend(cited(|c| c.unread = true).citations);
    for report in [
        review("Looks fine."),
        review("VERDICT: REJECT\nVERDICT: APPROVE"),
        cited(|c| c.exists = false),
        cited(|c| c.in_change = false),
        partly_unread,
        pb::ReviewReport {
            tree_changed: true,
            ..review(APPROVE)
        },
    ] {
        let mut crew = Crew::at_spec_review();
        crew.does("1", Done::Review(report.clone()));
        assert_eq!(crew.state(), "running", "{report:?}");
        crew.does("1", Done::Review(report));
        assert_eq!(crew.ask("1").1.cause(), StuckCause::NoVerdict);
        crew.settle("1", Settlement::Approve, "").unwrap();
        assert_eq!(crew.stage("1"), "spec-review 0");
        assert_ne!(crew.reviews("1", APPROVE).void_reason, "");
    }
}

#[test]
fn an_approval_with_a_finding_above_low_is_a_rejection() {
    let mut crew = Crew::at_spec_review();
    crew.reviews("1", "- MEDIUM a.py:1 leaks\nVERDICT: APPROVE");
    assert_eq!(crew.stage("1"), "implement 1");
}

#[test]
fn low_findings_go_to_the_final_review() {
    let mut crew = Crew::at_spec_review();
    crew.reviews("1", "- LOW a.py:1 odd name\nVERDICT: APPROVE");
    crew.reviews("1", APPROVE);
    crew.merges_with("1", |_| {});
    assert_eq!(crew.reviews(FINAL, APPROVE).notes, ["a.py:1 odd name"]);
}

#[test]
fn an_escalation_asks_at_once_and_approving_it_merges_nothing() {
    let mut crew = Crew::at_spec_review();
    crew.reviews("1", "The brief contradicts itself.\nVERDICT: ESCALATE");
    assert_eq!(crew.ask("1").1.cause(), StuckCause::Escalated);
    crew.settle("1", Settlement::Approve, "").unwrap();
    assert_eq!(crew.stage("1"), "implement 1");
}

#[test]
fn the_final_review_gets_one_fix_task_and_then_asks() {
    let mut crew = Crew::running(&[task("1", &[], &[])]);
    let head = crew.completes("1");
    let first = crew.reviews(FINAL, REJECT);
    assert_eq!((first.commit, first.turn.unwrap().base), (head, sha(1)));
    assert!(crew.job(FINAL).is_none());
    let head = crew.completes(FIX);
    assert_eq!(crew.reviews(FINAL, REJECT).commit, head);
    assert_eq!(crew.ask(FINAL).1.cause(), StuckCause::RoundLimit);
    assert!(crew.skip(FINAL).is_err());

    crew.settle(FINAL, Settlement::Answer, "Use a map.")
        .unwrap();
    let fix = crew.replies(FIX, DONE).turn.unwrap();
    assert!(fix.body.contains("HIGH a.py:1 wrong"));
    assert_eq!(fix.rulings[0].answer, "Use a map.");
}
