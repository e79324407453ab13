//! Disposing of a run's branch, and proving it.

use subcrew_domain::proof::{self, Commit, Finding};
use subcrew_proto::{self as pb, Disposal, Errand, command::Kind as Command, event::Kind};

use crate::kit::*;

fn succeeded() -> Crew {
    let mut crew = Crew::running(&[task("1", &[], &[])]);
    crew.edits = vec![adds("migrations/1.sql")];
    crew.earns_approval("1");
    crew.settle("1", pb::Settlement::Approve, "").unwrap();
    crew.merges_with("1", |_| {});
    crew.passes_final_review();
    crew.publishes();
    crew
}

fn errand(errand: Errand) -> Command {
    Command::RunErrand(pb::RunErrand {
        run: ROOT.into(),
        errand: errand.into(),
        onto: sha(50),
        ..Default::default()
    })
}

fn finish(disposal: Disposal) -> Command {
    Command::FinishRun(pb::FinishRun {
        run: ROOT.into(),
        disposal: disposal.into(),
        ..Default::default()
    })
}

fn outcome(crew: &Crew) -> pb::ErrandEnded {
    let ended = crew.last(RUN, |kind| match kind {
        Kind::ErrandEnded(ended) => Some(ended.clone()),
        _ => None,
    });
    ended.unwrap()
}

#[test]
fn a_merge_into_the_users_branch_is_offered_only_once_it_has_passed_the_check() {
    let mut crew = succeeded();
    for (passed, fault) in [
        (Some(false), "the check fails"),
        (None, "never checked"),
        (Some(true), ""),
    ] {
        crew.send(errand(Errand::Merge)).unwrap();
        assert!(crew.send(errand(Errand::Merge)).unwrap().unchanged);
        if passed == Some(false) {
            crew.merges_with(RUN, |merge| merge.check = Some(check(false)));
        }
        let merge = crew.merges_with(RUN, |merge| merge.check = passed.map(check));
        let ended = outcome(&crew);
        assert_eq!(merge.head, sha(50));
        assert!(ended.fault.contains(fault));
        assert_eq!(ended.commit == merge.commit, fault.is_empty());
    }
    crew.send(finish(Disposal::Merge)).unwrap();
    assert_eq!(crew.state(), "succeeded");
}

#[test]
fn only_an_ended_run_is_finished_and_only_a_successful_one_merged() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    crew.completes("1");
    assert!(
        crew.send(finish(Disposal::Keep))
            .unwrap_err()
            .message
            .contains("not ended")
    );
    crew.fails("2");
    crew.publishes();
    assert!(
        crew.send(errand(Errand::Merge))
            .unwrap_err()
            .message
            .contains("final review")
    );
    crew.send(finish(Disposal::PullRequest)).unwrap();
}

#[test]
fn discarding_expects_the_published_head_and_says_how_to_get_it_back() {
    let mut crew = succeeded();
    crew.send(errand(Errand::Discard)).unwrap();
    crew.suffers(RUN, pb::SetbackKind::Crash);
    assert!(outcome(&crew).fault.contains("last words"));

    crew.send(errand(Errand::Discard)).unwrap();
    let job = crew.publishes();
    assert_eq!((&*job.head, &job.expected), ("", &outcome(&crew).commit));
    let refusal = crew.send(finish(Disposal::Keep)).unwrap_err();
    assert!(
        refusal
            .message
            .contains(&format!("git branch {} {}", job.branch, job.expected))
    );
}

#[test]
fn the_proof_fails_without_any_one_step_and_names_a_commit_added_by_hand() {
    let crew = succeeded();
    let events: Vec<_> = crew.log.iter().flat_map(|entry| &entry.events).collect();
    let mut commits = crew.branch();
    let proof = proof::prove(events.iter().copied(), &commits);
    assert_eq!(
        (proof.findings, proof.faults),
        (vec![Finding::Proven(crew.id("1"))], Vec::new())
    );

    let mut steps = 0;
    for (i, event) in events.iter().enumerate() {
        if let Some(Kind::CheckFinished(_) | Kind::ReviewFinished(_) | Kind::GateLifted(_)) =
            event.kind
            && event.node != ROOT
        {
            let rest = events[..i].iter().chain(&events[i + 1..]);
            assert!(!proof::prove(rest.copied(), &commits).holds(), "{event:?}");
            steps += 1;
        }
    }
    assert_eq!(steps, 5);

    commits.push(Commit {
        sha: sha(60),
        tree: sha(61),
        parents: vec![commits[0].sha.clone()],
    });
    let proof = proof::prove(events, &commits);
    assert!(matches!(&proof.findings[1], Finding::Fault(fault) if fault.contains("by hand")));
}

/// A worker is recalled only from a job that ends with a setback, or is called off.
#[test]
fn an_errand_that_is_cut_short_ends_with_its_setback() {
    let mut crew = succeeded();
    crew.send(errand(Errand::Discard)).unwrap();
    let job = crew.claim(RUN);
    crew.send(Command::CancelJob(pb::CancelJob { job: job.id }))
        .unwrap();
    let ended = crew.last(RUN, |kind| match kind {
        Kind::JobEnded(ended) => Some((ended.lease, ended.setback.is_some())),
        _ => None,
    });
    assert_eq!(ended, Some((job.lease, true)));
}
