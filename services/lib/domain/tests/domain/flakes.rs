//! A check that fails, and then passes on the same tree.

use subcrew_proto::{
    self as pb, Errand, JobKind, Settlement, StuckCause, command::Kind as Command, event::Kind,
    report::Result as Done,
};

use crate::kit::*;

/// How many failures each flake had.
fn flakes(crew: &Crew) -> Vec<usize> {
    let flakes = crew.events().filter_map(|(_, kind)| match kind {
        Kind::CheckFlaked(flake) => Some(flake.failures.len()),
        _ => None,
    });
    flakes.collect()
}

/// Task 1 has failed its check twice, and its implementer has found nothing to fix.
fn disputed(reply: &str) -> Crew {
    let mut crew = one_task();
    let work = crew.work();
    crew.replies_with("1", DONE, &work);
    crew.fails_check("1", &red("FAILED test_clock"));
    crew.replies_with("1", reply, &work);
    crew
}

#[test]
fn one_failure_costs_no_turn_and_is_named() {
    let mut crew = one_task();
    crew.replies("1", DONE);
    crew.does("1", Done::Check(red("FAILED test_clock")));
    crew.does("1", Done::Check(check(true)));
    assert_eq!(crew.stage("1"), "spec-review 0");
    assert_eq!(flakes(&crew), [1]);
}

#[test]
fn a_tree_that_failed_twice_must_pass_twice() {
    for reply in [DONE, "STATUS: NO_CHANGE", "STATUS: BLOCKED"] {
        let mut crew = disputed(reply);
        crew.does("1", Done::Check(check(true)));
        assert_eq!(crew.stage("1"), "check 1");
        crew.does("1", Done::Check(check(true)));
        assert_eq!(crew.stage("1"), "spec-review 1");
        assert_eq!(flakes(&crew), [2]);
    }
}

#[test]
fn a_failure_still_counts_when_the_same_tree_comes_back_after_a_tell() {
    let mut crew = one_task();
    let work = crew.work();
    crew.replies_with("1", DONE, &work);
    crew.does("1", Done::Check(red("FAILED test_clock")));
    crew.tells("1").unwrap();
    crew.replies_with("1", DONE, &work);
    crew.does("1", Done::Check(check(true)));
    assert_eq!(flakes(&crew), [1]);
}

#[test]
fn a_third_failure_asks_with_the_output_even_after_a_pass() {
    let mut crew = disputed("I see no fault.\nSTATUS: DONE");
    crew.does("1", Done::Check(check(true)));
    crew.does("1", Done::Check(red("FAILED test_clock")));
    let (_, ask) = crew.ask("1");
    assert_eq!(ask.cause(), StuckCause::NoChange);
    assert!(ask.question.contains("FAILED test_clock") && ask.question.contains("I see no fault."));
    assert_eq!(flakes(&crew), [0; 0]);

    crew.settle("1", Settlement::Approve, "").unwrap();
    crew.fails_check("1", &red("FAILED test_clock"));
    assert_eq!(crew.stage("1"), "implement 2");
}

#[test]
fn a_fix_is_no_flake() {
    let mut crew = one_task();
    crew.replies("1", DONE);
    crew.fails_check("1", &red("FAILED test_a"));
    crew.implements("1");
    assert_eq!(crew.stage("1"), "spec-review 1");
    assert_eq!(flakes(&crew), [0; 0]);
}

#[test]
fn a_failed_setup_is_tried_again_after_a_wait() {
    let mut crew = one_task();
    crew.replies("1", DONE);
    let failed = pb::CheckResult {
        in_setup: true,
        ..red("npm error ECONNRESET")
    };
    crew.does("1", Done::Check(failed));
    assert!(crew.job("1").is_none());
    crew.tick(1000, &[]);
    assert_eq!(crew.job("1").unwrap().kind(), JobKind::Check);
}

#[test]
fn a_flake_on_the_base_does_not_make_it_red() {
    let start = pb::StartRun {
        accept_plan: false,
        ..start_run()
    };
    let mut crew = Crew::started(start, &[task("1", &[], &[])]);
    crew.does(RUN, Done::Check(red("FAILED test_clock")));
    crew.does(RUN, Done::Check(check(true)));
    assert!(crew.ask(RUN).1.question.contains("passes on the base"));
    assert_eq!(flakes(&crew), [1]);
}

#[test]
fn a_flake_on_a_merge_is_named() {
    let mut crew = one_task();
    crew.earns_approval("1");
    let first = crew.merges_with("1", |merge| merge.check = Some(check(false)));
    crew.merges_with("1", |merge| merge.tree = first.tree);
    assert_eq!(flakes(&crew), [1]);
}

#[test]
fn a_merge_into_the_users_branch_is_checked_twice_at_most() {
    for passes in [true, false] {
        let mut crew = one_task();
        crew.completes("1");
        crew.passes_final_review();
        crew.publishes();
        let errand = pb::RunErrand {
            run: ROOT.into(),
            errand: Errand::Merge.into(),
            onto: sha(9),
            ..Default::default()
        };
        crew.send(Command::RunErrand(errand)).unwrap();
        let first = crew.job(RUN).unwrap().job;
        crew.merges_with(RUN, |merge| merge.check = Some(check(false)));
        crew.merges_with(RUN, |merge| merge.check = Some(check(passes)));
        let ended = crew.last(RUN, |kind| match kind {
            Kind::ErrandEnded(ended) => Some((ended.job, ended.fault.is_empty())),
            _ => None,
        });
        assert_eq!(ended, Some((first, passes)));
        assert_eq!(flakes(&crew).len(), usize::from(passes));
    }
}
