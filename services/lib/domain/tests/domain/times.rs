//! What `view` makes of the times in a log.

use subcrew_proto::{self as pb, SetbackKind, command::Kind as Command, report::Result as Done};
use subcrew_view::times::{Row, Times};

use crate::kit::*;

/// Task 1's work, waiting, time for a person, and outages.
fn totals(crew: &Crew) -> [String; 4] {
    let logged = |entry: &pb::Entry| {
        Vec::from_iter(entry.events.iter().map(|event| pb::LoggedEvent {
            time_ms: entry.time_ms,
            event: Some(event.clone()),
            ..Default::default()
        }))
    };
    let events = Vec::from_iter(crew.log.iter().flat_map(logged));
    let run = pb::Run {
        updated_ms: crew.now_ms,
        ..Default::default()
    };
    Row::of(
        "",
        Times::of(&run, &events, crew.now_ms).spans(&crew.id("1")),
    )
    .cells
}

#[test]
fn a_check_that_waits_for_others_does_not_work_meanwhile() {
    let mut crew = one_task();
    crew.replies("1", DONE);
    let job = crew.claim("1");
    for (waits, ms) in [(true, 24_000), (false, 8000)] {
        let wait = pb::ReportWait {
            job: job.id,
            lease: job.lease,
            waits,
        };
        crew.send(Command::ReportWait(wait)).unwrap();
        crew.now_ms += ms;
    }
    crew.report(&job, Done::Check(check(true))).unwrap();
    assert_eq!(totals(&crew), ["8s", "24s", "", ""]);
}

#[test]
fn outages_and_people_take_time_of_their_own() {
    let mut crew = one_task();
    crew.claim("1");
    let (host, last_alive_ms) = ("a".into(), crew.now_ms + 10_000);
    crew.now_ms += 55_000;
    crew.send(Command::ReleaseHost(pb::ReleaseHost {
        host,
        last_alive_ms,
    }))
    .unwrap();
    assert_eq!(totals(&crew), ["10s", "", "", "45s"]);

    crew.suffers("1", SetbackKind::Outage);
    crew.now_ms += 5000;
    crew.retry("1").unwrap();
    crew.now_ms += 2000;
    crew.suffers("1", SetbackKind::NeedsPerson);
    crew.now_ms += 30_000;
    assert_eq!(totals(&crew), ["10s", "2s", "30s", "50s"]);
}
