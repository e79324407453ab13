//! The check of a run's base, and tasks that fail as the base does.

use subcrew_proto::{
    self as pb, FixCause, JobKind, SetbackKind, Settlement, StuckCause, report::Result as Done,
};

use crate::kit::*;

const NO_ENV: &str = "FileNotFoundError: [Errno 2] No such file or directory: '/w/1/.env'";

fn unchecked() -> Crew {
    let tasks = [task("1", &["one.py"], &[]), task("2", &["cart.py"], &[])];
    Crew::planned(start_run(), &tasks)
}

fn on_a_red_base(output: &str) -> Crew {
    let mut crew = unchecked();
    crew.fails_check(RUN, &red(output));
    crew
}

/// A turn with new work, whose check fails.
fn tries(crew: &mut Crew, name: &str, output: &str) -> pb::ImplementJob {
    let job = crew.replies(name, DONE);
    crew.fails_check(name, &red(output));
    job
}

fn stuck() -> Crew {
    let mut crew = on_a_red_base(NO_ENV);
    tries(&mut crew, "1", NO_ENV);
    let fix = tries(&mut crew, "1", &NO_ENV.replace("/1/", "/2/")).fix;
    assert!(fix.unwrap().fails_on_base);
    crew
}

#[test]
fn the_base_is_checked_beside_the_first_turn_and_no_longer_than_until_a_merge() {
    let mut crew = unchecked();
    assert_eq!(crew.job("1").unwrap().kind(), JobKind::Implement);
    let (commit, head) = (sha(1), sha(1));
    assert_eq!(
        crew.claim(RUN).kind,
        Some(pb::job::Kind::Check(pb::CheckJob {
            evidence_base: String::new(),
            commit,
            head
        }))
    );
    crew.completes("1");
    assert!(crew.job(RUN).is_none());
}

#[test]
fn a_red_task_waits_to_hear_of_the_base_unless_that_cannot_be_checked() {
    let mut crew = unchecked();
    crew.replies("1", DONE);
    crew.does("1", Done::Check(red(NO_ENV)));
    assert!(crew.hold("1").unwrap().contains("base"));
    crew.suffers(RUN, SetbackKind::NeedsPerson);
    assert!(crew.asks().is_empty());
    assert_eq!(crew.job("1").unwrap().kind(), JobKind::Check);
}

#[test]
fn one_task_gets_one_fix_and_the_ask_has_the_output_and_the_remedy() {
    let mut crew = stuck();
    let (_, ask) = crew.ask("1");
    assert_eq!(ask.cause(), StuckCause::RedBase);
    assert!(ask.question.contains("FileNotFoundError"));
    assert!(ask.question.contains(r#"copy = [".env"]"#));
    tries(&mut crew, "2", NO_ENV);
    assert_eq!(crew.ask("2").1.cause(), StuckCause::RedBase);
    assert_eq!(crew.stage("2"), "check 0");
}

#[test]
fn once_the_cause_is_gone_one_approval_frees_all_tasks_with_no_turn() {
    let mut crew = stuck();
    tries(&mut crew, "2", NO_ENV);
    crew.settle("1", Settlement::Approve, "").unwrap();
    crew.does("1", Done::Check(check(true)));
    crew.reviews("1", APPROVE);
    crew.reviews("1", APPROVE);
    crew.merges_with("1", |_| {});
    assert!(crew.asks().is_empty());
    crew.does("2", Done::Check(check(true)));
    assert_eq!(crew.stage("2"), "spec-review 0");
}

#[test]
fn an_approval_or_an_answer_brings_one_more_fix() {
    let mut crew = stuck();
    crew.settle("1", Settlement::Approve, "").unwrap();
    crew.fails_check("1", &red(NO_ENV));
    tries(&mut crew, "1", NO_ENV);
    crew.settle("1", Settlement::Answer, "Use defaults.")
        .unwrap();
    let job = crew.replies("1", DONE);
    assert_eq!(job.fix.unwrap().checks, [red(NO_ENV)]);
    assert_eq!(job.turn.unwrap().rulings[0].answer, "Use defaults.");
}

#[test]
fn the_task_that_mends_the_base_gets_its_fix_and_the_others_go_on_from_its_merge() {
    let broken = "FAILED tests/test_cart.py::test_total - assert 3 == 4";
    let mut crew = on_a_red_base(broken);
    tries(&mut crew, "1", broken);
    tries(&mut crew, "1", broken);
    tries(&mut crew, "2", broken);
    let head = crew.completes("2");
    assert!(crew.asks().is_empty());
    crew.fails_check("1", &red(broken));
    let job = crew.replies("1", DONE);
    assert_eq!(job.fix.unwrap().cause(), FixCause::MendedBase);
    assert_eq!(job.turn.unwrap().base, head);
}

#[test]
fn a_task_whose_title_is_to_mend_the_check_gets_one_fix_of_its_own() {
    let mender = pb::plan_report::Task {
        title: "Fix the broken build".into(),
        ..task("2", &["b"], &[])
    };
    let mut crew = Crew::planned(start_run(), &[task("1", &["a"], &[]), mender]);
    crew.fails_check(RUN, &red("linking failed"));
    for name in ["1", "1", "2", "2"] {
        tries(&mut crew, name, "linking failed");
    }
    assert_eq!(crew.ask("2").1.cause(), StuckCause::RedBase);
    assert_eq!(crew.stage("2"), "check 1");
}

#[test]
fn a_check_of_the_base_that_hangs_keeps_no_run_from_ending() {
    let mut crew = unchecked();
    crew.claim(RUN);
    crew.fails("1");
    crew.fails("2");
    assert_eq!(crew.state(), "failed");
    assert!(crew.job(RUN).is_none());
}

#[test]
fn a_failure_of_its_own_or_an_empty_project_leaves_a_task_its_usual_rounds() {
    let empty = "error: could not find `Cargo.toml` in `/w/1` or any parent directory";
    for (base, own) in [(NO_ENV, "FAILED test_one"), (empty, empty)] {
        let mut crew = on_a_red_base(base);
        for _ in 0..4 {
            tries(&mut crew, "1", own);
        }
        assert_eq!(crew.ask("1").1.cause(), StuckCause::RoundLimit);
    }
}

#[test]
fn an_implementer_that_is_blocked_by_the_base_brings_the_remedy_too() {
    let mut crew = on_a_red_base(NO_ENV);
    crew.replies("1", "The tests do not start.\nSTATUS: BLOCKED");
    let question = crew.ask("1").1.question;
    assert!(question.contains("do not start") && question.contains("copy = "));
}
