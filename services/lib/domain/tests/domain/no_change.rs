//! Tasks that rightly change nothing.

use subcrew_domain::proof;
use subcrew_proto::{
    self as pb, AskKind, FixCause, Outcome, Settlement, StuckCause, event::Kind,
    report::Result as Done,
};

use crate::kit::*;

const NO_CHANGE: &str = "All tests pass.\nSTATUS: NO_CHANGE";

/// A turn that leaves the base's tree as it is.
pub fn idles(crew: &mut Crew, name: &str, reply: &str) -> pb::Job {
    let work = pb::Work {
        tree: sha(2),
        ..crew.work()
    };
    let report = pb::ImplementReport {
        reply: reply.into(),
        work: Some(work),
        edits: Vec::new(),
    };
    crew.does(name, Done::Implement(report))
}

fn at_review() -> Crew {
    let mut crew = one_task();
    idles(&mut crew, "1", NO_CHANGE);
    crew.does("1", Done::Check(check(true)));
    crew
}

fn outcome(crew: &Crew, name: &str) -> Option<Outcome> {
    crew.last(name, |kind| match kind {
        Kind::NodeClosed(closed) => Some(closed.outcome()),
        _ => None,
    })
}

fn events(crew: &Crew) -> Vec<pb::Event> {
    crew.log
        .iter()
        .flat_map(|entry| entry.events.clone())
        .collect()
}

#[test]
fn it_closes_on_a_green_check_and_the_spec_review_and_a_run_of_such_tasks_has_no_branch() {
    let mut crew = one_task();
    idles(&mut crew, "1", NO_CHANGE);
    assert_eq!(crew.stage("1"), "check 0");
    crew.does("1", Done::Check(check(true)));
    let review = crew.reviews("1", APPROVE);
    assert!(review.no_change);
    assert_eq!(review.concerns, "All tests pass.");
    assert_eq!(outcome(&crew, "1"), Some(Outcome::Success));
    assert_eq!(crew.state(), "succeeded");
    assert!(crew.branch().is_empty());
    assert!(proof::prove(&events(&crew), &[]).holds());
}

#[test]
fn the_proof_fails_for_one_that_lacks_its_review() {
    let mut crew = at_review();
    crew.reviews("1", APPROVE);
    let mut forged = events(&crew);
    forged.retain(|event| !matches!(event.kind, Some(Kind::ReviewFinished(_))));
    assert!(!proof::prove(&forged, &[]).holds());
}

#[test]
fn it_releases_what_depends_on_it_and_counts_as_no_merge() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    idles(&mut crew, "1", NO_CHANGE);
    crew.does("1", Done::Check(check(true)));
    crew.reviews("1", APPROVE);
    crew.completes("2");
    assert!(
        crew.job(FINAL).is_some(),
        "one merge has one final reviewer"
    );
}

#[test]
fn its_reviewer_must_cite_a_line_that_it_read() {
    for (exists, unread, counts) in [
        (true, false, true),
        (false, false, false),
        (true, true, false),
    ] {
        let mut crew = at_review();
        let cited = pb::Citation {
            exists,
            unread,
            ..Default::default()
        };
        let report = pb::ReviewReport {
            citations: vec![cited],
            ..review(APPROVE)
        };
        crew.does("1", Done::Review(report));
        assert_eq!(outcome(&crew, "1").is_some(), counts);
    }
}

#[test]
fn a_red_check_or_a_rejection_sends_it_back_and_saying_it_again_gets_no_second_reviewer() {
    let mut crew = one_task();
    idles(&mut crew, "1", NO_CHANGE);
    crew.fails_check("1", &red("FAILED test_a"));
    assert_eq!(crew.stage("1"), "implement 1");

    let mut crew = at_review();
    crew.reviews("1", REJECT);
    idles(&mut crew, "1", NO_CHANGE);
    assert_eq!(crew.ask("1").1.cause(), StuckCause::NoChange);
}

#[test]
fn a_change_takes_the_whole_way_whatever_its_status_says() {
    let mut crew = one_task();
    let work = crew.work();
    crew.replies_with("1", NO_CHANGE, &work);
    crew.does("1", Done::Check(check(true)));
    assert!(!crew.reviews("1", APPROVE).no_change);
    crew.reviews("1", REJECT);
    crew.replies_with("1", NO_CHANGE, &work);
    assert_eq!(crew.ask("1").1.cause(), StuckCause::NoChange);
}

#[test]
fn a_risk_that_its_reviewer_raises_is_a_gate() {
    let mut crew = at_review();
    crew.reviews("1", &format!("RISK: auth\n{APPROVE}"));
    assert_eq!(crew.ask("1").1.kind(), AskKind::Gate);
    assert_eq!(outcome(&crew, "1"), None);
    crew.settle("1", Settlement::Approve, "").unwrap();
    assert_eq!(outcome(&crew, "1"), Some(Outcome::Success));
    assert!(proof::prove(&events(&crew), &[]).holds());
}

#[test]
fn work_that_is_given_up_after_a_rejection_needs_a_new_review_and_keeps_its_risks() {
    let mut crew = one_task();
    crew.implements("1");
    crew.reviews("1", &format!("RISK: auth\n{APPROVE}"));
    crew.reviews("1", REJECT);
    idles(&mut crew, "1", NO_CHANGE);
    crew.does("1", Done::Check(check(true)));
    assert_eq!(crew.reviews("1", APPROVE).earlier.unwrap().reply, REJECT);
    assert_eq!(crew.ask("1").1.risks, ["auth"]);
}

#[test]
fn a_hand_over_does_not_have_it_done_again() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    idles(&mut crew, "1", NO_CHANGE);
    crew.does("1", Done::Check(check(true)));
    crew.reviews("1", APPROVE);
    let errand = pb::RunErrand {
        run: ROOT.into(),
        errand: pb::Errand::HandOver.into(),
        ..Default::default()
    };
    crew.send(pb::command::Kind::RunErrand(errand)).unwrap();
    let Some(pb::job::Kind::HandOver(job)) = crew.claim(RUN).kind else {
        panic!("no hand-over");
    };
    let first = job.hand_over.unwrap().tasks.remove(0);
    let progress = first.progress.unwrap();
    assert!(first.finished && progress.merge.is_empty());
    assert_eq!(progress.report, "All tests pass.");
}

#[test]
fn a_fix_that_changes_nothing_does_not_get_past_the_final_review() {
    let mut crew = one_task();
    crew.completes("1");
    crew.reviews(FINAL, REJECT);
    idles(&mut crew, FIX, NO_CHANGE);
    crew.does(FIX, Done::Check(check(true)));
    crew.reviews(FIX, APPROVE);
    crew.reviews(FINAL, REJECT);
    assert_eq!(crew.ask(FINAL).1.cause(), StuckCause::RoundLimit);
}

#[test]
fn done_with_no_change_gets_one_reminder_that_uses_no_round() {
    let mut crew = one_task();
    idles(&mut crew, "1", DONE);
    let Some(pb::job::Kind::Implement(reminded)) = idles(&mut crew, "1", NO_CHANGE).kind else {
        panic!("no second turn");
    };
    assert_eq!(reminded.fix.unwrap().cause(), FixCause::NoChange);
    assert_eq!(crew.stage("1"), "check 0");
}

#[test]
fn approving_a_task_that_only_ever_says_done_does_not_ask_the_same_again() {
    let mut crew = one_task();
    idles(&mut crew, "1", DONE);
    idles(&mut crew, "1", DONE);
    crew.settle("1", Settlement::Approve, "").unwrap();
    idles(&mut crew, "1", DONE);
    crew.does("1", Done::Check(check(true)));
    assert!(crew.reviews("1", APPROVE).no_change);
    assert_eq!(crew.state(), "succeeded");
}

#[test]
fn a_checkpoint_that_asks_for_leave_to_go_on_is_reminded_once_and_a_second_question_is_heard() {
    let checkpoint = pb::plan_report::Task {
        text: "Ensure all tests pass, ask the user if questions arise.".into(),
        ..task("1", &[], &[])
    };
    let mut crew = Crew::running(&[checkpoint]);
    idles(&mut crew, "1", "May I go on?\nSTATUS: NEEDS_CONTEXT");
    assert_eq!(crew.job("1").unwrap().kind(), pb::JobKind::Implement);
    idles(&mut crew, "1", "Which port?\nSTATUS: NEEDS_CONTEXT");
    assert_eq!(crew.job("1").unwrap().kind(), pb::JobKind::Answer);
}
