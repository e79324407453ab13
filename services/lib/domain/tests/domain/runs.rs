//! How a run begins and ends.

use subcrew_proto::{
    self as pb, AskKind, RefusalCode, Settlement, command::Kind as Command, report::Result as Done,
};

use crate::kit::*;

fn risky() -> pb::plan_report::Task {
    pb::plan_report::Task {
        risks: vec!["migration".into()],
        ..task("1", &["a"], &[])
    }
}

fn shown(tasks: &[pb::plan_report::Task], base_passes: bool) -> Crew {
    let mut crew = Crew::started(
        pb::StartRun {
            accept_plan: false,
            ..start_run()
        },
        tasks,
    );
    match base_passes {
        true => drop(crew.does(RUN, Done::Check(check(true)))),
        false => crew.fails_check(RUN, &check(false)),
    }
    crew
}

#[test]
fn a_run_succeeds_only_once_its_reviewed_head_is_published() {
    let mut crew = Crew::running(&[task("1", &[], &[])]);
    let head = crew.completes("1");
    assert!(crew.job(RUN).is_none());
    crew.reviews(FINAL, APPROVE);
    assert_eq!(crew.state(), "running");
    let job = crew.publishes();
    assert_eq!(
        (job.branch, job.head, job.expected),
        (format!("subcrew/{ROOT}"), head, String::new())
    );
    assert_eq!(crew.state(), "succeeded");
}

#[test]
fn the_plans_ask_shows_tasks_risks_and_the_base_and_lifts_what_it_showed() {
    let mut crew = shown(&[risky()], false);
    let (_, ask) = crew.ask(RUN);
    assert_eq!(
        (ask.kind(), ask.risks),
        (AskKind::Plan, vec!["migration".to_owned()])
    );
    assert!(ask.question.contains("Title 1") && ask.question.contains("FAILS on the base"));
    assert_eq!(
        (crew.state(), crew.stage("1")),
        ("waiting".into(), "pending 0".into())
    );
    crew.settle(RUN, Settlement::Approve, "").unwrap();
    assert_eq!(crew.stage("1"), "implement 0");
}

#[test]
fn a_denied_plan_cancels_the_run() {
    let mut crew = shown(&[risky()], true);
    crew.settle(RUN, Settlement::Deny, "").unwrap();
    assert_eq!(
        (crew.state(), crew.stage("1")),
        ("cancelled".into(), "closed 0".into())
    );
}

#[test]
fn a_plan_accepted_unseen_lifts_no_gate() {
    let mut crew = Crew::running(&[risky(), task("2", &["b"], &[])]);
    assert_eq!(
        (crew.stage("1"), crew.stage("2")),
        ("gate 0".into(), "implement 0".into())
    );
    assert!(crew.retry("1").is_err());
    crew.settle("1", Settlement::Deny, "Keep the old column.")
        .unwrap();
    assert_eq!(crew.stage("1"), "gate 0");
    crew.settle("1", Settlement::Approve, "").unwrap();
    assert_eq!(
        crew.replies("1", DONE).turn.unwrap().rulings[0].answer,
        "Keep the old column."
    );
}

#[test]
fn a_failure_releases_nothing_but_what_was_merged_is_published_and_a_retry_goes_on() {
    let tasks = [
        task("1", &[], &[]),
        task("2", &[], &["1"]),
        task("3", &[], &["2"]),
    ];
    let mut crew = Crew::running(&tasks);
    let first = crew.completes("1");
    crew.fails("2");
    assert_eq!(crew.publishes().head, first);
    assert_eq!(
        (crew.state(), crew.stage("3")),
        ("failed".into(), "pending 0".into())
    );

    crew.retry("2").unwrap();
    assert_eq!(
        (crew.state(), crew.stage("2")),
        ("running".into(), "implement 0".into())
    );
    crew.completes("2");
    crew.skip("3").unwrap();
    crew.passes_final_review();
    assert_eq!(crew.publishes().expected, first);
    assert_eq!(crew.state(), "succeeded");
}

#[test]
fn cancelling_calls_off_jobs_and_asks_for_good() {
    let mut crew = Crew::running(&[task("1", &["a"], &[]), task("2", &["b"], &[])]);
    let job = crew.claim("1");
    crew.replies("2", "STATUS: BLOCKED");
    crew.send(Command::CancelRun(pb::CancelRun { run: ROOT.into() }))
        .unwrap();
    assert_eq!((crew.state(), crew.asks().len()), ("cancelled".into(), 0));
    let late = crew.report(&job, Done::Check(check(true))).unwrap_err();
    assert_eq!(late.code(), RefusalCode::JobOver);
    assert!(crew.retry("1").is_err() && crew.retry(RUN).is_err());
}

#[test]
fn an_unchanged_plan_names_its_unfinished_run() {
    let mut crew = Crew::running(&[task("1", &[], &[])]);
    let again = Command::StartRun(pb::StartRun {
        run: "sc-00000002".into(),
        ..start_run()
    });
    assert_eq!(crew.send(again.clone()).unwrap_err().run, ROOT);
    crew.skip("1").unwrap();
    assert_eq!(crew.state(), "succeeded");
    crew.send(again).unwrap();
}
