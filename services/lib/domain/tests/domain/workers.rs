//! What a worker may send.

use subcrew_domain::from_worker;
use subcrew_proto::{self as pb, RefusalCode, command::Kind};

fn command(actor: &str, kind: Kind) -> pb::Command {
    pb::Command {
        id: "one".into(),
        actor: actor.into(),
        kind: Some(kind),
        ..Default::default()
    }
}

fn claim(host: &str) -> Kind {
    Kind::ClaimJob(pb::ClaimJob {
        host: host.into(),
        ..Default::default()
    })
}

fn report(actor: &str) -> pb::Command {
    command(actor, Kind::ReportJob(Default::default()))
}

#[test]
fn a_worker_claims_and_reports_under_ids_of_its_own() {
    for sent in [command("planner@a", claim("a")), report("planner@a")] {
        let taken = from_worker(sent.clone()).unwrap();
        assert_ne!(taken.id, sent.id);
        assert_eq!((taken.actor, taken.kind), (sent.actor, sent.kind));
    }
}

#[test]
fn a_worker_sends_nothing_else_and_in_no_other_name() {
    for sent in [
        command("planner@a", Kind::SettleAsk(Default::default())),
        command("planner@a", Kind::IssueToken(Default::default())),
        command("planner@a", Kind::ReleaseHost(Default::default())),
        command("planner@a", claim("b")),
        report("scheduler"),
        report("user:planner@a"),
        report("planner@a for user:admin"),
        pb::Command {
            by_agent: true,
            ..report("planner@a")
        },
        pb::Command {
            scope: "sc-1".into(),
            ..report("planner@a")
        },
    ] {
        let refusal = from_worker(sent.clone()).expect_err(&format!("{sent:?}"));
        assert_eq!(refusal.code(), RefusalCode::OutOfScope);
    }
}
