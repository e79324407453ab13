use subcrew_proto::{self as pb, Activity, RunState, event::Kind};

use super::{rig::Rig, story::*};

#[tokio::test]
async fn a_hold_lasts_until_the_nodes_ask_and_a_gate_shows_its_causes() {
    let mut story = Story::started().await;
    let reason = "the run is paused".into();
    story
        .tell([on(
            TASK,
            Kind::NodeHeldUp(pb::NodeHeldUp { reason, wait: None }),
        )])
        .await;
    let task = story.run().await.tasks.remove(0);
    assert_eq!(
        (task.activity(), &*task.detail),
        (Activity::HeldUp, "the run is paused")
    );

    let gate = vec![pb::Risk {
        class: "migration".into(),
        path: "migrations/1.sql".into(),
        why: "it is a migration".into(),
        lines: "+DROP TABLE \"a\";".into(),
        ..Default::default()
    }];
    let review = pb::ReviewFinished {
        gate: gate.clone(),
        ..Default::default()
    };
    let opened = pb::AskOpened {
        kind: pb::AskKind::Gate.into(),
        about: TASK.into(),
        ..Default::default()
    };
    let classes = vec!["auth".to_owned()];
    story
        .tell([
            on(TASK, Kind::ReviewFinished(review)),
            on(ASK, Kind::AskOpened(opened)),
            on(RUN, Kind::RisksAllowed(pb::RisksAllowed { classes })),
        ])
        .await;
    let run = story.run().await;
    assert_eq!((&run.asks[0].gate, &*run.tasks[0].detail), (&gate, ""));
    assert_eq!(run.allowed, ["auth"]);
}

#[tokio::test]
async fn a_schedule_shows_its_last_run_and_the_due_times_that_it_let_pass() {
    let rig = Rig::started().await;
    let of_project = |kind| pb::Event {
        kind: Some(kind),
        ..Default::default()
    };
    let name = || "nightly".to_owned();
    let schedule = Some(pb::Schedule {
        name: name(),
        ..Default::default()
    });
    let added = pb::ScheduleAdded {
        schedule: schedule.clone(),
        next_ms: 1,
    };
    let fired = |next_ms, run: &str| {
        let fired = pb::ScheduleFired {
            name: name(),
            due_ms: next_ms - 1,
            next_ms,
            run: run.into(),
        };
        of_project(Kind::ScheduleFired(fired))
    };
    rig.tell([
        of_project(Kind::ScheduleAdded(added)),
        fired(2, RUN),
        fired(3, ""),
    ])
    .await;
    let list = async || {
        let request = pb::ListSchedulesRequest {
            project: PROJECT.into(),
        };
        rig.client()
            .list_schedules(request)
            .await
            .unwrap()
            .into_inner()
            .schedules
    };
    let expected = pb::ScheduleState {
        schedule,
        next_ms: 3,
        last_run: RUN.into(),
        last_started_ms: 1000,
        last_state: RunState::Running.into(),
        passed: 1,
    };
    assert_eq!(list().await, [expected]);
    rig.tell([of_project(Kind::ScheduleRemoved(pb::ScheduleRemoved {
        name: name(),
    }))])
    .await;
    assert_eq!(list().await, []);
}
