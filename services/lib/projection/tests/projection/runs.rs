use std::fs;

use subcrew_projection::Projection;
use subcrew_proto::{
    self as pb, Activity, AskKind, Outcome, RunState, SetbackKind, Settlement, Stage,
};

use super::{is_on_postgres, story::*};

const DAY_MS: i64 = 86_400_000;

/// The node's agent crashes after using this much, and its next try falls due.
fn uses(crew: &mut Crew, name: &str, input_tokens: u64, cost_usd: Option<f64>) {
    let usage = Some(pb::Usage {
        input_tokens,
        cost_usd,
        ..Default::default()
    });
    let crash = Done::Setback(pb::Setback::new(SetbackKind::Crash, "exit 1"));
    let job = crew.claim(name);
    crew.report_whole(
        &job,
        pb::Report {
            usage,
            ..crash.into()
        },
    )
    .unwrap();
    crew.tick(DAY_MS, &[]);
}

#[tokio::test]
async fn a_run_shows_its_plan_head_and_ending() {
    let mut crew = Crew::default();
    crew.now_ms = 1000;
    crew.send(Command::StartRun(start_run())).unwrap();
    let plan = pb::PlanReport {
        title: "Plan".into(),
        warnings: vec!["odd".into()],
        tasks: vec![task("1", &["a \"b\".py"], &[]), task("2", &["b"], &["1"])],
        ..Default::default()
    };
    crew.now_ms = 3000;
    crew.does(RUN, Done::Plan(plan));
    crew.does(RUN, Done::Check(check(true)));
    let mut story = Story::of(crew).await;
    let run = story.run().await;
    assert_eq!(
        (&*run.title, &run.head, run.state()),
        ("Plan", &sha(1), RunState::Running)
    );
    assert_eq!(run.warnings, ["odd"]);
    let tasks = Vec::from_iter(run.tasks.iter().map(|task| (&*task.key, task.stage())));
    assert_eq!(tasks[..2], [("1", Stage::Implement), ("2", Stage::Pending)]);
    assert_eq!(run.tasks[1].blocked_by, [story.crew.id("1")]);
    assert_eq!(run.tasks[0].files, ["a \"b\".py"]);
    assert_eq!(run.seq, story.crew.events().count() as u64);
    assert_eq!((run.started_ms, run.updated_ms), (1000, 3000));

    let merged = story.crew.completes("1");
    story.crew.fails("2");
    let run = story.run().await;
    assert_eq!((run.state(), &*run.branch), (RunState::Running, ""));
    assert_eq!((run.base, run.head), (sha(1), merged));
    assert!(run.reason.contains("failed"), "{}", run.reason);

    story.crew.now_ms = 5000;
    let branch = story.crew.publishes().branch;
    let run = story.run().await;
    assert_eq!(
        (run.state(), run.since_ms, &run.branch),
        (RunState::Failed, 5000, &branch)
    );
    story.crew.retry("2").unwrap();
    let run = story.run().await;
    assert_eq!(
        (run.state(), &*run.reason, &run.branch),
        (RunState::Running, "", &branch)
    );
}

#[tokio::test]
async fn activity_and_detail_follow_jobs_retries_and_asks() {
    let mut story = Story::of(Crew::running(&two())).await;
    let shown = async |story: &mut Story| {
        let task = story.node("1").await;
        (task.activity(), task.detail, task.retry_at_ms)
    };
    let plainly = |activity| (activity, String::new(), 0);
    assert_eq!(shown(&mut story).await, plainly(Activity::Queued));
    let job = story.crew.claim("1");
    assert_eq!(shown(&mut story).await, plainly(Activity::Working));
    let crash = Done::Setback(pb::Setback::new(SetbackKind::Crash, "exit 1"));
    story.crew.report(&job, crash).unwrap();
    let (activity, detail, due_ms) = shown(&mut story).await;
    assert!(activity == Activity::BackingOff && detail == "exit 1" && due_ms > 0);
    story.crew.tick(due_ms, &[]);
    assert_eq!(shown(&mut story).await, plainly(Activity::Queued));
    story.crew.asks_a_person("1", "Which?");
    assert_eq!(shown(&mut story).await, plainly(Activity::Asking));
    story.crew.settle("1", Settlement::Answer, "This.").unwrap();
    assert_eq!(shown(&mut story).await, plainly(Activity::Queued));

    story.crew.fails("1");
    let task = story.node("1").await;
    assert_eq!(
        (task.outcome(), task.activity()),
        (Outcome::Failure, Activity::Unspecified)
    );
    assert_ne!(task.detail, "");
    story.crew.retry("1").unwrap();
    assert_eq!(shown(&mut story).await, plainly(Activity::Queued));
    assert_eq!(story.node("1").await.outcome(), Outcome::Unspecified);
}

#[tokio::test]
async fn a_task_that_is_held_up_says_why_until_it_gets_a_job() {
    let mut story = Story::of(Crew::started(limited(|it| it.agents = 1), &two())).await;
    let task = story.node("2").await;
    assert_eq!(
        (task.activity(), Some(&*task.detail)),
        (Activity::HeldUp, story.crew.hold("2"))
    );
    assert_eq!(task.wait_cause(), pb::WaitCause::Agents);
    story.crew.replies("1", DONE);
    let task = story.node("2").await;
    assert_eq!((task.activity(), &*task.detail), (Activity::Queued, ""));
}

#[tokio::test]
async fn a_gate_shows_its_causes_until_its_class_is_allowed() {
    let mut crew = Crew::running(&two());
    crew.edits = vec![changes("db/migrations/1.sql", &[], &["SELECT \"a\";"])];
    crew.earns_approval("1");
    let mut story = Story::of(crew).await;
    let ask = story.run().await.asks.remove(0);
    let risk = &ask.gate[0];
    assert_eq!(
        (ask.kind(), &*risk.class, &*risk.path),
        (AskKind::Gate, "migration", "db/migrations/1.sql")
    );
    assert!(risk.why.contains("matches") && risk.lines.contains("+SELECT \"a\";"));

    let (run, classes) = (ROOT.into(), ask.risks);
    story
        .crew
        .send(Command::AllowRisks(pb::AllowRisks { run, classes }))
        .unwrap();
    let run = story.run().await;
    assert_eq!((run.asks.len(), run.allowed), (0, vec!["migration".into()]));
}

#[tokio::test]
async fn an_ask_is_open_until_it_is_closed_and_is_neither_task_nor_blocker() {
    let mut story = Story::of(Crew::running(&two())).await;
    story.crew.asks_a_person("1", "Which?");
    let ((id, opened), task) = (story.crew.ask("1"), story.crew.id("1"));
    let run = story.run().await;
    let [ask] = &run.asks[..] else {
        panic!("{:?}", run.asks)
    };
    assert_eq!(
        (&ask.id, ask.kind(), &ask.node, &ask.question),
        (&id, AskKind::Question, &task, &opened.question)
    );
    let choices = ask.view.iter().flat_map(|view| &view.choices);
    assert!(choices.map(|choice| &choice.word).eq(["answer", "fail"]));
    assert!(run.tasks.iter().all(|it| it.id != id) && run.tasks[0].blocked_by.is_empty());

    story.crew.settle("1", Settlement::Answer, "This.").unwrap();
    assert_eq!(story.run().await.asks, []);
    let events = story.now().await.node_events(&task).await.unwrap();
    let all = (1..).zip(story.crew.events());
    let own = all.filter(|(_, (node, _))| [&id, &task].contains(node));
    assert!(events.iter().map(|it| it.seq).eq(own.map(|(seq, _)| seq)));
}

#[tokio::test]
async fn usage_is_summed_and_has_a_cost_only_if_one_was_reported() {
    let mut story = Story::of(Crew::started(limited(|it| it.crash_retries = 9), &two())).await;
    uses(&mut story.crew, "1", 1, None);
    assert_eq!(story.run().await.usage.unwrap().cost_usd, None);
    uses(&mut story.crew, "1", 2, Some(0.5));
    uses(&mut story.crew, "1", 4, None);
    uses(&mut story.crew, "2", 8, Some(0.25));
    let task = story.node("1").await.usage.unwrap();
    assert_eq!((task.input_tokens, task.cost_usd), (7, Some(0.5)));
    let run = story.run().await.usage.unwrap();
    assert_eq!((run.input_tokens, run.cost_usd), (15, Some(0.75)));

    uses(&mut story.crew, "1", u64::MAX, None);
    uses(&mut story.crew, "1", u64::MAX, None);
    assert!(story.run().await.usage.unwrap().input_tokens > 1 << 40);
}

#[tokio::test]
async fn each_project_counts_its_own_events_and_an_unknown_one_keeps_its_number() {
    let mut story = Story::of(one_task()).await;
    let before = story.run().await.seq;
    story.add_project("other").await;
    story.crew.now_ms = 4000;
    story.crew.replies("1", DONE);
    // An event of a later version decodes as one without a kind.
    let mut batch = story.pending();
    batch[0].entry.events[0].kind = None;
    story.projection.apply(&batch).await.unwrap();

    let mut now = story.stored().await;
    let events = now.events(before).await.unwrap();
    let all = story.crew.events().count() as u64;
    assert!(events.iter().map(|it| it.seq).eq(before + 2..=all));
    assert_eq!(events.last().unwrap().position, batch[1].position);
    let task = now.node(&story.crew.id("1")).await.unwrap();
    assert_eq!((task.stage(), task.since_ms), (Stage::Check, 4000));
    let mut other = story.projection.snapshot("other").await.unwrap();
    let run = other.run(ROOT).await.unwrap();
    assert_eq!((run.seq, run.tasks[0].stage()), (before, Stage::Implement));
}

#[tokio::test]
async fn a_schedule_shows_its_last_run_and_the_due_times_that_it_let_pass() {
    let (mut crew, name) = (Crew::default(), String::from("nightly"));
    let add = pb::AddSchedule {
        name: name.clone(),
        cron: "@daily".into(),
        time_zone: "UTC".into(),
        start: Some(start_run()),
        branch: "main".into(),
        search: None,
    };
    crew.send(Command::AddSchedule(add)).unwrap();
    crew.tick(DAY_MS, &[]);
    crew.tick(DAY_MS, &[]);
    let mut story = Story::of(crew).await;
    let shown = story.now().await.schedules(None).await.unwrap().remove(0);
    assert_eq!((shown.last_state(), shown.passed), (RunState::Running, 1));
    assert_eq!(
        (shown.last_run, shown.last_started_ms, shown.next_ms),
        (story.crew.id(RUN), DAY_MS, 3 * DAY_MS)
    );
    assert_eq!(shown.schedule.unwrap().name, name);
    assert_eq!(story.now().await.schedules(Some("")).await.unwrap(), []);

    story
        .crew
        .send(Command::RemoveSchedule(pb::RemoveSchedule { name }))
        .unwrap();
    assert_eq!(story.now().await.schedules(None).await.unwrap(), []);
}

#[tokio::test]
async fn deleted_rows_are_built_again_as_they_were_and_no_entry_counts_twice() {
    let mut story = Story::of(one_task()).await;
    uses(&mut story.crew, "1", 5, Some(1.0));
    story.add_project("other").await;
    story.crew.asks_a_person("1", "Which?");
    story.catch_up().await;
    let all = async |projection: &Projection| {
        let mut now = projection.snapshot(PROJECT).await.unwrap();
        let turns = now.turns(&story.crew.id("1"), 0).await.unwrap();
        (
            now.run(ROOT).await.unwrap(),
            now.events(0).await.unwrap(),
            turns,
        )
    };
    let live = all(&story.projection).await;
    let url = story.url.clone();
    assert_eq!(
        Projection::open(&url).await.unwrap().position(),
        story.log.len() as u64
    );

    if let Some(file) = url.strip_prefix("sqlite://") {
        fs::remove_file(file).unwrap();
        assert_eq!(all(&story.projection).await, live);
    } else {
        story.projection.clear().await.unwrap();
    }
    story.projection.close().await;
    let rebuilt = Projection::open(&url).await.unwrap();
    assert_eq!(rebuilt.position(), 0);
    rebuilt
        .apply(&story.log[..story.log.len() - 1])
        .await
        .unwrap();
    rebuilt.apply(&story.log).await.unwrap();
    assert_eq!(all(&rebuilt).await, live);

    rebuilt.clear().await.unwrap();
    assert_eq!(rebuilt.position(), 0);
    rebuilt.apply(&story.log).await.unwrap();
    assert_eq!(all(&rebuilt).await, live);
}

#[tokio::test]
async fn a_batch_that_cannot_be_stored_leaves_nothing_and_can_be_tried_again() {
    let mut story = Story::of(one_task()).await;
    let (before, position) = (story.run().await, story.projection.position());
    story.meddle("ALTER TABLE bodies RENAME TO away").await;
    uses(&mut story.crew, "1", 5, None);
    story.crew.asks_a_person("1", "Which?");
    story.projection.apply(&story.pending()).await.unwrap_err();
    assert_eq!(story.stored().await.run(ROOT).await.unwrap(), before);
    assert_eq!(story.projection.position(), position);

    story.meddle("ALTER TABLE away RENAME TO bodies").await;
    story.projection.apply(&story.pending()).await.unwrap();
    let run = story.stored().await.run(ROOT).await.unwrap();
    assert_eq!((run.asks.len(), run.usage.unwrap().input_tokens), (1, 5));
    assert_eq!(run.seq, story.crew.events().count() as u64);
}

#[tokio::test]
async fn a_database_that_cannot_be_used_says_why() {
    let fault = async |url: &str| format!("{:#}", Projection::open(url).await.err().unwrap());
    if is_on_postgres() {
        let url = Story::of(Crew::default())
            .await
            .url
            .replace('@', "-secret@");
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
