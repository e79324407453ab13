//! Agents at once, throttling, the spend cap and pausing.

use subcrew_proto::{
    self as pb, AskKind, SetbackKind, Settlement, command::Kind as Command, report::Result as Done,
};

use crate::kit::*;

fn three() -> [pb::plan_report::Task; 3] {
    [
        task("1", &["a"], &[]),
        task("2", &["b"], &[]),
        task("3", &["a"], &[]),
    ]
}

#[test]
fn a_task_that_gets_no_job_says_why() {
    let mut crew = Crew::started(limited(|limits| limits.agents = 1), &three());
    assert_eq!(
        crew.hold("2"),
        Some("it waits for an agent (limits.agents is 1)")
    );
    assert_eq!(crew.hold("3"), Some("it shares files with task 1"));
    crew.replies("1", DONE);
    assert_eq!(crew.hold("2"), None);

    let mut crew = Crew::running(&three());
    crew.earns_approval("1");
    crew.earns_approval("2");
    assert_eq!(crew.hold("2"), Some("another merge is ahead of it"));
}

#[test]
fn the_last_tasks_start_early_so_that_no_agent_is_left_idle() {
    for (agents, count) in [(2, 4), (3, 4), (4, 12), (8, 40)] {
        let keys: Vec<_> = (1..=count).map(|n| n.to_string()).collect();
        let tasks: Vec<_> = keys.iter().map(|key| task(key, &[key], &[])).collect();
        let mut crew = Crew::started(limited(|limits| limits.agents = agents), &tasks);
        let with_job = |crew: &Crew, kind| -> Vec<_> {
            let has = |key: &&String| crew.job(key).is_some_and(|job| job.kind() == kind);
            keys.iter().filter(has).collect()
        };
        // All turns take equally long, and checks and merges no time.
        let mut rounds = 0;
        while keys.iter().any(|key| crew.job(key).is_some()) {
            rounds += 1;
            let reviews = with_job(&crew, pb::JobKind::Review);
            for key in with_job(&crew, pb::JobKind::Implement) {
                crew.implements(key);
            }
            for key in reviews {
                crew.reviews(key, APPROVE);
                if crew
                    .job(key)
                    .is_some_and(|job| job.kind() == pb::JobKind::Merge)
                {
                    crew.merges_with(key, |_| {});
                }
            }
        }
        assert_eq!(rounds, count * 3 / agents, "{count} tasks, {agents} agents");
    }
}

#[test]
fn runs_take_turns_at_a_single_agent() {
    let start = limited(|limits| limits.agents = 1);
    let mut crew = Crew::started(start.clone(), &[task("1", &[], &[])]);
    crew.implements("1");
    let other = pb::StartRun {
        run: "sc-00000002".into(),
        plan_blob: "other".into(),
        ..start
    };
    crew.send(Command::StartRun(other)).unwrap();
    let plan = pb::PlanReport {
        tasks: vec![task("b", &[], &[])],
        ..Default::default()
    };
    crew.does(RUN, Done::Plan(plan));
    crew.reviews("1", APPROVE);
    assert!(crew.job("b").is_some() && crew.job("1").is_none());
}

#[test]
fn a_throttled_start_waits_as_told_and_counts_against_no_bound() {
    let mut crew = Crew::running(&[task("1", &[], &[])]);
    for _ in 0..100 {
        let setback = pb::Setback {
            resets_at_ms: crew.now_ms + 60_000,
            ..pb::Setback::new(SetbackKind::Throttled, "")
        };
        crew.does("1", Done::Setback(setback));
        crew.tick(59_999, &[]);
        assert_eq!(crew.job("1"), None);
        crew.tick(1, &[]);
    }
    assert!(crew.asks().is_empty());
    let first = crew.replies("1", DONE);
    assert!(!first.resumed && first.interrupted.is_empty());
}

#[test]
fn at_its_spend_cap_a_run_starts_no_other_turn_and_asks() {
    let mut crew = Crew::started(limited(|limits| limits.spend_usd = 1.0), &three());
    let under_way = crew.claim("2");
    crew.cost_usd = Some(1.5);
    crew.replies("1", DONE);
    crew.cost_usd = None;
    crew.does("1", Done::Check(check(true)));
    assert_eq!((&*crew.state(), crew.job("1")), ("running", None));
    crew.report(
        &under_way,
        Done::Setback(pb::Setback::new(SetbackKind::Interrupted, "")),
    )
    .unwrap();
    assert_eq!(
        (&*crew.state(), crew.ask(RUN).1.kind()),
        ("waiting", AskKind::Budget)
    );
    assert!(crew.settle(RUN, Settlement::Answer, "more").is_err());

    crew.settle(RUN, Settlement::Approve, "").unwrap();
    crew.cost_usd = Some(0.6);
    crew.reviews("1", APPROVE);
    assert!(crew.asks().is_empty());
    crew.reviews("1", APPROVE);
    assert_eq!(
        crew.job("2"),
        None,
        "a turn that was only queued is taken back"
    );
    crew.merges_with("1", |_| {});
    crew.settle(RUN, Settlement::Deny, "").unwrap();
    crew.publishes();
    assert_eq!(crew.state(), "cancelled");
}

#[test]
fn a_run_that_needs_no_more_agents_ends_over_its_cap() {
    let mut crew = Crew::started(
        limited(|limits| limits.spend_usd = 1.0),
        &[task("1", &[], &[])],
    );
    crew.completes("1");
    crew.cost_usd = Some(5.0);
    crew.passes_final_review();
    crew.publishes();
    assert_eq!(crew.state(), "succeeded");
}

#[test]
fn a_paused_run_finishes_its_jobs_and_starts_none() {
    let mut crew = Crew::running(&three());
    let under_way = crew.claim("1");
    crew.send(Command::PauseRun(pb::PauseRun { run: ROOT.into() }))
        .unwrap();
    assert_eq!((&*crew.state(), crew.job("2")), ("paused", None));
    let turn = pb::ImplementReport {
        reply: DONE.into(),
        work: Some(crew.work()),
        edits: vec![adds("a")],
    };
    crew.report(&under_way, Done::Implement(turn)).unwrap();
    assert_eq!(
        (&*crew.stage("1"), crew.hold("1")),
        ("check 0", Some("the run is paused"))
    );
    crew.send(Command::ResumeRun(pb::ResumeRun { run: ROOT.into() }))
        .unwrap();
    assert!(crew.state() == "running" && crew.job("1").is_some() && crew.job("2").is_some());
}

#[test]
fn priority_comes_before_the_longest_path() {
    let tasks = [
        task("1", &["a"], &[]),
        task("2", &["b"], &["1"]),
        task("3", &["c"], &["2"]),
        task("4", &["d"], &[]),
        task("5", &["e"], &["4"]),
        task("6", &["f"], &[]),
    ];
    let mut crew = Crew::started(limited(|limits| limits.agents = 1), &tasks);
    crew.edits("6", |edit| edit.priority = Some(1)).unwrap();
    crew.replies("1", DONE);
    assert!(crew.job("6").is_some() && crew.job("4").is_none());
}
