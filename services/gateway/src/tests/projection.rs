use std::fs;

use subcrew_bus::Logged;
use subcrew_projection::Projection;
use subcrew_proto::{self as pb, Activity, Outcome, Role, RunState, Stage, event::Kind};

use super::story::*;

fn used(node: &str, input_tokens: u64, cost_usd: Option<f64>) -> pb::Event {
    let usage = Some(pb::Usage {
        input_tokens,
        cost_usd,
        ..Default::default()
    });
    on(
        node,
        Kind::JobEnded(pb::JobEnded {
            usage,
            ..Default::default()
        }),
    )
}

fn crashed(words: &str) -> pb::Event {
    let setback = Some(pb::Setback::new(pb::SetbackKind::Crash, words));
    on(
        TASK,
        Kind::JobEnded(pb::JobEnded {
            setback,
            ..Default::default()
        }),
    )
}

#[tokio::test]
async fn a_run_shows_its_plan_head_and_ending() {
    let mut story = Story::started().await;
    let plan = pb::PlanRead {
        title: "Plan".into(),
        warnings: vec!["odd".into()],
        ..Default::default()
    };
    story
        .tell([
            task("sc-a0", "2"),
            edge("sc-a0", TASK),
            on(RUN, Kind::PlanRead(plan)),
        ])
        .await;
    let run = story.run().await;
    assert_eq!(
        (&*run.title, &*run.head, run.state()),
        ("Plan", "base", RunState::Running)
    );
    assert_eq!(run.warnings, ["odd"]);
    let tasks: Vec<_> = run
        .tasks
        .iter()
        .map(|task| (&*task.key, task.stage()))
        .collect();
    assert_eq!(tasks, [("1", Stage::Pending), ("2", Stage::Pending)]);
    assert_eq!(run.tasks[1].blocked_by, [TASK]);
    assert_eq!(run.tasks[1].files, ["a \"b\".py"]);
    assert_eq!((run.seq, run.started_ms, run.updated_ms), (7, 1000, 3000));
    assert_eq!(run.since_ms, 1000);

    let merge = pb::MergeAccepted {
        commit: "merged".into(),
        ..Default::default()
    };
    let ending = pb::RunEnding {
        state: RunState::Failed.into(),
        reason: "2 failed".into(),
    };
    story
        .tell([
            on(TASK, Kind::MergeAccepted(merge)),
            on(RUN, Kind::RunEnding(ending)),
        ])
        .await;
    let run = story.run().await;
    assert_eq!(
        (&*run.base, &*run.head, &*run.reason),
        ("base", "merged", "2 failed")
    );
    assert_eq!((run.state(), &*run.branch), (RunState::Running, ""));

    let published = pb::BranchPublished {
        branch: "subcrew/x".into(),
        head: "merged".into(),
    };
    story
        .tell([
            on(RUN, Kind::BranchPublished(published)),
            state(RunState::Failed),
        ])
        .await;
    story
        .tell([on(RUN, Kind::RunReopened(pb::RunReopened {}))])
        .await;
    let run = story.run().await;
    assert_eq!(
        (run.state(), &*run.branch, &*run.reason),
        (RunState::Failed, "subcrew/x", "")
    );
}

#[tokio::test]
async fn activity_and_detail_follow_jobs_retries_and_asks() {
    let mut story = Story::started().await;
    let requested = on(TASK, Kind::JobRequested(Default::default()));
    let scheduled = on(
        TASK,
        Kind::RetryScheduled(pb::RetryScheduled { due_ms: 77 }),
    );
    let due = on(TASK, Kind::RetryDue(pb::RetryDue {}));
    let reopened = on(TASK, Kind::NodeReopened(pb::NodeReopened {}));
    let failed = closed(TASK, Outcome::Failure, "denied");
    for (events, activity, detail, retry_at_ms) in [
        (vec![requested.clone()], Activity::Queued, "", 0),
        (
            vec![claimed(1, 1, Role::Implementer)],
            Activity::Working,
            "",
            0,
        ),
        (
            vec![crashed("exit 1"), scheduled],
            Activity::BackingOff,
            "exit 1",
            77,
        ),
        (vec![due], Activity::Unspecified, "", 0),
        (
            [vec![crashed("exit 2")], ask(ASK, TASK, "?")].concat(),
            Activity::Asking,
            "exit 2",
            0,
        ),
        (
            vec![requested, closed(ASK, Outcome::Success, "")],
            Activity::Queued,
            "",
            0,
        ),
        (
            vec![failed, ended(2, 0, "")],
            Activity::Unspecified,
            "denied",
            0,
        ),
        (vec![reopened], Activity::Unspecified, "", 0),
    ] {
        story.tell(events.clone()).await;
        let task = story.task().await;
        let shown = (task.activity(), &*task.detail, task.retry_at_ms);
        assert_eq!(shown, (activity, detail, retry_at_ms), "after {events:?}");
    }
    assert_eq!(story.task().await.outcome(), Outcome::Unspecified);
}

#[tokio::test]
async fn an_ask_is_open_until_it_is_closed_and_is_neither_task_nor_blocker() {
    let mut story = Story::started().await;
    story.tell(ask(ASK, TASK, "Which?")).await;
    let run = story.run().await;
    let expected = pb::Ask {
        gate: Vec::new(),
        id: ASK.into(),
        kind: pb::AskKind::Question.into(),
        node: TASK.into(),
        question: "Which?".into(),
        risks: vec!["auth".into()],
        view: run.asks[0].view.clone(),
    };
    let choices = expected.view.iter().flat_map(|view| &view.choices);
    assert!(choices.map(|choice| &choice.word).eq(["answer", "fail"]));
    assert_eq!(run.asks, [expected]);
    assert_eq!((run.tasks.len(), run.tasks[0].blocked_by.len()), (1, 0));

    story
        .tell([task("sc-other", "2"), closed(ASK, Outcome::Success, "")])
        .await;
    assert_eq!(story.run().await.asks, []);
    let events = story.now().await.node_events(TASK).await.unwrap();
    assert_eq!(
        events.iter().map(|event| event.seq).collect::<Vec<_>>(),
        [4, 5, 6, 7, 9]
    );
}

#[tokio::test]
async fn usage_is_summed_and_has_a_cost_only_if_one_was_reported() {
    let mut story = Story::started().await;
    story.tell([used(TASK, 1, None)]).await;
    assert_eq!(story.run().await.usage.unwrap().cost_usd, None);
    story
        .tell([
            used(TASK, 2, Some(0.5)),
            used(TASK, 4, None),
            used(RUN, 8, Some(0.25)),
        ])
        .await;
    let (task, run) = (
        story.task().await.usage.unwrap(),
        story.run().await.usage.unwrap(),
    );
    assert_eq!((task.input_tokens, task.cost_usd), (7, Some(0.5)));
    assert_eq!((run.input_tokens, run.cost_usd), (15, Some(0.75)));

    story
        .tell([used(TASK, u64::MAX, None), used(TASK, u64::MAX, None)])
        .await;
    assert!(story.run().await.usage.unwrap().input_tokens > 1 << 40);
}

#[tokio::test]
async fn each_project_counts_its_own_events_and_an_unknown_one_keeps_its_number() {
    let mut story = Story::started().await;
    story.tell_in("other", start(RUN)).await;
    let unknown = pb::Event {
        kind: None,
        ..stage(Stage::Merge, 0)
    };
    story.tell([unknown, stage(Stage::Check, 2)]).await;
    let events = story.now().await.events(3).await.unwrap();
    let places: Vec<_> = events
        .iter()
        .map(|event| (event.seq, event.position))
        .collect();
    assert_eq!(places, [(4, 2), (6, 4)]);
    assert_eq!(events[1].event, Some(stage(Stage::Check, 2)));
    let task = story.task().await;
    assert_eq!(
        (task.stage(), task.rounds, task.since_ms),
        (Stage::Check, 2, 4000)
    );
    let mut other = story.projection.snapshot("other").await.unwrap();
    let run = other.run(RUN).await.unwrap();
    assert_eq!((run.seq, run.tasks.len()), (3, 0));
}

#[tokio::test]
async fn deleted_rows_are_built_again_as_they_were_and_no_entry_counts_twice() {
    let mut story = Story::started().await;
    story
        .tell([stage(Stage::Implement, 1), claimed(1, 1, Role::Implementer)])
        .await;
    story.tell_in("other", start(RUN)).await;
    story
        .tell([ended(1, 1, "blob"), used(TASK, 5, Some(1.0))])
        .await;
    story.tell(ask(ASK, TASK, "Which?")).await;
    let all = async |projection: &Projection| {
        let mut now = projection.snapshot(PROJECT).await.unwrap();
        let run = now.run(RUN).await.unwrap();
        (
            run,
            now.events(0).await.unwrap(),
            now.turns(TASK, 0).await.unwrap(),
        )
    };
    let live = all(&story.projection).await;
    let url = story.url.clone();
    assert_eq!(Projection::open(&url).await.unwrap().position(), 6);

    if let Some(file) = url.strip_prefix("sqlite://") {
        fs::remove_file(file).unwrap();
        assert_eq!(all(&story.projection).await, live);
    } else {
        story.projection.clear().await.unwrap();
    }
    story.projection.close().await;
    let rebuilt = Projection::open(&url).await.unwrap();
    assert_eq!(rebuilt.position(), 0);
    rebuilt.apply(&story.log[..5]).await.unwrap();
    rebuilt.apply(&story.log).await.unwrap();
    assert_eq!(all(&rebuilt).await, live);

    rebuilt.clear().await.unwrap();
    assert_eq!(rebuilt.position(), 0);
    rebuilt.apply(&story.log).await.unwrap();
    assert_eq!(all(&rebuilt).await, live);
}

#[tokio::test]
async fn a_batch_that_cannot_be_stored_leaves_nothing_and_can_be_tried_again() {
    let story = Story::started().await;
    story.meddle("ALTER TABLE bodies RENAME TO away").await;
    let batch =
        [(3, vec![used(TASK, 5, None)]), (4, ask(ASK, TASK, "?"))].map(|(position, events)| {
            Logged {
                position,
                entry: entry(PROJECT, position, events),
            }
        });
    let before = story.run().await;
    story.projection.apply(&batch).await.unwrap_err();
    assert_eq!(
        (story.run().await, story.projection.position()),
        (before, 2)
    );

    story.meddle("ALTER TABLE away RENAME TO bodies").await;
    story.projection.apply(&batch).await.unwrap();
    let run = story.run().await;
    assert_eq!(
        (run.seq, run.asks.len(), run.usage.unwrap().input_tokens),
        (8, 1, 5)
    );
}

#[tokio::test]
async fn a_database_that_cannot_be_used_says_why() {
    let fault = async |url: &str| format!("{:#}", Projection::open(url).await.err().unwrap());
    if is_on_postgres() {
        let url = Story::new().await.url.replace('@', "-secret@");
        let refused = fault(&url).await;
        return assert!(refused.contains("authentication failed") && !refused.contains("secret"));
    }
    assert!(fault("projection.db").await.contains("sqlite://PATH"));
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "not a database".repeat(100)).unwrap();
    assert!(
        fault(&format!("sqlite://{}", file.path().display()))
            .await
            .contains("delete it")
    );
}
