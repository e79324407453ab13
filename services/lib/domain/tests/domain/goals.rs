//! The planner's part: goals, research, questions, and the ends of phases.

use subcrew_domain::waves;
use subcrew_proto::{
    self as pb, JobKind, Role, SetbackKind, Settlement, StuckCause, command::Kind as Command,
    event::Kind,
};

use crate::kit::*;

const PLANNED: &str = "# Plan\nSTATUS: PLANNED";
const RESEARCH: &str = "# Questions\nSTATUS: RESEARCH";
const FOUND: &str = "See https://example.com/a.\nSTATUS: DONE";

fn goal(change: impl FnOnce(&mut pb::StartRun)) -> Crew {
    let mut start = pb::StartRun {
        goal: "Greet".into(),
        plan_blob: String::new(),
        ..start_run()
    };
    change(&mut start);
    let mut crew = Crew::default();
    crew.send(Command::StartRun(start)).unwrap();
    crew
}

fn research(key: &str) -> pb::plan_report::Task {
    pb::plan_report::Task {
        research: true,
        ..task(key, &[], &[])
    }
}

#[test]
fn the_planner_gets_one_research_split_and_its_synthesis() {
    let mut crew = goal(|_| {});
    assert!(
        crew.advises(RUN, RESEARCH, &[research("a"), research("b")])
            .may_research
    );
    assert!(crew.job(RUN).is_none() && crew.job("Title b").is_some());
    crew.advises("Title a", FOUND, &[]);
    assert!(crew.job(SYNTHESIS).is_none());
    crew.advises("Title b", FOUND, &[]);
    let synthesis = crew.advises(
        SYNTHESIS,
        "All told, https://example.com/b.\nSTATUS: DONE",
        &[],
    );
    assert_eq!(synthesis.turn.unwrap().upstream.len(), 2);

    let again = crew.advises(RUN, RESEARCH, &[research("c")]);
    assert!(
        !again.may_research
            && again.turn.unwrap().upstream[0]
                .report
                .starts_with("All told")
    );
    assert_eq!(crew.ask(RUN).1.cause(), StuckCause::ResearchBudget);
    crew.settle(RUN, Settlement::Approve, "").unwrap();
    assert!(
        crew.advises(RUN, PLANNED, &[task("1", &[], &[])])
            .may_research
    );
    assert_eq!(crew.stage("1"), "implement 0");
}

#[test]
fn an_invalid_plan_goes_back_once_with_its_fault() {
    let mut crew = goal(|_| {});
    let five = ["a", "b", "c", "d", "e"].map(research);
    crew.advises(RUN, PLANNED, &[task("1", &[], &["9"])]);
    assert!(
        crew.advises(RUN, RESEARCH, &five)
            .fault
            .contains("unknown task 9")
    );
    let (_, ask) = crew.ask(RUN);
    assert!(ask.cause() == StuckCause::Unusable && ask.question.contains("the limit is 4"));
}

#[test]
fn feedback_withdraws_the_proposal_and_reaches_only_the_planner() {
    let mut crew = goal(|start| {
        start.accept_plan = false;
        start.config.as_mut().unwrap().check.clear();
    });
    crew.advises(RUN, PLANNED, &[task("1", &[], &[])]);
    crew.settle(RUN, Settlement::Answer, "Smaller steps.")
        .unwrap();
    assert!(
        crew.last("1", |kind| {
            matches!(kind, Kind::NodeClosed(closed) if closed.withdrawn).then_some(())
        })
        .is_some()
    );
    let again = crew.advises(RUN, PLANNED, &[task("1", &[], &[])]);
    assert_eq!(again.turn.unwrap().rulings[0].answer, "Smaller steps.");
    crew.settle(RUN, Settlement::Approve, "").unwrap();

    assert_eq!(crew.replies("1", DONE).turn.unwrap().rulings, []);
    crew.reviews("1", APPROVE);
    crew.reviews("1", APPROVE);
    crew.merges_with("1", |_| {});
    assert_eq!(crew.reviews(FINAL, APPROVE).turn.unwrap().rulings, []);
    crew.publishes();
    assert_eq!(crew.state(), "succeeded");
}

#[test]
fn writing_a_plan_runs_none_of_it() {
    let mut crew = goal(|start| start.plan_only = true);
    crew.advises(RUN, PLANNED, &[task("1", &[], &[])]);
    assert_eq!(crew.state(), "succeeded");
    assert_eq!(
        crew.events()
            .filter(|(_, kind)| matches!(kind, Kind::NodeCreated(_)))
            .count(),
        1
    );
}

#[test]
fn research_alone_needs_evidence_and_ends_in_a_report_with_no_branch() {
    let mut crew = Crew::running(&[research("1"), research("2")]);
    crew.advises("1", "Trust me.\nSTATUS: DONE", &[]);
    assert!(crew.advises("1", FOUND, &[]).fault.contains("cites no"));
    crew.advises("2", FOUND, &[]);
    crew.advises(
        SYNTHESIS,
        "In sum, https://example.com/b.\nSTATUS: DONE",
        &[],
    );
    assert_eq!(crew.state(), "succeeded");
    let report = crew.last(RUN, |kind| match kind {
        Kind::ReportDelivered(delivered) => Some(&*delivered.report),
        _ => None,
    });
    assert_eq!(report, Some("In sum, https://example.com/b."));
}

#[test]
fn the_planner_answers_three_questions_from_the_plan_and_then_a_person_is_asked() {
    let mut crew = Crew::running(&[task("1", &[], &[])]);
    for answered in 0..3 {
        let rulings = crew
            .replies("1", "Which port?\nSTATUS: NEEDS_CONTEXT")
            .turn
            .unwrap()
            .rulings;
        assert!(
            rulings.len() == answered && rulings.iter().all(|r| r.by_planner && r.answer == "80")
        );
        let job = crew.advises("1", "80\nSTATUS: ANSWERED", &[]);
        assert_eq!(
            (job.kind(), &*job.question, &*job.source_blob),
            (JobKind::Answer, "Which port?", "plan")
        );
    }
    crew.replies("1", "Really?\nSTATUS: NEEDS_CONTEXT");
    assert_eq!(
        (crew.ask("1").1.question, crew.stage("1")),
        ("Really?".into(), "implement 0".into())
    );
}

#[test]
fn a_question_reaches_a_person_when_the_planner_is_of_no_use() {
    let useless: [fn(&mut Crew); 3] = [
        |crew| drop(crew.suffers("1", SetbackKind::NeedsPerson)),
        |crew| {
            for _ in 0..3 {
                crew.suffers("1", SetbackKind::Crash);
                crew.tick(2000, &[]);
            }
        },
        |crew| drop([crew.advises("1", "hm", &[]), crew.advises("1", "hm", &[])]),
    ];
    for planner in useless {
        let mut crew = Crew::running(&[task("1", &[], &[])]);
        crew.replies("1", "Which port?\nSTATUS: NEEDS_CONTEXT");
        planner(&mut crew);
        assert_eq!(crew.ask("1").1.question, "Which port?");
    }
}

#[test]
fn the_next_phase_gets_a_summary_and_nothing_else_of_the_last() {
    let in_phase = |phase: &str, task| pb::plan_report::Task {
        phase: phase.into(),
        ..task
    };
    let tasks = [
        in_phase("One", task("1", &["a"], &[])),
        in_phase("Two", task("2", &["b"], &["1"])),
        in_phase("Two", task("3", &["c"], &[])),
    ];
    assert_eq!(waves(&tasks), [vec![0], vec![2, 1]]);
    let mut crew = Crew::running(&tasks);
    assert!(crew.job("3").is_none());
    let head = crew.completes("1");
    let ops = crew
        .advises("Summary of One", "So far so good.", &[])
        .turn
        .unwrap();
    assert_eq!(
        (ops.role(), ops.tier(), &*ops.upstream[0].report),
        (Role::Ops, pb::Tier::Small, "Did it.")
    );
    assert!(
        crew.events()
            .any(|(_, kind)| matches!(kind, Kind::PhaseEnded(ended) if ended.head == head))
    );
    let next = crew.replies("2", DONE).turn.unwrap();
    assert_eq!((&*next.summary, next.upstream), ("So far so good.", vec![]));

    let against_the_order = [
        in_phase("One", task("1", &["a"], &["2"])),
        in_phase("Two", task("2", &["b"], &[])),
    ];
    assert!(Crew::running(&against_the_order).job("2").is_some());
}

#[test]
fn research_that_runs_in_a_row_is_synthesised_too() {
    let second = pb::plan_report::Task {
        blocked_by: vec!["1".into()],
        ..research("2")
    };
    let mut crew = Crew::running(&[research("1"), second]);
    crew.advises("1", FOUND, &[]);
    crew.advises("2", FOUND, &[]);
    assert_eq!(crew.state(), "running");
    let synthesis = crew.advises(SYNTHESIS, FOUND, &[]);
    assert_eq!(synthesis.turn.unwrap().upstream.len(), 2);
}

#[test]
fn a_goals_plan_cannot_call_its_own_tasks_finished() {
    let mut crew = goal(|_| {});
    let finished = pb::plan_report::Task {
        finished: true,
        ..task("1", &[], &[])
    };
    crew.advises(RUN, PLANNED, &[finished]);
    assert_eq!(crew.state(), "running");
    let again = crew.advises(RUN, PLANNED, &[task("1", &[], &[])]);
    assert!(again.fault.contains("task 1 is marked as finished"));
}

#[test]
fn the_approval_of_a_planners_plan_shows_its_phases_and_files() {
    let mut crew = goal(|start| {
        start.accept_plan = false;
        start.config.as_mut().unwrap().check.clear();
    });
    let tasks = [("One", "1", &["a", "b/"][..]), ("Two", "2", &[])];
    let tasks = tasks.map(|(phase, key, files)| pb::plan_report::Task {
        phase: phase.into(),
        ..task(key, files, &[])
    });
    crew.advises(RUN, PLANNED, &tasks);
    let question = crew.ask(RUN).1.question;
    let listed = "One\n  1  Title 1\n       files: a, b/\nTwo\n  2  Title 2\n       files: any, so it runs alone\n";
    assert!(question.contains(listed), "{question}");
}
