//! Under a run, what holds for a hand-made node holds for the nodes under it.

use subcrew_proto::{self as pb, Outcome, Settlement};

use crate::{by_hand::*, kit::*};

/// A goal that was expanded by hand into `part` and `synth`.
fn divided(tags: &str) -> Crew {
    let mut crew = Crew::with_root();
    crew.creates("goal", RUN, &format!("kind:goal ctx:clean {tags}"));
    crew.creates("part", "goal", "kind:spawn ctx:clean file:part");
    crew.creates("synth", "goal", "kind:synth ctx:inherit");
    crew.blocks("part", "synth");
    crew.closes("goal", Outcome::Expanded).unwrap();
    crew
}

#[test]
fn parts_wait_for_what_their_whole_waits_for_and_a_failure_never_releases_them() {
    let mut crew = divided("");
    crew.creates("first", RUN, "kind:goal ctx:clean file:first");
    crew.blocks("first", "goal");
    assert!(crew.is_ready("part"), "by hand, mu's rule holds");
    crew.runs_root().unwrap();
    crew.fails("first");
    assert_eq!(
        (crew.state(), crew.stage("part")),
        ("failed".into(), "pending 0".into())
    );
    crew.retry("first").unwrap();
    let head = crew.completes("first");
    assert_eq!(crew.replies("part", DONE).turn.unwrap().base, head);
}

#[test]
fn a_part_that_its_wholes_blocker_waits_for_goes_first() {
    let mut crew = divided("");
    crew.creates("between", RUN, "kind:goal ctx:clean file:between");
    crew.blocks("part", "between");
    crew.blocks("between", "goal");
    crew.runs_root().unwrap();
    crew.completes("part");
    assert!(crew.job("synth").is_none());
    crew.completes("between");
    assert!(crew.job("synth").is_some());
}

#[test]
fn dividing_a_node_by_hand_does_not_get_round_its_gate() {
    let mut crew = divided("risk:auth");
    crew.runs_root().unwrap();
    assert_eq!(crew.stage("part"), "gate 0");
    assert_eq!(crew.ask("part").1.risks, ["auth"]);

    let risky = pb::plan_report::Task {
        risks: vec!["auth".into()],
        ..task("2", &["b"], &["1"])
    };
    let mut crew = Crew::running(&[task("1", &["a"], &[]), risky]);
    crew.creates("late", "2", SPAWN);
    crew.completes("1");
    assert_eq!(crew.stage("late"), "gate 0");
}

#[test]
fn parts_are_told_of_their_whole_and_the_synth_is_held_to_its_criteria() {
    let mut crew = divided("");
    let body = Some("Acceptance: it greets in Welsh.".into());
    crew.edits("goal", |edit| edit.body = body).unwrap();
    for message in ["Indent with tabs.", "START: a pass that was given up"] {
        crew.posts("part", message).unwrap();
    }
    crew.runs_root().unwrap();
    let brief = crew.replies("part", DONE).turn.unwrap().body;
    assert!(
        brief.contains("greets in Welsh") && brief.contains("tabs") && !brief.contains("given up"),
        "{brief}"
    );
    crew.does("part", pb::report::Result::Check(check(true)));
    crew.reviews("part", APPROVE);
    crew.reviews("part", APPROVE);
    crew.merges_with("part", |_| {});
    let brief = crew.replies("synth", DONE).turn.unwrap().body;
    let (_, criteria) = brief.split_once("must hold too").expect(&brief);
    assert!(criteria.contains("greets in Welsh"), "{brief}");
}

#[test]
fn an_ask_under_a_node_shows_its_options_and_its_whole_answer_reaches_that_node() {
    let mut crew = Crew::with_root();
    crew.creates("earlier", RUN, SPAWN);
    crew.creates("goal", RUN, "kind:goal ctx:clean");
    crew.creates("ask", "goal", ASK);
    crew.posts("ask", "QUESTION: Which port?\nOPTIONS: 80, 443")
        .unwrap();
    crew.runs_root().unwrap();
    crew.completes("earlier");
    assert!(crew.ask("goal").1.question.contains("OPTIONS: 80, 443"));
    crew.posts("ask", "443").unwrap();
    crew.posts("ask", "With TLS.").unwrap();
    crew.settle("goal", Settlement::Approve, "").unwrap();

    // An ask does no work, so the node has nothing to join.
    let work = crew.work();
    let nothing = pb::Work {
        tree: work.base_tree.clone(),
        ..work
    };
    let turn = crew.replies_with("goal", DONE, &nothing).turn.unwrap();
    assert!(turn.rulings[0].answer.starts_with("443\n\nWith TLS."));
    assert!(!turn.body.contains("joins"), "{}", turn.body);
    crew.replies_with("goal", DONE, &nothing);
    assert_eq!(crew.ask("goal").1.cause(), pb::StuckCause::NoChange);
}

#[test]
fn a_flow_tag_bounds_the_fixes_of_its_node_and_those_under_it() {
    let mut crew = divided("flow:rounds:1");
    crew.runs_root().unwrap();
    for _ in 0..2 {
        crew.implements("part");
        crew.reviews("part", REJECT);
    }
    assert_eq!(crew.ask("part").1.cause(), pb::StuckCause::RoundLimit);

    for tag in ["flow:rounds:many", "flow:rounds:21", "route:thinking:hard"] {
        let refusal = divided(tag).runs_root().unwrap_err();
        assert!(refusal.message.contains(tag), "{refusal:?}");
    }
}

#[test]
fn a_route_holds_for_the_nodes_under_it_unless_they_name_their_own() {
    let mut crew = divided("route:tier:small route:model:tiny");
    crew.edits("part", |edit| {
        edit.add_tags = vec!["route:model:big".into()]
    })
    .unwrap();
    crew.runs_root().unwrap();
    let turn = crew.replies("part", DONE).turn.unwrap();
    assert_eq!((turn.tier(), &*turn.model), (pb::Tier::Small, "big"));
}

#[test]
fn a_root_without_its_kind_is_not_told_to_become_a_task() {
    let mut crew = Crew::default();
    crew.creates(RUN, "", "node:root");
    crew.creates("a", RUN, SPAWN);
    let faults = crew.validates(RUN).faults;
    let faults: Vec<_> = faults.iter().map(|fault| &*fault.fault).collect();
    assert_eq!(
        faults,
        [
            "it needs exactly one kind:* tag: root",
            "it is not executable, so remove its tag node:agent"
        ]
    );
}
