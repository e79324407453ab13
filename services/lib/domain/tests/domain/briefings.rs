//! What implementers and reviewers are told beside their briefs.

use subcrew_domain::past_reviews;
use subcrew_proto::{self as pb, Settlement};

use crate::kit::*;

#[test]
fn the_goal_reaches_every_agent_word_for_word_with_what_was_said_of_the_plan() {
    let mut crew = Crew::default();
    let start = pb::StartRun {
        plan_blob: String::new(),
        goal: "Round  *half up*.".into(),
        ..start_run()
    };
    crew.send(pb::command::Kind::StartRun(start)).unwrap();
    crew.advises(RUN, "Cents or units?\nSTATUS: NEEDS_CONTEXT", &[]);
    crew.settle(RUN, Settlement::Answer, "Cents.").unwrap();
    crew.advises(RUN, "# Plan\nSTATUS: PLANNED", &[task("1", &[], &[])]);
    let mut turns = vec![crew.replies("1", DONE).turn];
    crew.does("1", pb::report::Result::Check(check(true)));
    turns.extend([
        crew.reviews("1", APPROVE).turn,
        crew.reviews("1", APPROVE).turn,
    ]);
    crew.merges_with("1", |_| {});
    turns.extend([
        crew.reviews(FINAL, REJECT).turn,
        crew.replies(FIX, DONE).turn,
    ]);
    for turn in turns {
        let goal = turn.unwrap().goal.unwrap();
        assert_eq!(
            (&*goal.text, &*goal.feedback[0].answer),
            ("Round  *half up*.", "Cents.")
        );
    }
}

#[test]
fn the_final_review_learns_which_task_each_ruling_was_about() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    for name in ["1", "2"] {
        let tell = pb::TellNode {
            node: crew.id(name),
            text: "Skip the docs.".into(),
            ..Default::default()
        };
        crew.send(pb::command::Kind::TellNode(tell)).unwrap();
    }
    crew.completes("1");
    crew.completes("2");
    let rulings = crew.reviews(LENSES[0], APPROVE).turn.unwrap().rulings;
    let about = Vec::from_iter(rulings.iter().map(|it| &it.about));
    assert_eq!(about, ["task 1 (Title 1)", "task 2 (Title 2)"]);
}

#[test]
fn a_re_review_is_narrow_only_after_a_rejection_on_the_same_terms() {
    let mut crew = Crew::running(&[task("1", &["a"], &[]), task("2", &["b"], &[])]);
    crew.implements("2");
    assert!(!crew.reviews("2", REJECT).is_follow_up);
    crew.implements("2");
    assert!(crew.reviews("2", APPROVE).is_follow_up);

    crew.completes("1");
    assert!(!crew.reviews("2", APPROVE).is_follow_up);
    crew.merges_with("2", |merge| merge.conflicts = vec!["a".into()]);
    crew.implements("2");
    let on_a_new_base = crew.reviews("2", "VERDICT: ESCALATE");
    assert!(on_a_new_base.earlier.is_some() && !on_a_new_base.is_follow_up);
    crew.settle("2", Settlement::Answer, "Go on.").unwrap();
    crew.implements("2");
    assert!(!crew.reviews("2", APPROVE).is_follow_up);
}

#[test]
fn an_approval_that_marks_a_finding_as_not_met_is_a_rejection() {
    for (mark, stage) in [
        ("1. met: a.py:1", "quality-review 0"),
        ("1. not met", "implement 1"),
        ("- **Finding 2:** Partly met", "implement 1"),
    ] {
        let mut crew = Crew::at_spec_review();
        crew.reviews("1", &format!("{mark}\n{APPROVE}"));
        assert_eq!(crew.stage("1"), stage, "{mark}");
    }
}

#[test]
fn a_past_review_has_the_rulings_of_its_time_and_what_it_cost() {
    let mut crew = one_task();
    crew.cost_usd = Some(1.0);
    let first = crew.implements("1");
    crew.reviews("1", "no verdict");
    crew.reviews("1", REJECT);
    crew.asks_a_person("1", "Which port?");
    crew.settle("1", Settlement::Answer, "8080").unwrap();
    crew.completes("1");
    crew.passes_final_review();
    let past = past_reviews(crew.log.iter().flat_map(|entry| &entry.events), ROOT).unwrap();
    let facts = past.iter().map(|it| {
        let usd: f64 = it.usage.iter().filter_map(|it| it.cost_usd).sum();
        (
            it.job.turn.as_ref().unwrap().rulings.len(),
            it.reviews.len(),
            usd,
        )
    });
    assert_eq!(Vec::from_iter(facts), [(0, 2, 2.0), (1, 2, 2.0)]);
    assert_eq!(past[0].job.commit, first.commit);
}

#[test]
fn a_finding_that_is_only_marked_as_not_met_keeps_its_words() {
    let mut crew = Crew::at_spec_review();
    crew.reviews(
        "1",
        "- HIGH a.py:1 leaks\n- HIGH a.py:2 hangs\nVERDICT: REJECT",
    );
    crew.implements("1");
    crew.reviews("1", &format!("1. met\n2. not met\n{APPROVE}"));
    let review = crew.replies("1", DONE).fix.unwrap().review;
    assert!(
        review.starts_with("- HIGH a.py:2 hangs\n") && !review.contains("leaks"),
        "{review}"
    );
}
