//! Several commands in one entry.

use subcrew_domain::Batch;
use subcrew_proto::{self as pb, command::Kind};

use crate::kit::*;

#[test]
fn each_command_of_an_entry_sees_those_before_it_and_has_its_own_answer() {
    let mut crew = Crew::running(&[task("1", &["a"], &[]), task("2", &["b"], &[])]);
    let mut claim = |key, actor: &str, message| {
        let job = crew.job(key).unwrap().job;
        let claim = pb::ClaimJob {
            job,
            host: actor.into(),
            message,
            delivery: 1,
        };
        pb::Command {
            actor: actor.into(),
            ..crew.command(Kind::ClaimJob(claim))
        }
    };
    let (first, rival, second) = (claim("1", "a", 1), claim("1", "b", 2), claim("2", "c", 3));

    let mut batch = Batch::new(&crew.board);
    let early = [&first, &rival, &first, &second].map(|command| batch.add(command, ""));
    assert!(
        matches!(early, [None, Some(Err(_)), None, None]),
        "{early:?}"
    );
    let entry = batch.into_entry().unwrap();
    let claims = entry
        .deeds()
        .filter(|(_, event)| matches!(event.kind, Some(pb::event::Kind::JobClaimed(_))));
    let claims: Vec<_> = claims
        .map(|(act, event)| (act.actor.to_owned(), event.node.clone()))
        .collect();
    assert_eq!(
        claims,
        [("a".into(), crew.id("1")), ("c".into(), crew.id("2"))]
    );

    crew.append(entry);
    let job = |command| crew.board.answer(command).unwrap().unwrap().job.unwrap();
    assert_eq!(
        (job(&first).key, job(&second).key),
        ("1".into(), "2".into())
    );
    assert_eq!(job(&first).lease + 1, job(&second).lease);
    assert!(crew.board.answer(&rival).is_none());
}

#[test]
fn a_late_copy_of_a_refused_command_is_refused_though_it_would_now_be_accepted() {
    let mut crew = Crew::default();
    let run = ROOT.to_owned();
    let cancel = crew.command(Kind::CancelRun(pb::CancelRun { run }));
    let start = crew.command(Kind::StartRun(start_run()));

    let mut batch = Batch::new(&crew.board);
    let refusal = batch.add(&cancel, "").unwrap().unwrap_err();
    assert_eq!(
        (batch.add(&start, ""), batch.add(&cancel, "")),
        (None, None)
    );
    crew.append(batch.into_entry().unwrap());
    assert_eq!(crew.deliver(&cancel), Err(refusal));
    assert!(crew.deliver(&start).is_ok());
    assert_ne!(crew.state(), "cancelled");

    // With no other command beside it.
    let run = "sc-00000002".to_owned();
    let pause = crew.command(Kind::PauseRun(pb::PauseRun { run }));
    let mut batch = Batch::new(&crew.board);
    let refused = batch.add(&pause, "");
    crew.append(batch.into_entry().unwrap());
    assert_eq!(crew.board.answer(&pause), refused);
    let last = crew.log.last().unwrap();
    assert!(crew.board.ends_with(crew.log.len() as u64, last));
}
