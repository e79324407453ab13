//! What lets a run finish by itself: outages, fallbacks, the last fix, and the planner's rulings.

use subcrew_proto::{
    self as pb, AskKind, JobKind, SetbackKind, StuckCause, Tier, report::Result as Done,
};

use crate::kit::*;

const HOUR_MS: i64 = 3_600_000;

#[test]
fn an_outage_is_waited_out_for_a_night_and_only_then_asked_about() {
    let mut crew = one_task();
    while crew.asks().is_empty() {
        crew.suffers("1", SetbackKind::Outage);
        let due = crew.board.next_due(crew.now_ms).unwrap_or(crew.now_ms);
        crew.tick(due - crew.now_ms, &[]);
    }
    assert!(
        (12 * HOUR_MS..14 * HOUR_MS).contains(&crew.now_ms),
        "{}",
        crew.now_ms
    );
    assert_eq!(crew.ask("1").1.cause(), StuckCause::Setbacks);
    assert_eq!(crew.stage("1"), "implement 0");
}

#[test]
fn with_a_fallback_a_job_does_not_wait_for_the_reset() {
    let mut crew = one_task();
    let limit = pb::Setback {
        resets_at_ms: HOUR_MS,
        has_fallback: true,
        ..pb::Setback::new(SetbackKind::RateLimit, "")
    };
    let limited = crew.does("1", Done::Setback(limit));
    assert!(crew.job("1").unwrap().job > limited.id);
}

#[test]
fn the_last_fix_goes_to_a_fresh_agent_of_the_strong_tier() {
    let mut crew = one_task();
    let turns = [(); 4].map(|()| {
        let job = crew.replies("1", DONE);
        crew.does("1", Done::Check(check(true)));
        crew.reviews("1", REJECT);
        job
    });
    let how = turns
        .each_ref()
        .map(|job| (job.turn.as_ref().unwrap().tier(), job.resumed));
    let (usual, strong) = (Tier::Standard, Tier::Strong);
    assert_eq!(
        how,
        [
            (usual, false),
            (usual, true),
            (usual, true),
            (strong, false)
        ]
    );
    assert!(turns[3].hand_off.contains("HIGH a.py:1 wrong"));
    assert_eq!(crew.ask("1").1.cause(), StuckCause::RoundLimit);
}

const QUESTION: &str = "Is it parse() or read()?\nSTATUS: NEEDS_CONTEXT";
const RULING: &str = "The requirements say parse().\nSTATUS: ANSWERED";
const RISK: &str = "RISK: destructive it drops the table of orders";

#[test]
fn the_planners_ruling_binds_the_task_and_lifts_no_gate() {
    let mut crew = one_task();
    crew.replies("1", QUESTION);
    crew.advises("1", RULING, &[]);
    crew.edits = vec![adds("migrations/1.sql")];
    let rulings = crew.replies("1", DONE).turn.unwrap().rulings;
    assert!(rulings[0].by_planner && rulings[0].answer.contains("parse()"));
    crew.does("1", Done::Check(check(true)));
    crew.reviews("1", APPROVE);
    crew.reviews("1", APPROVE);
    assert_eq!(crew.ask("1").1.kind(), AskKind::Gate);
}

#[test]
fn a_question_or_a_ruling_with_a_risk_goes_to_a_person_unless_they_have_allowed_it() {
    for (question, ruling) in [(RISK, ""), ("", RISK)] {
        for allow in [vec![], vec!["destructive".to_owned()]] {
            let is_allowed = !allow.is_empty();
            let start = pb::StartRun {
                allow,
                ..start_run()
            };
            let mut crew = Crew::started(start, &[task("1", &[], &[])]);
            crew.replies("1", &format!("{question}\n{QUESTION}"));
            if is_allowed || question.is_empty() {
                crew.advises("1", &format!("{ruling}\n{RULING}"), &[]);
            }
            match is_allowed {
                true => assert_eq!(crew.job("1").unwrap().kind(), JobKind::Implement),
                false => assert_eq!(crew.ask("1").1.kind(), AskKind::Question),
            }
        }
    }
}
