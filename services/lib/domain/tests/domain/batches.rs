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
