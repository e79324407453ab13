//! Gates from the plan, the diff and the reviewers, and who lifts them.

use subcrew_proto::{self as pb, AskKind, Settlement::*, command::Kind as Command};

use crate::kit::*;

const MIGRATION: &str = "db/migrations/1.sql";
const FLAGGED: &str = "Read a.py:1.\n**RISK: public-api** it renames `add`\nVERDICT: APPROVE";

fn at_gate(start: pb::StartRun) -> Crew {
    let mut crew = Crew::started(start, &[task("1", &["a"], &[]), task("2", &["b"], &[])]);
    crew.edits = vec![adds(MIGRATION)];
    crew.earns_approval("1");
    crew
}

#[test]
fn an_undeclared_migration_waits_after_its_reviews_while_other_tasks_finish() {
    let mut crew = at_gate(start_run());
    let (_, ask) = crew.ask("1");
    assert_eq!(
        (ask.kind(), &ask.risks[..]),
        (AskKind::Gate, &["migration".to_owned()][..])
    );
    assert!(
        ask.question
            .contains("db/migrations/1.sql: its path matches **/migrations/**")
    );
    assert!(ask.question.contains("7 +a new line"));
    assert_eq!((&*crew.stage("1"), crew.job("1")), ("gate 0", None));
    assert!(crew.retry("1").is_err());

    crew.edits.clear();
    crew.completes("2");
    assert_eq!(crew.state(), "waiting");
    crew.settle("1", Approve, "").unwrap();
    assert_eq!(crew.stage("1"), "merge 0");
}

#[test]
fn a_lift_holds_through_fixes_for_its_paths_alone() {
    let mut crew = at_gate(start_run());
    for other in [None, Some("db/migrations/2.sql")] {
        if !crew.asks().is_empty() {
            crew.settle("1", Approve, "").unwrap();
        }
        crew.merges_with("1", |merge| merge.conflicts = vec!["a".into()]);
        crew.edits.extend(other.map(adds));
        crew.earns_approval("1");
        assert_eq!(crew.asks().len(), usize::from(other.is_some()));
    }
    let (_, ask) = crew.ask("1");
    assert!(ask.question.contains("2.sql") && !ask.question.contains("1.sql"));
}

#[test]
fn a_denial_with_text_goes_back_to_the_implementer_and_one_without_fails_the_task() {
    let mut crew = at_gate(start_run());
    crew.settle("1", Deny, "Use a view.").unwrap();
    assert_eq!(crew.stage("1"), "implement 1");
    let job = crew.replies("1", DONE);
    assert_eq!(job.fix.unwrap().cause(), pb::FixCause::Gate);
    assert_eq!(job.turn.unwrap().rulings[0].answer, "Use a view.");

    let mut crew = at_gate(start_run());
    crew.settle("1", Deny, "").unwrap();
    assert_eq!(crew.stage("1"), "closed 0");
}

#[test]
fn a_class_is_allowed_beforehand_or_on_the_way() {
    let allowing = |class: &str| pb::StartRun {
        allow: vec![class.into()],
        ..start_run()
    };
    assert_eq!(at_gate(allowing("migration")).stage("1"), "merge 0");
    let refused = Crew::default().send(Command::StartRun(allowing("migrations")));
    assert!(refused.unwrap_err().message.contains("no risk class"));

    let mut crew = at_gate(allowing("auth"));
    assert_eq!(crew.stage("1"), "gate 0");
    let allow = pb::AllowRisks {
        run: ROOT.into(),
        classes: vec!["migration".into()],
    };
    crew.scope = ROOT.into();
    assert!(crew.send(Command::AllowRisks(allow.clone())).is_err());
    crew.scope.clear();
    crew.send(Command::AllowRisks(allow)).unwrap();
    assert_eq!((&*crew.stage("1"), crew.asks().len()), ("merge 0", 0));
}

#[test]
fn a_declared_file_shows_its_risk_before_the_start_and_is_asked_about_once() {
    let mut crew = Crew::running(&[task("1", &[MIGRATION], &[])]);
    assert_eq!((&*crew.stage("1"), crew.job("1")), ("gate 0", None));
    crew.settle("1", Approve, "").unwrap();
    crew.edits = vec![adds(MIGRATION)];
    crew.earns_approval("1");
    assert_eq!(crew.stage("1"), "merge 0");
}

#[test]
fn a_reviewers_flag_raises_a_gate_on_a_task_and_on_the_whole_change() {
    let mut crew = Crew::at_spec_review();
    crew.reviews("1", FLAGGED);
    crew.reviews("1", APPROVE);
    assert!(crew.ask("1").1.question.contains("it renames `add`"));
    crew.settle("1", Approve, "").unwrap();
    crew.merges_with("1", |_| {});

    crew.reviews(FINAL, &format!("RISK: something odd\n{FLAGGED}"));
    assert_eq!(crew.ask(FINAL).1.risks, ["unclear"]);
    crew.settle(FINAL, Deny, "Take the odd thing out.").unwrap();
    crew.completes(FIX);
    crew.reviews(
        FINAL,
        &format!("RISK: none\nRisk: small, I think\n{APPROVE}"),
    );
    assert_eq!(crew.ask(FINAL).1.risks, ["unclear"]);
    crew.settle(FINAL, Approve, "").unwrap();
    crew.publishes();
    assert_eq!(crew.state(), "succeeded");
}

#[test]
fn only_an_unordered_tasks_file_is_an_overlap() {
    let tasks = [
        task("1", &["a"], &[]),
        task("2", &["b", "Cargo.lock"], &[]),
        task("3", &["c"], &["1"]),
    ];
    for (path, asks) in [("b", 1), ("c", 0), ("d", 0), ("Cargo.lock", 0)] {
        let mut crew = Crew::running(&tasks);
        crew.edits = vec![adds(path)];
        crew.earns_approval("1");
        assert_eq!(crew.asks().len(), asks, "{path}");
    }
}

#[test]
fn a_part_cannot_declare_a_test_that_its_task_did_not() {
    let mut crew = Crew::running(&[task("1", &[], &[])]);
    crew.replies("1", "A plan.\nSTATUS: EXPAND");
    let parts = pb::PlanReport {
        tasks: vec![task("1", &["tests/test_a.py"], &[])],
        ..Default::default()
    };
    crew.does("1", pb::report::Result::Plan(parts));
    crew.edits = vec![changes("tests/test_a.py", &["assert f() == 3"], &[])];
    crew.earns_approval("1.1");
    assert_eq!(crew.ask("1.1").1.risks, ["shared"]);
}

#[test]
fn an_agent_that_acts_for_a_person_starts_runs_but_has_no_way_past_a_gate() {
    let mut crew = at_gate(start_run());
    crew.by_agent = true;
    let (ask, _) = crew.ask("1");
    let migration = vec!["migration".to_owned()];
    let another = pb::StartRun {
        run: "sc-0badcafe".into(),
        plan_blob: "another plan".into(),
        ..start_run()
    };
    for command in [
        Command::SettleAsk(pb::SettleAsk {
            ask: ask.clone(),
            settlement: Approve.into(),
            ..Default::default()
        }),
        Command::CloseNode(pb::CloseNode {
            node: ask.clone(),
            outcome: pb::Outcome::Success.into(),
        }),
        Command::LinkNodes(pb::LinkNodes {
            source: ask,
            link: pb::Link::Blocks.into(),
            target: crew.id("1"),
            remove: true,
        }),
        Command::SkipNode(pb::SkipNode { node: crew.id("1") }),
        Command::AllowRisks(pb::AllowRisks {
            run: ROOT.into(),
            classes: migration.clone(),
        }),
        Command::StartRun(pb::StartRun {
            allow: migration,
            ..another.clone()
        }),
    ] {
        let refusal = crew.send(command).unwrap_err();
        assert_eq!(refusal.code(), pb::RefusalCode::OutOfScope);
    }
    assert_eq!(crew.stage("1"), "gate 0");
    crew.send(Command::StartRun(another)).unwrap();
}
