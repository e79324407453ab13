//! Leases, repeats and setbacks.

use subcrew_domain::{ApplyError, apply};
use subcrew_proto::{
    self as pb, RefusalCode, SetbackKind, Settlement, StuckCause, command::Kind as Command,
    report::Result as Done,
};

use crate::kit::*;

#[test]
fn a_later_delivery_supersedes_and_inherits_the_saved_work() {
    let mut crew = one_task();
    let first = crew.claim_as("1", "a", 7, 2).unwrap();
    assert_eq!(
        crew.claim_as("1", "b", 8, 1).unwrap_err().code(),
        RefusalCode::JobOver
    );
    assert_eq!(
        crew.claim_as("1", "b", 7, 1).unwrap_err().code(),
        RefusalCode::Superseded
    );
    let second = crew.claim_as("1", "b", 7, 3).unwrap();
    let superseded = crew.last("1", |kind| match kind {
        pb::event::Kind::JobClaimed(claimed) => Some(claimed.supersedes),
        _ => None,
    });
    assert_eq!(superseded, Some(first.lease));
    let stale = crew.report(&first, Done::Check(check(true))).unwrap_err();
    assert_eq!(stale.code(), RefusalCode::Superseded);
    let Some(pb::job::Kind::Implement(job)) = second.kind else {
        panic!()
    };
    assert_eq!((job.interrupted, job.resumed), (vec![first.lease], false));
}

#[test]
fn a_repeated_claim_gets_its_first_answer_while_its_lease_holds() {
    let mut crew = one_task();
    let job = crew.job("1").unwrap().job;
    let claim = crew.command(Command::ClaimJob(pb::ClaimJob {
        job,
        host: "a".into(),
        message: 1,
        delivery: 1,
    }));
    let first = crew.deliver(&claim);
    assert_eq!(crew.deliver(&claim), first);
    crew.claim_as("1", "b", 1, 2).unwrap();
    assert_eq!(
        crew.deliver(&claim).unwrap_err().code(),
        RefusalCode::Superseded
    );
}

#[test]
fn crashes_back_off_use_no_round_and_then_ask() {
    let mut crew = one_task();
    for wait in [1000, 2000] {
        crew.suffers("1", SetbackKind::Crash);
        assert_eq!(crew.board.next_due(crew.now_ms), Some(crew.now_ms + wait));
        crew.tick(wait - 1, &[]);
        assert!(crew.job("1").is_none());
        crew.tick(1, &[]);
    }
    crew.suffers("1", SetbackKind::Crash);
    let (_, ask) = crew.ask("1");
    assert!(ask.cause() == StuckCause::Setbacks && ask.question.contains("last words"));
    crew.settle("1", Settlement::Approve, "").unwrap();
    assert_eq!(crew.replies("1", DONE).interrupted.len(), 3);
    assert_eq!(crew.stage("1"), "check 0");
}

#[test]
fn a_rate_limit_waits_for_its_reset_and_uses_no_crash_retry() {
    let mut crew = one_task();
    for _ in 0..5 {
        let resets_at_ms = crew.now_ms + 90_000;
        crew.does(
            "1",
            Done::Setback(pb::Setback {
                resets_at_ms,
                ..pb::Setback::new(SetbackKind::RateLimit, "")
            }),
        );
        assert_eq!(crew.board.next_due(crew.now_ms), Some(resets_at_ms));
        crew.tick(90_000, &[]);
    }
    crew.suffers("1", SetbackKind::Crash);
    assert_eq!(crew.state(), "running");
}

#[test]
fn a_failed_login_asks_at_once() {
    let mut crew = one_task();
    crew.suffers("1", SetbackKind::NeedsPerson);
    assert_eq!(crew.state(), "waiting");
}

#[test]
fn a_fix_waits_for_its_host_until_that_is_dead_past_the_deadline() {
    let mut crew = Crew::at_spec_review();
    crew.reviews("1", REJECT);
    assert_eq!(crew.board.next_due(crew.now_ms), Some(crew.now_ms + 10_000));
    crew.tick(9_999, &["a"]);
    crew.tick(1, &[]);
    assert_eq!(crew.job("1").unwrap().host, "a");
    assert_eq!(crew.board.awaited_hosts(crew.now_ms), ["a"]);
    crew.tick(0, &["a"]);
    assert_eq!(crew.job("1").unwrap().host, "");
    let Some(pb::job::Kind::Implement(job)) = crew.claim_as("1", "b", 1, 1).unwrap().kind else {
        panic!()
    };
    assert!(!job.resumed && job.fix.unwrap().review == REJECT);
}

#[test]
fn a_fix_stays_on_a_host_that_takes_no_jobs_only_while_a_live_worker_holds_it() {
    let mut crew = Crew::at_spec_review();
    crew.reviews("1", REJECT);
    let [stale, fix] = [1, 2].map(|delivery| crew.claim_as("1", "a", 7, delivery).unwrap());
    crew.tick(10_000, &[]);
    for (lease, stays) in [(fix.lease, true), (stale.lease, false)] {
        let tick = pb::Tick {
            dead_hosts: vec!["a".into()],
            held_leases: vec![lease],
        };
        crew.send(Command::Tick(tick)).unwrap();
        assert_eq!(crew.job("1").unwrap().job == fix.id, stays);
    }
}

#[test]
fn a_restarted_host_has_its_jobs_requested_anew_at_once() {
    let mut crew = Crew::running(&[task("1", &["a"], &[]), task("2", &["b"], &[])]);
    let (ours, theirs) = (crew.claim("1"), crew.claim_as("2", "b", 1, 1).unwrap());
    crew.send(Command::ReleaseHost(pb::ReleaseHost {
        host: "a".into(),
        last_alive_ms: 0,
    }))
    .unwrap();
    assert!(crew.job("1").unwrap().job > ours.id);
    assert_eq!(crew.job("2").unwrap().job, theirs.id);
}

#[test]
fn a_wrong_transition_names_the_state_and_the_event() {
    let mut crew = Crew::at_spec_review();
    let merge = pb::Event {
        run: ROOT.into(),
        node: crew.id("1"),
        kind: Some(pb::event::Kind::MergeAccepted(Default::default())),
    };
    let error = apply(&mut crew.board, &merge).unwrap_err().to_string();
    assert!(error.starts_with("the event MergeAccepted"), "{error}");
    assert!(
        error.contains(&format!("while {} is at SpecReview", merge.node)),
        "{error}"
    );
}

#[test]
fn a_run_keeps_to_the_stages_that_it_recorded() {
    use pb::Stage::{Check, Gate, Implement, Merge, QualityReview, SpecReview};
    let log = Crew::at_spec_review().log;
    let replay = |stages: &[i32]| {
        let mut board = Default::default();
        let mut events = log.iter().flat_map(|entry| entry.events.clone());
        events.try_for_each(|mut event| {
            if let Some(pb::event::Kind::RunStarted(started)) = &mut event.kind {
                let recorded = Vec::from_iter(started.stages());
                assert_eq!(
                    recorded,
                    [Implement, Check, SpecReview, QualityReview, Gate, Merge]
                );
                started.stages = stages.into();
            }
            apply(&mut board, &event)
        })
    };
    replay(&[]).unwrap();
    let no_review = replay(&[Implement.into(), Check.into()]);
    assert!(matches!(no_review, Err(ApplyError::WrongTransition { .. })));
    assert!(matches!(
        replay(&[Implement.into(), 99]),
        Err(ApplyError::Unknown)
    ));
}

#[test]
fn an_unknown_event_stops_the_board() {
    let unknown = pb::Event {
        run: ROOT.into(),
        node: ROOT.into(),
        kind: None,
    };
    assert!(matches!(
        apply(&mut one_task().board, &unknown),
        Err(ApplyError::Unknown)
    ));
}

#[test]
fn a_jobs_end_has_its_time_in_the_queue_apart_from_its_run() {
    let mut crew = one_task();
    crew.now_ms = 1000;
    crew.replies("1", DONE);
    crew.now_ms += 300;
    let job = crew.claim("1");
    crew.now_ms += 4000;
    crew.report(&job, Done::Check(check(true))).unwrap();
    let times = crew.last("1", |kind| match kind {
        pb::event::Kind::JobEnded(ended) => Some((ended.queued_ms, ended.ran_ms)),
        _ => None,
    });
    assert_eq!(times, Some((300, 4000)));
}
