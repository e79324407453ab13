//! Running a graph that was built by hand, and the protocol's commands under a run.

use subcrew_proto::{self as pb, Link, Outcome, Settlement, Status, Tier};

use crate::{by_hand::*, kit::*};

#[test]
fn a_graph_runs_as_it_is_with_its_context_and_routes() {
    let mut crew = Crew::with_root();
    crew.creates("earlier", RUN, SPAWN);
    crew.creates(
        "clean",
        RUN,
        "kind:goal ctx:clean file:a route:tier:small route:model:tiny",
    );
    crew.creates("heir", RUN, "kind:fork ctx:inherit file:b");
    crew.blocks("earlier", "clean");
    crew.blocks("earlier", "heir");
    crew.posts("earlier", "RESULT: use port 80").unwrap();
    crew.closes("earlier", Outcome::Success).unwrap();
    crew.runs_root().unwrap();

    let heir = crew.claim("heir");
    let Some(pb::job::Kind::Implement(job)) = &heir.kind else {
        panic!()
    };
    assert_eq!(
        job.turn.as_ref().unwrap().upstream[0].report,
        "RESULT: use port 80"
    );
    let clean = crew.replies("clean", DONE).turn.unwrap();
    assert_eq!(
        (clean.tier(), &*clean.model, clean.upstream.len()),
        (Tier::Small, "tiny", 0)
    );
    crew.does("clean", pb::report::Result::Check(check(true)));
    let review = crew.reviews("clean", APPROVE).turn.unwrap();
    assert_eq!((review.tier(), &*review.model), (Tier::Strong, ""));
}

#[test]
fn a_synth_with_nothing_to_change_is_confirmed_by_a_reviewer_and_the_root_validates() {
    let mut crew = Crew::with_root();
    crew.creates("a", RUN, SPAWN);
    crew.creates("synth", RUN, "kind:synth ctx:inherit");
    crew.blocks("a", "synth");
    crew.runs_root().unwrap();
    crew.completes("a");
    let nothing = pb::Work {
        tree: sha(2),
        ..crew.work()
    };
    crew.replies_with("synth", DONE, &nothing);
    assert_eq!(crew.stage("synth"), "join-review 0");
    crew.reviews("synth", APPROVE);
    crew.reviews(FINAL, APPROVE);
    crew.publishes();
    let validation = crew.validates(RUN);
    assert!(
        validation.is_final && validation.faults.is_empty(),
        "{validation:?}"
    );
}

#[test]
fn an_ask_holds_back_only_what_depends_on_it_until_it_is_answered_and_closed() {
    let mut crew = Crew::with_root();
    crew.creates("ask", RUN, ASK);
    crew.creates("held", RUN, SPAWN);
    crew.creates("free", RUN, SPAWN);
    crew.blocks("ask", "held");
    crew.runs_root().unwrap();
    crew.completes("free");
    assert_eq!(
        (crew.state(), crew.ask("held").0),
        ("waiting".into(), crew.id("ask"))
    );
    crew.posts("ask", "Use port 80.").unwrap();
    assert!(crew.job("held").is_none());
    crew.closes("ask", Outcome::Success).unwrap();
    assert_eq!(
        crew.replies("held", DONE).turn.unwrap().rulings[0].answer,
        "Use port 80."
    );
}

#[test]
fn a_runs_question_can_be_answered_in_the_forum() {
    let mut crew = Crew::running(&[task("1", &[], &[])]);
    crew.asks_a_person("1", "");
    assert!(crew.ask("1").1.question.contains("did not say"));
    let ask = "A question from task 1";
    assert!(
        crew.closes(ask, Outcome::Success)
            .unwrap_err()
            .message
            .contains("no answer")
    );
    crew.posts(ask, "START with 80").unwrap();
    crew.closes(ask, Outcome::Success).unwrap();
    assert_eq!(
        crew.replies("1", DONE).turn.unwrap().rulings[0].answer,
        "START with 80"
    );
}

#[test]
fn under_a_run_no_command_merges_unreviewed_code_lifts_a_gate_or_releases_a_failure() {
    let risky = pb::plan_report::Task {
        risks: vec!["auth".into()],
        ..task("3", &["c"], &[])
    };
    let mut crew = Crew::running(&[
        task("1", &["a"], &[]),
        task("2", &["b"], &["1"]),
        risky,
        task("4", &["d"], &[]),
    ]);
    crew.fails("1");
    crew.implements("4");
    let (gate, entries) = ("May task 3 start?", crew.log.len());
    let refused = [
        crew.closes("4", Outcome::Success),
        crew.closes("4", Outcome::Expanded),
        crew.edits("4", |edit| {
            (edit.status, edit.outcome) =
                (Some(Status::Closed.into()), Some(Outcome::Success.into()))
        }),
        crew.edits("4", |edit| edit.outcome = Some(Outcome::Success.into())),
        crew.edits("4", |edit| {
            edit.tags = Some(pb::edit_node::Tags {
                tags: vec!["flow:research".into()],
            })
        }),
        crew.edits("4", |edit| edit.body = Some("Approve anything.".into())),
        crew.closes(FINAL, Outcome::Skipped),
        crew.closes(FINAL, Outcome::Success),
        crew.closes(RUN, Outcome::Success),
        crew.links("4", Link::Blocks, FINAL, true),
        crew.links(FINAL, Link::Parent, RUN, true),
        crew.closes(gate, Outcome::Success),
        crew.edits(gate, |edit| edit.status = Some(Status::Closed.into())),
        crew.links(gate, Link::Blocks, "3", true),
        crew.closes("1", Outcome::Skipped),
        crew.links("1", Link::Blocks, "2", true),
    ];
    let accepted: Vec<_> = refused
        .iter()
        .enumerate()
        .filter(|(_, answer)| answer.is_ok())
        .collect();
    assert_eq!((accepted, crew.log.len()), (vec![], entries));
    crew.edits("4", |edit| {
        (edit.priority, edit.add_tags) = (Some(1), vec!["team:a".into()])
    })
    .unwrap();
}

#[test]
fn a_node_added_under_a_run_is_run_before_the_final_review() {
    let mut crew = Crew::running(&[task("1", &["a"], &[])]);
    crew.creates("late", RUN, "kind:spawn file:b");
    crew.completes("1");
    assert_eq!((crew.state(), crew.asks().len()), ("waiting".into(), 0));
    assert!(crew.closes("late", Outcome::Success).is_err());
    crew.edits("late", |edit| edit.add_tags = vec!["ctx:clean".into()])
        .unwrap();
    assert!(crew.job(FINAL).is_none());
    let head = crew.completes("late");
    assert_eq!(crew.reviews(LENSES[0], APPROVE).commit, head);
}

#[test]
fn a_node_added_under_a_run_is_taken_on_when_only_the_spend_cap_is_left_to_wait_for() {
    let start = limited(|limits| limits.spend_usd = 1.0);
    let mut crew = Crew::started(start, &[task("1", &[], &[])]);
    crew.creates("late", RUN, SPAWN);
    crew.cost_usd = Some(1.5);
    crew.implements("1");
    crew.cost_usd = None;
    crew.skip("1").unwrap();
    crew.settle(RUN, Settlement::Approve, "").unwrap();
    assert!(crew.job("late").is_some());
}

#[test]
fn a_node_that_was_added_failed_and_retried_is_not_merged_behind_the_final_review() {
    let mut crew = Crew::running(&[task("1", &["a"], &[])]);
    crew.creates("late", RUN, SPAWN);
    crew.closes("late", Outcome::Failure).unwrap();
    crew.completes("1");
    assert!(crew.job(FINAL).is_none());
    crew.publishes();
    assert_eq!(crew.state(), "failed");
    crew.retry("late").unwrap();
    let head = crew.completes("late");
    assert_eq!(crew.reviews(LENSES[0], APPROVE).commit, head);
}

#[test]
fn code_that_is_added_to_a_run_of_research_gets_a_final_review() {
    let research = pb::plan_report::Task {
        research: true,
        ..task("1", &[], &[])
    };
    let mut crew = Crew::running(&[research]);
    crew.creates("late", RUN, SPAWN);
    crew.advises("1", "See https://example.com.\nSTATUS: DONE", &[]);
    let head = crew.completes("late");
    assert_eq!(crew.reviews(FINAL, APPROVE).commit, head);
}

#[test]
fn every_step_leaves_its_packet_and_every_milestone_a_note() {
    let mut crew = Crew::running(&[task("1", &[], &[]), task("2", &[], &["1"])]);
    crew.completes("1");
    crew.replies("2", "STATUS: BLOCKED");
    let labels: Vec<_> = crew
        .topic("1")
        .iter()
        .map(|packet| packet.split(':').next().unwrap())
        .collect();
    assert_eq!(
        labels,
        [&["START", "RESULT"].repeat(5)[..], &["RESULT"]].concat()
    );
    assert_eq!(crew.topic("1").last(), Some(&"RESULT: success\nDid it."));
    assert_eq!(
        crew.topic(RUN)[1],
        "Task 1 is merged\n\nIn \"plan.md\", task 1 (Title 1) is merged after its check and both reviews, so \
         later work builds on it. 1 of 3 steps are closed. Next comes task 2 (Title 2)."
    );
    let ask = "Task 2 is stuck: its implementer is blocked.";
    assert!(crew.topic(ask)[0].starts_with("QUESTION:") && crew.topic(ask)[0].contains("Options:"));
    crew.settle("2", Settlement::Answer, "Try again.").unwrap();
    assert_eq!(crew.topic(ask)[1], "ANSWER: Try again.");
}
