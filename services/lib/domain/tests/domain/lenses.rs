//! The final review of several tasks.

use subcrew_proto::{self as pb, Lens, event::Kind};

use crate::kit::*;

fn merged() -> Crew {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    crew.completes("1");
    crew.completes("2");
    crew
}

fn synthesis(replies: [&str; 3]) -> (Crew, pb::ReviewFinished) {
    let mut crew = merged();
    for (lens, reply) in LENSES.iter().zip(replies) {
        assert_eq!(crew.job(FINAL), None);
        crew.reviews(lens, reply);
    }
    let review = crew.last(FINAL, |kind| match kind {
        Kind::ReviewFinished(review) => Some(review.clone()),
        _ => None,
    });
    (crew, review.unwrap())
}

#[test]
fn three_lenses_look_side_by_side_and_one_task_gets_one_reviewer() {
    let mut crew = merged();
    assert!(LENSES.iter().all(|lens| crew.job(lens).is_some()));
    let seen = LENSES.map(|lens| crew.reviews(lens, APPROVE).lens());
    assert_eq!(seen, [Lens::Spec, Lens::OverEngineering, Lens::Security]);
    crew.publishes();
    assert_eq!(crew.state(), "succeeded");

    let mut crew = Crew::running(&[task("1", &[], &[])]);
    crew.completes("1");
    assert_eq!(crew.reviews(FINAL, APPROVE).lens(), Lens::Unspecified);
}

#[test]
fn findings_are_merged_into_one_fix_and_one_reviewer_looks_again() {
    let repeats = "It leaks.\n- MEDIUM a.py:1 wrong\n- CRITICAL b.py:2 leaks\nVERDICT: REJECT";
    let (mut crew, review) = synthesis([REJECT, "VERDICT: ESCALATE", repeats]);
    assert!(review.merged && review.reply.ends_with("VERDICT: REJECT"));
    assert!(
        review
            .reply
            .starts_with("- CRITICAL b.py:2 leaks\n- HIGH a.py:1 wrong\n\n")
    );
    assert!(review.reply.contains("It leaks.") && !review.reply.contains("MEDIUM"));
    crew.completes(FIX);
    let again = crew.reviews(FINAL, REJECT);
    assert_eq!(
        (again.lens(), again.earlier.unwrap().reply),
        (Lens::Unspecified, review.reply)
    );
    assert_eq!(crew.ask(FINAL).1.cause(), pb::StuckCause::RoundLimit);
}

#[test]
fn an_escalation_beats_approvals_and_a_void_lens_holds_the_synthesis_back() {
    let (crew, _) = synthesis([APPROVE, "VERDICT: ESCALATE", APPROVE]);
    assert_eq!(crew.ask(FINAL).1.cause(), pb::StuckCause::Escalated);

    let mut crew = merged();
    crew.reviews(LENSES[0], APPROVE);
    crew.reviews(LENSES[1], APPROVE);
    crew.reviews(LENSES[2], "fine");
    crew.reviews(LENSES[2], "fine");
    assert_eq!(crew.state(), "waiting");
    assert!(crew.skip(LENSES[2]).is_err());
}
