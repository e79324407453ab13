//! Schedules. Time is an input, so no test waits.

use jiff::Timestamp;
use subcrew_domain::{Board, decide};
use subcrew_proto::{self as pb, command::Kind as Command, event::Kind, report::Result as Done};

use crate::kit::*;

fn ms(time: &str) -> i64 {
    time.parse::<Timestamp>().unwrap().as_millisecond()
}

fn add(cron: &str, zone: &str) -> Command {
    Command::AddSchedule(pb::AddSchedule {
        name: "nightly".into(),
        cron: cron.into(),
        time_zone: zone.into(),
        start: Some(start_run()),
        branch: "main".into(),
        search: None,
    })
}

fn scheduled(cron: &str, now: &str) -> Crew {
    let mut crew = Crew::default();
    crew.now_ms = ms(now);
    crew.send(add(cron, "Europe/Berlin")).unwrap();
    crew
}

fn firings(crew: &Crew) -> Vec<pb::ScheduleFired> {
    let fired = crew.events().filter_map(|(_, kind)| match kind {
        Kind::ScheduleFired(fired) => Some(fired.clone()),
        _ => None,
    });
    fired.collect()
}

fn cancel(crew: &mut Crew) {
    let run = crew.id(RUN);
    crew.send(Command::CancelRun(pb::CancelRun { run }))
        .unwrap();
}

/// Two schedulers both wake at each due time. The one that loses the append has just restarted: it
/// replays the log, and decides again.
fn due_times(cron: &str, from: &str, count: usize) -> Vec<String> {
    let mut crew = scheduled(cron, from);
    for _ in 0..count {
        let due = crew.board.next_due(crew.now_ms).unwrap();
        crew.tick(due - crew.now_ms - 1, &[]);
        crew.tick(1, &[]);
        cancel(&mut crew);
        let mut other = Board::default();
        for (entry, position) in crew.log.iter().zip(1..) {
            other.absorb(position, entry).unwrap();
        }
        let tick = crew.command(Command::Tick(pb::Tick::default()));
        assert_eq!(decide(&other, &tick), Ok(Vec::new()));
    }
    let utc = |fired: pb::ScheduleFired| {
        assert!(!fired.run.is_empty());
        Timestamp::from_millisecond(fired.due_ms)
            .unwrap()
            .to_string()[5..16]
            .to_owned()
    };
    firings(&crew).into_iter().map(utc).collect()
}

#[test]
fn each_due_time_fires_once_across_restarts_and_both_changes_of_the_clocks() {
    let spring = due_times("30 2 * * *", "2027-03-26T12:00:00Z", 3);
    assert_eq!(spring, ["03-27T01:30", "03-28T01:00", "03-29T00:30"]);
    let autumn = due_times("30 2 * * *", "2027-10-29T12:00:00Z", 3);
    assert_eq!(autumn, ["10-30T00:30", "10-31T00:30", "11-01T01:30"]);
    let hourly = due_times("0 * * * *", "2027-10-30T23:30:00Z", 3);
    assert_eq!(hourly, ["10-31T00:00", "10-31T01:00", "10-31T02:00"]);
}

#[test]
fn a_scheduled_run_has_the_tip_of_its_branch_checked_beside_the_first_turn() {
    let mut crew = scheduled("@hourly", "2027-01-01T00:10:00Z");
    crew.tick(3_600_000, &[]);
    let tip = pb::LocateReport {
        commit: sha(9),
        ..Default::default()
    };
    crew.does(RUN, pb::report::Result::Locate(tip));
    let plan = pb::PlanReport {
        tasks: vec![task("1", &[], &[])],
        ..Default::default()
    };
    crew.does(RUN, pb::report::Result::Plan(plan));
    let job = crew.claim(RUN).kind;
    assert!(matches!(job, Some(pb::job::Kind::Check(check)) if check.commit == sha(9)));
    assert!(crew.job("1").is_some());
}

#[test]
fn a_downtime_brings_one_run_and_a_run_under_way_brings_none() {
    let mut crew = scheduled("@hourly", "2027-01-01T00:10:00Z");
    crew.tick(100 * 3_600_000, &[]);
    crew.tick(1, &[]);
    crew.tick(3_600_000, &[]);
    let started: Vec<_> = firings(&crew)
        .iter()
        .map(|fired| !fired.run.is_empty())
        .collect();
    assert_eq!(started, [true, false]);

    cancel(&mut crew);
    crew.send(Command::RemoveSchedule(pb::RemoveSchedule {
        name: "nightly".into(),
    }))
    .unwrap();
    assert_eq!(crew.board.next_due(crew.now_ms), None);
}

#[test]
fn a_scheduled_run_starts_from_its_branch_as_it_is_then() {
    let mut crew = scheduled("@hourly", "2027-01-01T00:10:00Z");
    crew.tick(3_600_000, &[]);
    let found = pb::LocateReport {
        commit: sha(77),
        ..Default::default()
    };
    let job = crew.does(RUN, Done::Locate(found));
    assert!(matches!(job.kind, Some(pb::job::Kind::Locate(job)) if job.branch == "main"));
    let plan = pb::PlanReport {
        tasks: vec![task("1", &[], &[])],
        ..Default::default()
    };
    crew.does(RUN, Done::Plan(plan));
    assert_eq!(crew.replies("1", DONE).start, sha(77));
}

#[test]
fn a_wrong_schedule_is_refused_with_its_cause() {
    let mut crew = scheduled("@daily", "2027-01-01T00:10:00Z");
    for (cron, zone, cause) in [
        ("61 * * * *", "UTC", "no cron expression"),
        ("* * * *", "UTC", "no cron expression"),
        ("* * * * * *", "UTC", "no cron expression"),
        ("0 0 30 2 *", "UTC", "never due"),
        ("@daily", "Mars/Olympus", "no time zone"),
        ("@daily", "UTC", "already"),
    ] {
        let refusal = crew.send(add(cron, zone)).unwrap_err();
        assert!(
            refusal.message.contains(cause),
            "{cron}: {}",
            refusal.message
        );
    }
}
