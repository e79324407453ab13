use serde_json::json;
use subcrew_proto::{self as pb, Activity, AskKind, Outcome, RunState, Stage, event::Kind};

use super::*;

const NOW: i64 = 100_000;

fn task(key: &str, stage: Stage, activity: Activity) -> pb::Node {
    pb::Node {
        id: format!("sc-{key}"),
        run: "sc-run".into(),
        key: key.into(),
        title: format!("The title of {key}"),
        stage: stage.into(),
        activity: activity.into(),
        job_since_ms: 25_000,
        ..Default::default()
    }
}

fn merged(key: &str) -> pb::Node {
    pb::Node {
        outcome: Outcome::Success.into(),
        ..task(key, Stage::Closed, Activity::Unspecified)
    }
}

/// As the gateway serves it.
fn served(mut run: pb::Run) -> pb::Run {
    subcrew_view::run::fill_views(&mut run);
    for ask in &mut run.asks {
        let offers = pb::Offers {
            kind: ask.kind(),
            has_goal: !run.goal.is_empty(),
            ..Default::default()
        };
        ask.view = Some(subcrew_view::ask::view(ask, offers, false));
    }
    run
}

fn run(state: RunState, tasks: Vec<pb::Node>) -> pb::Run {
    served(pb::Run {
        id: "sc-run".into(),
        title: "A plan".into(),
        state: state.into(),
        base: "b".repeat(40),
        head: "c".repeat(40),
        since_ms: 90_000,
        seq: 57,
        tasks,
        ..Default::default()
    })
}

fn busy() -> pb::Run {
    let mut tasks = vec![
        merged("1"),
        task("2", Stage::SpecReview, Activity::Working),
        task("3", Stage::Implement, Activity::BackingOff),
        task("4", Stage::Pending, Activity::Unspecified),
        task("5", Stage::Implement, Activity::Asking),
    ];
    tasks[0].rounds = 1;
    tasks[0].usage = Some(pb::Usage {
        input_tokens: 12_000,
        output_tokens: 345,
        cost_usd: Some(0.42),
        duration_ms: 61_000,
        ..Default::default()
    });
    tasks[2].detail = "\u{1b}[31mout of\u{1b}[0m\ncredit".into();
    tasks[2].retry_at_ms = NOW + 5000;
    tasks[3].blocked_by = vec!["sc-1".into(), "sc-2".into()];
    served(pb::Run {
        asks: vec![pb::Ask {
            id: "sc-ask".into(),
            kind: AskKind::Question.into(),
            node: "sc-5".into(),
            question: "Which port?".into(),
            ..Default::default()
        }],
        ..run(RunState::Running, tasks)
    })
}

fn logged(kind: Kind) -> pb::LoggedEvent {
    pb::LoggedEvent {
        seq: 7,
        position: 3,
        time_ms: 1500,
        actor: "user:me".into(),
        event: Some(pb::Event {
            run: "sc-run".into(),
            node: "sc-2".into(),
            kind: Some(kind),
        }),
    }
}

fn rejection() -> Kind {
    Kind::ReviewFinished(pb::ReviewFinished {
        kind: pb::ReviewKind::Spec.into(),
        commit: "d".repeat(40),
        verdict: pb::Verdict::Reject.into(),
        reply: "- HIGH a.py:1 no test\nVERDICT: REJECT".into(),
        findings: vec![pb::Finding {
            severity: pb::Severity::High.into(),
            text: "a.py:1 no test".into(),
            names_severity: false,
        }],
        ..Default::default()
    })
}

#[test]
fn status_shows_every_task_why_it_waits_and_the_asks() {
    insta::assert_snapshot!(status(&busy(), &[], NOW, usize::MAX).plain());
}

#[test]
fn a_divided_task_blocks_others_until_its_parts_are_done_whatever_their_keys() {
    let pending = |key| task(key, Stage::Pending, Activity::Unspecified);
    let mut tasks = vec![merged("1"), pending("a"), pending("1.1")];
    tasks[0].set_outcome(Outcome::Expanded);
    tasks[1].parent = "sc-1".into();
    tasks[2].blocked_by = vec!["sc-1".into()];
    let waits = |tasks| json::run(&run(RunState::Running, tasks))["tasks"][2]["waits"].take();
    let reason = "it comes after 1 (whose parts are not all done)";
    assert_eq!(waits(tasks.clone()), reason);
    tasks[1].set_outcome(Outcome::Success);
    assert_eq!(waits(tasks), "other work of the run comes first");
}

#[test]
fn a_failed_run_ends_with_its_cause_and_the_ways_on() {
    let mut failed = run(RunState::Failed, vec![merged("1"), merged("2")]);
    failed.tasks[1].set_outcome(Outcome::Failure);
    failed.tasks[1].detail = "its ask was denied".into();
    failed.reason = "task 2 failed".into();
    failed.branch = "subcrew/sc-run".into();
    insta::assert_snapshot!(ending(&served(failed), &[]).plain());
}

#[test]
fn an_ask_offers_only_the_commands_that_its_kind_takes() {
    let offered = |kind: AskKind, goal: &str| {
        let open = pb::Ask {
            kind: kind.into(),
            ..Default::default()
        };
        let run = served(pb::Run {
            goal: goal.into(),
            asks: vec![open],
            ..busy()
        });
        let text = ask::ask(&run.asks[0], None, &run).plain();
        ["approve", "answer", "deny"].map(|verb| text.contains(&format!("subcrew {verb}")))
    };
    assert_eq!(offered(AskKind::Plan, ""), [true, false, true]);
    assert_eq!(offered(AskKind::Plan, "a goal"), [true, true, true]);
    assert_eq!(offered(AskKind::Question, ""), [false, true, true]);
    assert_eq!(offered(AskKind::Gate, ""), [true, false, true]);
    assert_eq!(offered(AskKind::Stuck, ""), [true, true, true]);
}

#[test]
fn of_hundreds_of_tasks_the_live_lines_keep_those_under_way() {
    let mut tasks: Vec<_> = (1..=300).map(|key| merged(&key.to_string())).collect();
    tasks[249] = task("250", Stage::Check, Activity::Working);
    tasks[280] = task("281", Stage::Pending, Activity::Unspecified);
    let text = status::live(&run(RunState::Running, tasks), NOW, 4, 30).plain();
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines.len(), 3);
    assert!(lines[0].starts_with("250  check    1m15s"), "{text}");
    assert!(lines[1].starts_with("281  pending"), "{text}");
    assert!(lines.iter().all(|line| line.chars().count() <= 30));
}

#[test]
fn a_rejection_is_told_with_its_findings_and_the_stage_that_follows() {
    let stage = |round: u32| pb::LoggedEvent {
        seq: 8 + u64::from(round),
        ..logged(Kind::StageEntered(pb::StageEntered {
            stage: Stage::Implement.into(),
            round,
        }))
    };
    let mut narrator = Narrator::default();
    narrator.learn_names(&busy().tasks);
    assert_eq!(
        narrator
            .progress(&[logged(rejection()), stage(0), stage(1)], true)
            .plain(),
        "task 2: spec review rejected\n    HIGH a.py:1 no test\ntask 2: implement (fix 1)\n"
    );
}

#[test]
fn a_story_has_its_turns_checks_reviews_and_diff() {
    let events = [
        Kind::NodeCreated(pb::NodeCreated {
            brief_blob: "brief".into(),
            ..Default::default()
        }),
        Kind::JobClaimed(pb::JobClaimed {
            lease: 4,
            role: pb::Role::Implementer.into(),
            ..Default::default()
        }),
        Kind::JobEnded(pb::JobEnded {
            usage: busy().tasks[0].usage,
            ..Default::default()
        }),
        Kind::ImplementerReplied(pb::ImplementerReplied {
            reply: "STATUS: DONE".into(),
            work: Some(pb::Work {
                commit: "d".repeat(40),
                diff_blob: "diff".into(),
                ..Default::default()
            }),
            ..Default::default()
        }),
        Kind::CheckFinished(pb::CheckFinished {
            commit: "d".repeat(40),
            result: Some(pb::CheckResult {
                output_blob: "output".into(),
                ending: "exit 1".into(),
                ..Default::default()
            }),
            reused: false,
        }),
        rejection(),
    ]
    .map(logged);
    let texts = Blobs::wanted(&events).into_iter();
    let texts = texts.map(|(name, _)| (name.into(), format!("the {name}'s text\n")));
    insta::assert_snapshot!(node(&busy().tasks[1], &events, &Blobs(texts.collect())).plain());
}

#[test]
fn a_runs_json_has_null_for_what_is_not_there() {
    let mut run = busy();
    run.tasks[1].key.clear();
    let document = json::run(&run);
    assert_eq!(document["state"], "running");
    assert_eq!(document.get("branch"), Some(&json!(null)));
    assert_eq!(document["tasks"][0]["outcome"], "success");
    assert_eq!(document["tasks"][0]["usage"]["cost_usd"], 0.42);
    let open = &document["tasks"][1];
    assert_eq!(open["stage"], "spec-review");
    assert_eq!(
        [open.get("key"), open.get("outcome")],
        [Some(&json!(null)); 2]
    );
    assert_eq!(
        document["asks"],
        json!([{"id": "sc-ask", "kind": "question", "node": "sc-5", "question": "Which port?", "risks": [], "gate": []}])
    );
}

#[test]
fn an_events_type_is_its_field_name_even_without_data() {
    assert_eq!(
        json::event(&logged(Kind::NodeReady(pb::NodeReady {}))),
        Some(json!({
            "seq": 7, "time": "1970-01-01T00:00:01.500Z", "type": "node_ready",
            "run": "sc-run", "node": "sc-2", "actor": "user:me", "data": {},
        }))
    );
}

#[test]
fn a_reports_table_shows_a_title_as_text() {
    let mut done = run(RunState::Succeeded, vec![merged("1")]);
    done.tasks[0].title = "a | <b>\n[c](d)".into();
    let row = r"| 1 | a \| \<b\> \[c\](d) | success | 0 |  |  |  |  |";
    assert!(report(&done, &[]).lines().any(|line| line == row));
}
