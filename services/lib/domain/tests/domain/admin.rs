//! Jobs that an admin ends, and tokens.

use subcrew_proto::{
    self as pb, RefusalCode, Settlement, StuckCause, TokenRole, command::Kind as Command,
    event::Kind, report::Result as Done,
};

use crate::kit::*;

#[test]
fn a_retried_job_is_requested_again_and_its_worker_is_fenced() {
    let mut crew = one_task();
    let job = crew.job("1").unwrap().job;
    let first = crew.claim("1");
    let retry = Command::RetryJob(pb::RetryJob { job });
    crew.send(retry.clone()).unwrap();

    let late = crew.report(&first, Done::Check(check(true))).unwrap_err();
    assert_eq!(late.code(), RefusalCode::JobOver);
    assert_eq!(
        crew.send(retry).unwrap_err().code(),
        RefusalCode::WrongState
    );
    let Some(pb::job::Kind::Implement(next)) = crew.claim("1").kind else {
        panic!()
    };
    assert_eq!(next.interrupted, [first.lease]);
}

#[test]
fn a_cancelled_job_leaves_its_node_to_a_person() {
    let mut crew = one_task();
    let job = crew.job("1").unwrap().job;
    let unknown = crew.send(Command::CancelJob(pb::CancelJob { job: job + 1 }));
    assert_eq!(unknown.unwrap_err().code(), RefusalCode::NotFound);

    crew.send(Command::CancelJob(pb::CancelJob { job }))
        .unwrap();
    let (_, ask) = crew.ask("1");
    assert_eq!(ask.cause(), StuckCause::Setbacks);
    assert!(ask.question.contains("an admin cancelled it"));
    assert!(crew.job("1").is_none());
    crew.settle("1", Settlement::Approve, "").unwrap();
    crew.completes("1");
}

#[test]
fn a_token_needs_an_owner_a_role_and_a_future() {
    let mut crew = one_task();
    let good = pb::IssueToken {
        hash: "a".repeat(64),
        owner: " ci ".into(),
        role: TokenRole::Viewer.into(),
        ..Default::default()
    };
    let faults: [fn(&mut pb::IssueToken); 5] = [
        |token| token.owner = " ".into(),
        |token| token.owner = "ci\nadmin".into(),
        |token| token.role = 99,
        |token| token.expires_ms = -1,
        |token| token.hash.clear(),
    ];
    for fault in faults {
        let mut token = good.clone();
        fault(&mut token);
        let refusal = crew.send(Command::IssueToken(token)).unwrap_err();
        assert_eq!(refusal.code(), RefusalCode::Invalid);
    }
    crew.send(Command::IssueToken(good)).unwrap();
    let last = crew.events().next_back().unwrap().1;
    assert!(matches!(last, Kind::TokenIssued(token) if token.owner == "ci"));
}
