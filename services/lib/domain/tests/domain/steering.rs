//! Rulings and amendments at the moments that the end-to-end tests cannot pick.

use subcrew_proto::{self as pb, AskKind, JobKind, Settlement, command::Kind as Command};

use crate::kit::*;

type Answer = Result<pb::Accepted, pb::Refusal>;

impl Crew {
    fn amends(&mut self, tasks: &[pb::plan_report::Task]) -> Answer {
        self.send(Command::AmendRun(amendment(tasks)))
    }
}

fn amendment(tasks: &[pb::plan_report::Task]) -> pb::AmendRun {
    pb::AmendRun {
        run: ROOT.into(),
        plan: Some(pb::PlanReport {
            tasks: tasks.to_vec(),
            ..Default::default()
        }),
        plan_blob: "edited".into(),
        ..Default::default()
    }
}

#[test]
fn a_ruling_voids_both_approvals_and_uses_no_round() {
    let mut crew = one_task();
    crew.earns_approval("1");
    crew.tells("1").unwrap();
    assert_eq!(crew.stage("1"), "implement 0");
    crew.implements("1");
    assert_eq!(crew.stage("1"), "spec-review 0");
}

#[test]
fn a_risk_that_an_amendment_gives_a_ready_task_meets_a_gate() {
    let mut tasks = [task("1", &["a"], &[]), task("2", &["a"], &[])];
    let mut crew = Crew::running(&tasks);
    tasks[1].risks = vec!["migration".into()];
    crew.amends(&tasks).unwrap();
    crew.completes("1");
    assert_eq!(
        (crew.ask("2").1.kind(), crew.job("2")),
        (AskKind::Gate, None)
    );
    crew.settle("2", Settlement::Approve, "").unwrap();
    assert_eq!(crew.job("2").unwrap().kind(), JobKind::Implement);
}

#[test]
fn renumbered_tasks_are_the_same_tasks() {
    let (mut first, mut second) = (task("1", &["a"], &[]), task("2", &["b"], &["1"]));
    let mut crew = Crew::running(&[first.clone(), second.clone()]);
    crew.completes("1");
    let (merged, job) = (crew.id("1"), crew.job("2").unwrap().job);
    (first.key, second.key, second.blocked_by) = ("2".into(), "3".into(), vec!["2".into()]);
    let new = pb::plan_report::Task {
        key: "1".into(),
        ..task("new", &["c"], &[])
    };
    crew.amends(&[new, first, second]).unwrap();
    assert_ne!(crew.id("1"), merged);
    assert_eq!(crew.job("2").unwrap().job, job);
}

#[test]
fn an_amendment_is_refused_if_it_is_no_longer_what_its_sender_saw() {
    let mut tasks = [task("1", &[], &[]), task("2", &[], &["1"])];
    let mut crew = Crew::running(&tasks);
    tasks[0].text = "Other words".into();
    let mut amend = amendment(&tasks);
    amend.dry = true;
    let entries = crew.log.len();
    amend.seen = crew
        .send(Command::AmendRun(amend.clone()))
        .unwrap()
        .amendment;
    assert_eq!(crew.log.len(), entries);
    crew.completes("1");
    amend.dry = false;
    let refusal = crew.send(Command::AmendRun(amend)).unwrap_err();
    assert!(refusal.message.contains("has changed since"), "{refusal:?}");
}

#[test]
fn an_agent_neither_amends_nor_takes() {
    let mut crew = one_task();
    crew.by_agent = true;
    assert!(crew.amends(&[task("2", &[], &[])]).is_err());
    assert!(crew.takes("1").is_err());
    crew.tells("1").unwrap();
}

#[test]
fn a_task_that_is_taken_stays_so_when_it_gains_a_merged_dependency() {
    let mut tasks = [task("1", &["a"], &[]), task("2", &["b"], &[])];
    let mut crew = Crew::running(&tasks);
    crew.takes("2").unwrap();
    crew.completes("1");
    tasks[1].blocked_by = vec!["1".into()];
    crew.amends(&tasks).unwrap();
    assert_eq!(
        (crew.ask("2").1.cause(), crew.job("2")),
        (pb::StuckCause::Taken, None)
    );
}

fn written(key: &str, title: &str, text: &str) -> pb::plan_report::Task {
    pb::plan_report::Task {
        title: title.into(),
        text: text.into(),
        ..task(key, &[], &[])
    }
}

/// What an amendment does to a run whose one task is merged.
fn changes(old: pb::plan_report::Task, new: pb::plan_report::Task) -> Vec<pb::TaskChangeKind> {
    let key = old.key.clone();
    let mut crew = Crew::running(&[old]);
    crew.completes(&key);
    let mut amend = amendment(&[new]);
    amend.dry = true;
    let shown = crew.send(Command::AmendRun(amend)).unwrap().amendment;
    shown.unwrap().tasks.iter().map(|it| it.kind()).collect()
}

#[test]
fn a_tasks_number_stamp_and_order_are_not_its_words() {
    for (old, new, is_same) in [
        (
            "### Task 1: Alpha\nDo it.",
            "### Task 2: Alpha\nDo it.",
            true,
        ),
        ("## Task 1 - Alpha", "## Task 2.1 - Alpha ✅ DONE", true),
        ("- [ ] T001 [P] Alpha", "- [x] T002 [P] Alpha", true),
        (
            "- [ ] 1.2 Alpha\n  _Depends: 1.1_",
            "- [x] 3. Alpha\n  _Depends: 2_",
            true,
        ),
        (
            "Alpha\n**Status:** pending",
            "Alpha\n**Status:** done",
            true,
        ),
        (
            "Alpha\n**Depends on:** Task 1",
            "Alpha\n**Depends on:** Tasks 2-3",
            true,
        ),
        ("Alpha\nDo it.", "Alpha\nDo\u{a0}it.  ", true),
        (
            "Alpha\nStatus: 404 is returned",
            "Alpha\nStatus: 410 is returned",
            false,
        ),
        (
            "Alpha\nDependencies: serde",
            "Alpha\nDependencies: prost",
            false,
        ),
        ("- [ ] Alpha, twice", "- [ ] Alpha, three times", false),
        ("3 retries.", "5 retries.", false),
    ] {
        let found = changes(written("1", "Alpha", old), written("2", "Alpha", new));
        assert_eq!(found.is_empty(), is_same, "{old:?} and {new:?}: {found:?}");
    }
}

#[test]
fn a_task_that_only_has_a_merged_tasks_number_is_done() {
    let (old, new) = (
        written("1", "Alpha", "Do it."),
        written("1", "Beta", "Do it."),
    );
    assert_eq!(changes(old, new), [pb::TaskChangeKind::Added]);
}

#[test]
fn a_revision_wins_over_the_rulings_before_it() {
    let mut crew = one_task();
    crew.tells(RUN).unwrap();
    crew.completes("1");
    let revise = pb::ReviseRun {
        run: ROOT.into(),
        text: "Use spaces.".into(),
        ..Default::default()
    };
    crew.send(Command::ReviseRun(revise)).unwrap();
    let rulings = crew.replies("r1", DONE).turn.unwrap().rulings;
    assert_eq!(rulings[0].answer, "Use tabs.");
    assert!(rulings[1].answer.starts_with("Task r1 was asked for after"));
}
