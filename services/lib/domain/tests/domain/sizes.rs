//! The limits that take too many commands to reach from outside.

use subcrew_domain::apply;
use subcrew_proto::{self as pb, command::Kind as Command, event::Kind};

use crate::kit::*;

#[test]
#[ignore = "it takes a gigabyte: `just largest`"]
fn a_full_board_takes_no_new_issue_or_run_and_its_runs_can_still_be_steered() {
    let mut crew = one_task();
    let create = || {
        Command::CreateNode(pb::CreateNode {
            title: "One more".into(),
            ..Default::default()
        })
    };
    let created = |(_, kind): &(_, &Kind)| matches!(kind, Kind::NodeCreated(_));
    for number in crew.events().filter(created).count()..999_999 {
        let event = pb::Event {
            node: format!("sc-f{number:07x}"),
            kind: Some(Kind::NodeCreated(Default::default())),
            ..Default::default()
        };
        apply(&mut crew.board, &event).unwrap();
    }
    let mut send = |kind| {
        let command = crew.command(kind);
        let events = subcrew_domain::decide(&crew.board, &command)?;
        events
            .iter()
            .for_each(|event| apply(&mut crew.board, event).unwrap());
        Ok::<_, pb::Refusal>(())
    };
    send(create()).unwrap();
    let another = pb::StartRun {
        run: "sc-00000002".into(),
        plan_blob: "another".into(),
        ..start_run()
    };
    for kind in [create(), Command::StartRun(another)] {
        assert!(
            send(kind)
                .unwrap_err()
                .message
                .contains("limit of 1000000 nodes")
        );
    }
    send(Command::CancelRun(pb::CancelRun { run: ROOT.into() })).unwrap();
}

#[test]
fn a_project_has_a_thousand_schedules() {
    let mut crew = Crew::default();
    let mut add = |number: usize| {
        crew.send(Command::AddSchedule(pb::AddSchedule {
            name: format!("s{number}"),
            cron: "@daily".into(),
            time_zone: "UTC".into(),
            start: Some(start_run()),
            branch: "main".into(),
            search: None,
        }))
    };
    (0..1000).for_each(|number| drop(add(number).unwrap()));
    assert!(
        add(1000)
            .unwrap_err()
            .message
            .contains("at most 1000 schedules")
    );
}
