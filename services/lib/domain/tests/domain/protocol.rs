//! Graphs that are worked on by hand.

use subcrew_proto::{self as pb, Link, Outcome, RefusalCode, command::Kind as Command};

use crate::{by_hand::*, kit::*};

fn nodes(names: &[&str]) -> Crew {
    let mut crew = Crew::with_root();
    names.iter().for_each(|name| crew.creates(name, RUN, SPAWN));
    crew
}

#[test]
fn by_hand_any_close_releases_but_an_expansion_only_when_all_under_it_is_done() {
    let mut crew = nodes(&["a", "b"]);
    crew.blocks("a", "b");
    assert!(crew.is_ready("a") && !crew.is_ready("b") && !crew.is_ready(RUN));
    crew.closes("a", Outcome::Failure).unwrap();
    assert!(crew.is_ready("b"));

    crew.creates("child", "a", SPAWN);
    crew.creates("grandchild", "child", SPAWN);
    assert!(!crew.is_ready("child"));
    for (name, outcome) in [
        ("a", Outcome::Expanded),
        ("child", Outcome::Expanded),
        ("grandchild", Outcome::Failure),
    ] {
        crew.closes(name, outcome).unwrap();
        assert!(!crew.is_ready("b"), "{name}");
    }
    crew.closes("grandchild", Outcome::Skipped).unwrap();
    assert!(crew.is_ready("b"));
    crew.send(Command::OpenNode(pb::OpenNode {
        node: crew.id("grandchild"),
    }))
    .unwrap();
    assert!(!crew.is_ready("b"));
}

#[test]
fn a_claim_has_one_winner() {
    let mut crew = nodes(&["a"]);
    let claim = Command::ClaimNode(pb::ClaimNode { node: crew.id("a") });
    crew.send(claim.clone()).unwrap();
    assert_eq!(
        crew.send(claim).unwrap_err().message,
        "cannot claim issue in status=in_progress"
    );
    assert!(!crew.is_ready("a"));
}

#[test]
fn cycles_and_second_parents_are_refused_and_repeats_change_nothing() {
    let mut crew = nodes(&["a", "b", "c"]);
    crew.blocks("a", "b");
    crew.blocks("b", "c");
    for (source, link, target, cause) in [
        ("c", Link::Blocks, "a", "cycle"),
        (RUN, Link::Blocks, "a", "cycle"),
        (RUN, Link::Parent, "a", "cycle"),
        ("a", Link::Parent, "b", "already has the parent"),
        ("a", Link::Blocks, "a", "different"),
    ] {
        assert!(
            crew.links(source, link, target, false)
                .unwrap_err()
                .message
                .contains(cause),
            "{cause}"
        );
    }
    assert!(crew.links("a", Link::Blocks, "b", false).unwrap().unchanged);
    assert!(crew.links("a", Link::Blocks, "c", true).unwrap().unchanged);
    crew.links("a", Link::Blocks, "b", true).unwrap();
    assert!(crew.is_ready("b"));
}

#[test]
fn validation_follows_the_work_to_its_end() {
    let mut crew = nodes(&["a"]);
    assert_eq!(crew.validates(RUN).reason, "in progress");
    let id = crew.id("a");
    for (outcome, reason) in [
        (Outcome::NeedsWork, format!("needs work: {id}")),
        (
            Outcome::Expanded,
            format!("expanded without children: {id}"),
        ),
        (
            Outcome::Success,
            "all children closed, root still open".into(),
        ),
    ] {
        crew.closes("a", outcome).unwrap();
        let validation = crew.validates(RUN);
        assert_eq!((validation.is_final, validation.reason), (false, reason));
    }
    crew.closes(RUN, Outcome::Success).unwrap();
    let validation = crew.validates(RUN);
    assert!(validation.is_final && validation.faults.is_empty());
}

#[test]
fn the_check_of_a_graph_names_each_fault_with_its_node_and_refuses_the_run() {
    let mut crew = nodes(&["vague", "fan"]);
    crew.edits("vague", |edit| edit.body = Some("Just do it.".into()))
        .unwrap();
    crew.creates("kindless", RUN, "ctx:clean");
    crew.creates("routed", RUN, "kind:goal route:tier:huge ctx:clean");
    for (name, tags) in [
        ("left", SPAWN),
        ("right", SPAWN),
        ("synth", "kind:synth ctx:inherit"),
    ] {
        crew.creates(name, "fan", tags);
    }
    crew.blocks("left", "synth");
    let faults = crew.validates(RUN).faults;
    let expected = [
        ("vague", "acceptance"),
        ("right", "does not block"),
        ("kindless", "kind:*"),
        ("routed", "huge"),
    ];
    assert_eq!(faults.len(), expected.len(), "{faults:?}");
    for (fault, (name, cause)) in faults.iter().zip(expected) {
        assert!(
            fault.node == crew.id(name) && fault.fault.contains(cause),
            "{fault:?}"
        );
    }
    assert!(
        crew.runs_root()
            .unwrap_err()
            .message
            .contains(&crew.id("vague"))
    );
}

#[test]
fn a_scoped_agent_changes_only_its_subtree_and_settles_no_ask() {
    let mut crew = nodes(&["mine", "theirs"]);
    crew.scope = crew.id("mine");
    crew.creates("part", "mine", SPAWN);
    crew.creates("ask", "mine", ASK);
    crew.blocks("ask", "part");
    crew.posts("ask", "QUESTION: why?").unwrap();
    let entries = crew.log.len();
    for refused in [
        crew.closes("theirs", Outcome::Success),
        crew.posts("theirs", "hello"),
        crew.links("part", Link::Blocks, "theirs", false),
        crew.closes("ask", Outcome::Success),
        crew.edits("ask", |edit| edit.remove_tags = vec!["kind:ask".into()]),
        crew.links("ask", Link::Blocks, "part", true),
        crew.send(Command::CreateNode(pb::CreateNode {
            title: "orphan".into(),
            ..Default::default()
        })),
        crew.runs_root(),
    ] {
        assert_eq!(refused.unwrap_err().code(), RefusalCode::OutOfScope);
    }
    assert_eq!(crew.log.len(), entries);
    crew.closes("part", Outcome::Success).unwrap();
}

#[test]
fn a_person_removes_a_risk_tag_however_it_is_spaced_and_an_agent_cannot() {
    let mut crew = nodes(&["mine"]);
    let remove =
        |crew: &mut Crew, tag: &str| crew.edits("mine", |edit| edit.remove_tags = vec![tag.into()]);
    crew.edits("mine", |edit| edit.add_tags = vec!["risk:auth".into()])
        .unwrap();
    crew.scope = crew.id("mine");
    for tag in ["risk:auth", " risk:auth"] {
        assert_eq!(
            remove(&mut crew, tag).unwrap_err().code(),
            RefusalCode::OutOfScope
        );
    }
    crew.scope.clear();
    let entries = crew.log.len();
    remove(&mut crew, " risk:auth").unwrap();
    assert_eq!(crew.log.len(), entries + 1);
}
