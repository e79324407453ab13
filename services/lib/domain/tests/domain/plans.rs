//! What a plan says beyond its tasks' order: manual tasks, priorities, and a reading that is in doubt.

use subcrew_proto::{
    self as pb, Settlement, command::Kind as Command, plan_report::Task, report::Result as Done,
};

use crate::kit::*;

fn manual(key: &str, after: &[&str]) -> Task {
    Task {
        manual: true,
        ..task(key, &[], after)
    }
}

fn one_manual_between_two() -> Crew {
    let mut crew = Crew::running(&[
        task("1", &[], &[]),
        manual("2", &["1"]),
        task("3", &[], &["2"]),
    ]);
    assert!(crew.asks().is_empty());
    let head = crew.completes("1");
    let question = crew.ask("2").1.question;
    assert!(
        question.contains("Text 2") && question.contains(&head),
        "{question}"
    );
    assert!(crew.job("2").is_none() && crew.job("3").is_none());
    assert_eq!(crew.state(), "waiting");
    crew
}

#[test]
fn a_manual_task_is_an_ask_whose_answer_reaches_the_next_task() {
    let mut crew = one_manual_between_two();
    crew.settle("2", Settlement::Answer, "The key is in the vault.")
        .unwrap();
    let rulings = crew.replies("3", "STATUS: BLOCKED").turn.unwrap().rulings;
    assert!(rulings[0].answer.ends_with("The key is in the vault."));
}

#[test]
fn a_manual_task_that_is_denied_fails_and_can_be_retried_or_skipped() {
    let mut crew = one_manual_between_two();
    crew.settle("2", Settlement::Deny, "").unwrap();
    assert!(crew.job("3").is_none());
    crew.publishes();
    assert_eq!(crew.state(), "failed");
    crew.retry("2").unwrap();
    crew.ask("2");
    crew.skip("2").unwrap();
    crew.completes("3");
    crew.passes_final_review();
    crew.publishes();
    assert_eq!(crew.state(), "succeeded");
}

#[test]
fn a_run_of_manual_tasks_alone_ends_with_the_last() {
    let mut crew = Crew::running(&[manual("1", &[])]);
    crew.settle("1", Settlement::Approve, "").unwrap();
    assert_eq!(crew.state(), "succeeded");
}

#[test]
fn the_task_with_the_higher_priority_starts_first() {
    let ranked = |key, priority| Task {
        priority,
        ..task(key, &[], &[])
    };
    let tasks = [ranked("1", 4), ranked("2", 0), ranked("3", 1)];
    assert_eq!(subcrew_domain::waves(&tasks), [[2], [1], [0]]);
    let mut crew = Crew::running(&tasks);
    for key in ["3", "2", "1"] {
        crew.completes(key);
    }
}

#[test]
fn a_plan_in_doubt_starts_only_once_a_person_has_seen_why() {
    let mut start = start_run();
    start.config.as_mut().unwrap().check.clear();
    let mut crew = Crew::default();
    crew.send(Command::StartRun(start)).unwrap();
    let report = pb::PlanReport {
        tasks: vec![task("1", &[], &[])],
        doubt: "this reading is in doubt".into(),
        ..Default::default()
    };
    crew.does(RUN, Done::Plan(report));
    let (ask, opened) = crew.ask(RUN);
    assert!(opened.question.contains("his reading is in doubt"));
    let unseen = pb::SettleAsk {
        ask,
        settlement: Settlement::Approve.into(),
        unseen: true,
        ..Default::default()
    };
    let refusal = crew.send(Command::SettleAsk(unseen)).unwrap_err();
    assert!(refusal.message.contains("in doubt") && crew.job("1").is_none());
    crew.settle(RUN, Settlement::Approve, "").unwrap();
    crew.implements("1");
}
