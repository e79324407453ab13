//! A risk that anyone raised stands until a person lifts it.

use subcrew_proto::{self as pb, Settlement::*, report::Result as Done};

use crate::kit::*;

const RISK: &str = "RISK: auth no check on /admin";

fn with_risk(reply: &str) -> String {
    format!("{RISK}\n{reply}")
}

#[track_caller]
fn assert_gate(crew: &Crew, name: &str) {
    let (_, ask) = crew.ask(name);
    assert_eq!(ask.kind(), pb::AskKind::Gate);
    assert_eq!(ask.risks, ["auth"]);
    assert!(ask.question.contains(RISK), "{}", ask.question);
}

fn two_merged() -> Crew {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    crew.completes("1");
    crew.completes("2");
    crew
}

fn expand(crew: &mut Crew, reply: &str, parts: &[pb::plan_report::Task]) {
    crew.replies("1", &format!("{reply}\nSTATUS: EXPAND"));
    let plan = pb::PlanReport {
        tasks: parts.to_vec(),
        ..Default::default()
    };
    crew.does("1", Done::Plan(plan));
}

#[test]
fn one_final_reviewers_risk_outlasts_the_fix_for_anothers_findings() {
    for first in [APPROVE, REJECT, "VERDICT: ESCALATE"] {
        let mut crew = two_merged();
        crew.reviews(LENSES[0], &with_risk(first));
        crew.reviews(LENSES[1], REJECT);
        crew.reviews(LENSES[2], APPROVE);
        crew.completes(FIX);
        crew.reviews(FINAL, APPROVE);
        assert_gate(&crew, FINAL);
        crew.settle(FINAL, Approve, "").unwrap();
        crew.publishes();
        assert_eq!(crew.state(), "succeeded");
    }
}

#[test]
fn a_review_that_rejects_escalates_or_is_void_raises_its_risk() {
    for reply in [REJECT, "VERDICT: ESCALATE", "no verdict"] {
        let mut crew = Crew::at_spec_review();
        crew.reviews("1", &with_risk(reply));
        if !crew.asks().is_empty() {
            crew.settle("1", Approve, "").unwrap();
        }
        if crew.stage("1") == "implement 1" {
            crew.implements("1");
        }
        crew.reviews("1", APPROVE);
        crew.reviews("1", APPROVE);
        assert_gate(&crew, "1");
    }
    let mut crew = two_merged();
    crew.reviews(LENSES[0], &with_risk("no verdict"));
    crew.passes_final_review();
    assert_gate(&crew, FINAL);
}

#[test]
fn an_implementer_raises_a_risk_with_a_risk_line_but_not_with_its_musings() {
    let mut crew = one_task();
    crew.replies("1", &with_risk("STATUS: BLOCKED"));
    crew.settle("1", Approve, "").unwrap();
    crew.earns_approval("1");
    assert_gate(&crew, "1");

    let mut crew = one_task();
    crew.replies("1", &format!("Risks:\n- It may be slow.\n\n{DONE}"));
    crew.does("1", Done::Check(check(true)));
    crew.reviews("1", APPROVE);
    crew.reviews("1", APPROVE);
    assert_eq!(crew.stage("1"), "merge 0");
}

#[test]
fn a_task_that_needs_no_change_closes_only_once_its_risks_are_lifted() {
    const MET: &str = "STATUS: NO_CHANGE";
    for [implementer, first, second] in [
        [&with_risk(MET), "no verdict", APPROVE],
        [MET, &with_risk("no verdict"), APPROVE],
        [MET, "no verdict", &with_risk(APPROVE)],
    ] {
        let mut crew = one_task();
        crate::no_change::idles(&mut crew, "1", implementer);
        crew.does("1", Done::Check(check(true)));
        crew.reviews("1", first);
        crew.reviews("1", second);
        assert_gate(&crew, "1");
        crew.settle("1", Approve, "").unwrap();
        assert_eq!(crew.state(), "succeeded");
    }
}

#[test]
fn a_researchers_risk_is_asked_about_at_the_end() {
    let research = pb::plan_report::Task {
        research: true,
        ..task("1", &[], &[])
    };
    let mut crew = Crew::running(&[research, task("2", &[], &["1"])]);
    let report = with_risk("See https://example.com.\nSTATUS: DONE");
    crew.advises("1", &report, &[]);
    crew.completes("2");
    crew.passes_final_review();
    assert_gate(&crew, FINAL);
}

#[test]
fn a_risk_outlasts_a_retry_and_a_denial_and_goes_with_a_skipped_task() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    crew.implements("1");
    crew.reviews("1", &with_risk(APPROVE));
    crew.reviews("1", APPROVE);
    crew.settle("1", Deny, "").unwrap();
    crew.retry("1").unwrap();
    crew.earns_approval("1");
    assert_gate(&crew, "1");
    crew.settle("1", Deny, "Add the check.").unwrap();
    crew.earns_approval("1");
    assert_gate(&crew, "1");

    crew.skip("1").unwrap();
    crew.completes("2");
    crew.passes_final_review();
    assert!(crew.asks().is_empty());
}

#[test]
fn a_divided_tasks_risk_holds_its_parts_and_is_lifted_once() {
    let mut crew = Crew::at_spec_review();
    crew.reviews("1", &with_risk(REJECT));
    let parts = [task("1", &[], &[]), task("2", &[], &["1"])];
    expand(&mut crew, "A plan.", &parts);
    crew.earns_approval("1.1");
    assert_gate(&crew, "1.1");
    crew.settle("1.1", Approve, "").unwrap();
    crew.merges_with("1.1", |_| {});
    crew.completes("1.2");

    let join = "Join the parts of task 1";
    let other = "RISK: migration the rows are rewritten";
    crew.reviews(join, &format!("{other}\n{REJECT}"));
    crew.completes(FIX);
    crew.reviews(join, APPROVE);
    assert_eq!(crew.ask(join).1.risks, ["migration"]);
}

#[test]
fn a_risk_that_a_part_states_is_asked_about_once_and_one_beside_the_parts_is_not_lost() {
    let part = pb::plan_report::Task {
        risks: vec!["migration".into()],
        ..task("1", &[], &[])
    };
    let mut crew = one_task();
    expand(&mut crew, &with_risk("**Risk:** migration"), &[part]);
    crew.settle("1.1", Approve, "").unwrap();
    crew.earns_approval("1.1");
    assert_gate(&crew, "1.1");
}

#[test]
fn a_lift_covers_the_same_words_again_but_no_new_risk_of_its_class() {
    let lifted = || {
        let mut crew = Crew::at_spec_review();
        crew.reviews("1", &format!("RISK: auth tokens last a day\n{APPROVE}"));
        crew.reviews("1", APPROVE);
        crew.settle("1", Approve, "").unwrap();
        crew
    };
    for (said, asks) in [
        ("RISK: auth tokens last a day", 0),
        ("RISK: auth", 0),
        (RISK, 1),
    ] {
        let reply = format!("{said}\n{APPROVE}");
        let mut crew = lifted();
        crew.merges_with("1", |_| {});
        crew.reviews(FINAL, &reply);
        assert_eq!(crew.asks().len(), asks, "{said}");

        let mut crew = lifted();
        crew.merges_with("1", |merge| merge.conflicts = vec!["a".into()]);
        crew.implements("1");
        crew.reviews("1", &reply);
        crew.reviews("1", APPROVE);
        assert_eq!(crew.asks().len(), asks, "{said}");
    }
}

#[test]
fn one_tasks_lift_does_not_cover_another_task() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    for name in ["1", "2"] {
        crew.implements(name);
        crew.reviews(name, &with_risk(APPROVE));
        crew.reviews(name, APPROVE);
        assert_gate(&crew, name);
        crew.settle(name, Approve, "").unwrap();
        crew.merges_with(name, |_| {});
    }
}

fn picked_up(mut crew: Crew) -> Crew {
    crew.send(crate::hand_over::hand_over()).unwrap();
    let job = crew.claim(RUN);
    let Some(pb::job::Kind::HandOver(job)) = job.kind else {
        panic!("{job:?}")
    };
    crate::hand_over::pick_up_with(job.hand_over.unwrap(), "a.py", &job.message)
}

#[test]
fn a_tasks_risk_travels_with_a_hand_over_before_it_has_come_to_its_gate() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    crew.completes("1");
    crew.implements("2");
    crew.reviews("2", &with_risk(REJECT));
    let mut crew = picked_up(crew);
    assert_gate(&crew, "2");
    crew.settle("2", Approve, "").unwrap();
    crew.completes("2");
    crew.passes_final_review();
    assert!(crew.asks().is_empty());
}

#[test]
fn a_final_reviewers_risk_travels_with_any_number_of_hand_overs() {
    let mut crew = two_merged();
    crew.reviews(LENSES[0], &with_risk(APPROVE));
    let mut crew = picked_up(picked_up(crew));
    crew.passes_final_review();
    assert_gate(&crew, FINAL);
}

#[test]
fn a_risk_in_a_plan_that_is_never_read_is_raised_all_the_same() {
    let take = |crew: &mut Crew| {
        crew.takes("1").unwrap();
    };
    let skip = |crew: &mut Crew| {
        crew.skip("1").unwrap();
    };
    for interrupt in [take, skip] {
        let mut crew = one_task();
        crew.replies("1", &with_risk("STATUS: EXPAND"));
        interrupt(&mut crew);
        let raised = crew
            .events()
            .filter(|(_, kind)| matches!(kind, pb::event::Kind::RisksRaised(_)));
        assert_eq!(raised.count(), 1);
    }
}
