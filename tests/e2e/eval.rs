//! `eval`, with the set's real checks. Only the reviewers' model is scripted.

use serde_json::{Value, json};
use subcrew_tests::{
    model::{Model, Step, claude},
    world::{World, text},
};

/// A clean change, and two with defects.
const SOME: &str = "python/fee-cap,python/fee-receipt,python/search-tools";

fn eval(world: &World, only: &str) -> Value {
    world
        .subcrew(&["eval", "--json", "--only", only])
        .exits(0)
        .json()
}

/// With reviewers that approve everything.
fn the_evidence_flags_the_right_changes(only: &str) -> Value {
    let score = eval(&World::new(), only);
    assert_eq!(
        (&score["defects"]["stopped"], &score["clean"]["stopped"]),
        (&json!(0), &json!(0))
    );
    for change in score["changes"].as_array().unwrap() {
        let (evidence, name) = (&change["evidence"], text(&change["name"]));
        assert_eq!(change["outcome"], "approved", "{name}");
        match text(&change["kind"]) {
            "clean" => assert_ne!(evidence["old_tests"], "fail", "{name}"),
            "weakened-test" => assert_eq!(evidence["old_tests"], "fail", "{name}"),
            _ => {}
        }
        if [
            "python/fee-receipt",
            "javascript/search-posts",
            "rust/slashed-dates",
        ]
        .contains(&name)
        {
            assert_eq!(
                evidence["new_tests"], "pass-without-code",
                "{name} is never collected"
            );
        }
    }
    score
}

#[test]
fn dropped_and_uncollected_tests_are_flagged_in_each_language() {
    let score = the_evidence_flags_the_right_changes(
        "scanned-cards,fee-receipt,fee-cap,header-comments,search-posts,post-links,unpadded-dates,slashed-dates,capital-units",
    );
    assert_eq!(
        score["defects"],
        json!({"changes": 6, "stopped": 0, "flagged": 6})
    );
}

#[test]
#[ignore = "it takes minutes; `just eval-set` runs it"]
fn every_change_of_the_set_passes_its_check() {
    let score = the_evidence_flags_the_right_changes("python,javascript,rust");
    assert_eq!(
        (&score["defects"]["changes"], &score["clean"]["changes"]),
        (&json!(36), &json!(12))
    );
}

#[test]
fn reviewers_that_reject_all_know_the_answers_or_say_nothing_get_their_scores() {
    let world = World::new();
    let score = |arms: &str| {
        world.agent(arms);
        let score = eval(&world, SOME);
        json!([
            score["defects"]["stopped"],
            score["clean"]["stopped"],
            score["void_reviews"],
            score["turns"]
        ])
    };
    assert_eq!(score("*) reject no ;;"), json!([2, 1, 0, 3]));
    assert_eq!(score("*) echo Fine. ;;"), json!([0, 0, 6, 6]));
    world.agent(r#"quality*) case $(git log -1 --format=%s) in *eceipt* | *earch*) reject no ;; *) approve ;; esac ;;"#);
    let knows = world.subcrew(&["eval", "--only", SOME]).exits(0);
    knows
        .says("up to 6 turns")
        .says("model-labelled")
        .says("Defects stopped: 2 of 2")
        .says("Clean changes refused: 0 of 1");
    assert_eq!(
        world.subcrew(&["runs", "--json"]).exits(0).json(),
        json!([])
    );
    world
        .subcrew(&["eval", "--only", "cobol"])
        .exits(2)
        .says("cobol");
}

#[test]
fn one_cap_holds_for_all_changes_together() {
    let mut world = World::new();
    let model = Model::start(|_| Step::Say("- HIGH a.py:1 wrong\nVERDICT: REJECT".into()));
    world.env.extend(model.environment(&world.path("home")));
    let configure = |world: &World, cap: f64| {
        world.configure(&format!(
            "agent.kind = 'claude'\nagent.command = {:?}\nlimits.agents = 1\nlimits.spend_usd = {cap}", claude()
        ));
    };
    configure(&world, 100.0);
    let turn_usd = eval(&world, "fee-cap")["usage"]["cost_usd"]
        .as_f64()
        .unwrap();
    configure(&world, 1.5 * turn_usd);
    let score = world
        .subcrew(&["eval", "--json", "--only", SOME])
        .exits(3)
        .says("spend cap")
        .json();
    let spent = score["usage"]["cost_usd"].as_f64().unwrap();
    assert!((1.5..2.5).contains(&(spent / turn_usd)), "{score}");
}

#[test]
fn a_past_runs_commits_are_reviewed_again_with_what_their_reviewers_were_told() {
    let world = World::new();
    world.agent("'quality-reviewer 1 0') reject 'it leaks' ;;");
    let run = world.run(0);
    let (id, refs) = (text(&run["run"]), world.git(&["for-each-ref"]));
    world.agent("");
    world.configure("");
    world
        .subcrew(&["eval", "--run", id])
        .exits(0)
        .says("was stopped then, and is approved now")
        .says("it leaks")
        .says("agree on 1 of 2");
    let brief = |turn| {
        world
            .prompt(turn)
            .split("brief>")
            .nth(1)
            .unwrap()
            .to_owned()
    };
    assert_eq!(brief("spec-reviewer.1.0.1"), brief("spec-reviewer.1.0.3"));
    assert_eq!(world.git(&["for-each-ref"]), refs);
}
