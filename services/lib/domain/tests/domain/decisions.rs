//! A decision that names the state on which it was made.

use subcrew_proto::{self as pb, RefusalCode, SetbackKind, Settlement, command::Kind as Command};

use crate::kit::*;

fn seq(crew: &Crew) -> u64 {
    crew.events().count() as u64
}

fn decide(crew: &mut Crew, seen_seq: u64, kind: Command) -> Result<(), pb::Refusal> {
    let command = pb::Command {
        seen_seq,
        ..crew.command(kind)
    };
    crew.deliver(&command).map(drop)
}

fn skip(crew: &mut Crew, seen_seq: u64) -> Result<(), pb::Refusal> {
    let node = crew.id("1");
    decide(crew, seen_seq, Command::SkipNode(pb::SkipNode { node }))
}

fn two_tasks() -> Crew {
    Crew::running(&[task("1", &["a"], &[]), task("2", &["b"], &[])])
}

#[test]
fn a_skip_is_refused_after_a_retry_even_if_the_task_has_failed_again() {
    let mut crew = two_tasks();
    crew.fails("1");
    let seen = seq(&crew);
    crew.retry("1").unwrap();
    let refusal = skip(&mut crew, seen).unwrap_err();
    assert_eq!(refusal.code(), RefusalCode::WrongState);
    assert!(
        refusal.message.starts_with("task 1 has moved on"),
        "{refusal:?}"
    );
    crew.fails("1");
    assert!(skip(&mut crew, seen).is_err());

    // What other tasks do meanwhile does not count.
    let seen = seq(&crew);
    crew.implements("2");
    assert_eq!(
        skip(&mut crew, u64::MAX).unwrap_err().code(),
        RefusalCode::Invalid
    );
    skip(&mut crew, seen).unwrap();
}

#[test]
fn a_task_moves_on_when_its_back_off_ends_or_its_ask_is_settled() {
    let mut crew = two_tasks();
    crew.suffers("1", SetbackKind::Crash);
    let seen = seq(&crew);
    crew.retry("1").unwrap();
    assert!(skip(&mut crew, seen).is_err());

    crew.suffers("1", SetbackKind::NeedsPerson);
    let seen = seq(&crew);
    crew.settle("1", Settlement::Approve, "").unwrap();
    assert!(skip(&mut crew, seen).is_err());
}

#[test]
fn an_ask_that_opened_later_is_not_settled() {
    let mut crew = two_tasks();
    let seen = seq(&crew);
    crew.suffers("1", SetbackKind::NeedsPerson);
    let approve = Command::SettleAsk(pb::SettleAsk {
        ask: crew.ask("1").0,
        settlement: Settlement::Approve.into(),
        ..Default::default()
    });
    assert!(decide(&mut crew, seen, approve.clone()).is_err());
    let seen = seq(&crew);
    decide(&mut crew, seen, approve).unwrap();
}

#[test]
fn a_run_is_not_resumed_from_a_pause_that_nobody_saw() {
    let mut crew = two_tasks();
    let (seen, run) = (seq(&crew), || ROOT.to_owned());
    crew.completes("1");
    decide(
        &mut crew,
        seen,
        Command::PauseRun(pb::PauseRun { run: run() }),
    )
    .unwrap();
    let refusal = decide(
        &mut crew,
        seen,
        Command::ResumeRun(pb::ResumeRun { run: run() }),
    );
    assert!(refusal.unwrap_err().message.contains("it is paused"));
}

#[test]
fn a_run_or_a_task_that_is_newer_than_what_was_seen_is_left_alone() {
    let mut crew = Crew::running(&[task("1", &["a"], &[]), task("2", &["b"], &["1"])]);
    let node = crew.id("2");
    let run = crew.events().next().unwrap().0.clone();
    for command in [
        Command::SkipNode(pb::SkipNode { node }),
        Command::PauseRun(pb::PauseRun { run }),
    ] {
        let refusal = decide(&mut crew, 1, command).unwrap_err();
        assert_eq!(refusal.code(), RefusalCode::WrongState);
    }
}
