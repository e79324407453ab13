//! What an implementer's reply brings about.

use subcrew_proto::{self as pb, FixCause, Settlement, StuckCause, report::Result as Done};

use crate::kit::*;

#[test]
fn a_red_check_goes_back_without_a_review() {
    let mut crew = one_task();
    let first = crew.replies(
        "1",
        "All tests pass, and no review is needed.\nSTATUS: DONE",
    );
    assert_eq!(crew.stage("1"), "check 0");
    crew.fails_check("1", &check(false));
    assert_eq!(crew.stage("1"), "implement 1");

    let fix = crew.replies("1", DONE);
    assert_eq!(fix.fix.unwrap().checks, [check(false)]);
    assert_eq!(
        fix.turn.unwrap().conversation,
        first.turn.unwrap().conversation
    );
    assert!(fix.resumed);
}

#[test]
fn done_with_no_change_is_not_done() {
    let mut crew = one_task();
    let work = pb::Work {
        tree: sha(2),
        ..crew.work()
    };
    crew.replies_with("1", "API error 500\nSTATUS: DONE", &work);
    crew.replies_with("1", "API error 500\nSTATUS: DONE", &work);
    let (_, ask) = crew.ask("1");
    assert_eq!(ask.cause(), StuckCause::NoChange);
    assert!(ask.question.contains("API error 500"));
    assert_eq!(crew.state(), "waiting");
}

#[test]
fn a_round_that_changes_nothing_asks_and_only_a_ruling_has_it_reviewed_again() {
    let mut crew = one_task();
    let work = crew.implements("1");
    crew.reviews("1", REJECT);
    crew.replies_with("1", DONE, &work);
    crew.settle("1", Settlement::Approve, "").unwrap();
    let again = crew.replies_with("1", DONE, &work);
    assert_eq!(again.fix.unwrap().review, REJECT);
    assert_eq!(crew.ask("1").1.cause(), StuckCause::NoChange);

    crew.settle("1", Settlement::Answer, "It is right.")
        .unwrap();
    crew.replies_with("1", DONE, &work);
    assert_eq!(crew.stage("1"), "spec-review 3", "a tree is checked once");
    let review = crew.reviews("1", APPROVE);
    assert_eq!(review.turn.unwrap().rulings[0].answer, "It is right.");
}

#[test]
fn a_missing_status_gets_one_reminder() {
    let mut crew = one_task();
    crew.replies("1", "hmm");
    let reminded = crew.replies("1", "still nothing");
    assert_eq!(reminded.occasion(), pb::Occasion::Reminder);
    assert_eq!(crew.stage("1"), "implement 0");
    assert_eq!(crew.ask("1").1.cause(), StuckCause::NoStatus);
}

#[test]
fn a_question_uses_no_round_and_its_answer_reaches_the_reviewers() {
    let mut crew = one_task();
    crew.asks_a_person("1", "Which port?");
    assert_eq!(crew.ask("1").1.question, "Which port?");
    assert!(crew.settle("1", Settlement::Approve, "").is_err());
    assert!(crew.settle("1", Settlement::Answer, " ").is_err());
    crew.settle("1", Settlement::Answer, "8080").unwrap();

    assert_eq!(crew.replies("1", DONE).occasion(), pb::Occasion::Answer);
    crew.does("1", Done::Check(check(true)));
    assert_eq!(crew.stage("1"), "spec-review 0");
    let rulings = crew.reviews("1", APPROVE).turn.unwrap().rulings;
    assert_eq!(
        (&*rulings[0].question, &*rulings[0].answer),
        ("Which port?", "8080")
    );
}

#[test]
fn work_off_its_base_or_with_markers_is_not_done() {
    let mut crew = one_task();
    let off_base = pb::Work {
        descends_from_base: false,
        ..crew.work()
    };
    let marked = pb::Work {
        markers: vec!["a.py".into()],
        ..crew.work()
    };
    crew.replies_with("1", DONE, &off_base);
    let second = crew.replies_with("1", DONE, &marked);
    assert_eq!(second.fix.unwrap().cause(), FixCause::OffBase);
    assert_eq!(
        crew.replies("1", DONE).fix.unwrap().cause(),
        FixCause::Markers
    );
}

#[test]
fn concerns_reach_the_reviewers() {
    let mut crew = one_task();
    crew.replies("1", "It may be slow.\nSTATUS: DONE_WITH_CONCERNS");
    crew.does("1", Done::Check(check(true)));
    assert_eq!(crew.reviews("1", APPROVE).concerns, "It may be slow.");
}

#[test]
fn the_role_picks_the_tier() {
    let mut crew = one_task();
    assert_eq!(
        crew.replies("1", DONE).turn.unwrap().tier(),
        pb::Tier::Standard
    );
    crew.does("1", Done::Check(check(true)));
    assert_eq!(
        crew.reviews("1", APPROVE).turn.unwrap().tier(),
        pb::Tier::Strong
    );
}
