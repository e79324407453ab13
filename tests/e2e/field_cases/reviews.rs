//! Runs that ended green although a reviewer had objected, or the check had been bent.

use serde_json::{Value, json};
use subcrew_tests::world::{World, ask, plan, text};

#[track_caller]
fn gate(run: &Value, class: &str) -> String {
    let ask = &run["asks"][0];
    assert_eq!(
        (&ask["kind"], &ask["risks"]),
        (&json!("gate"), &json!([class]))
    );
    text(&ask["question"]).into()
}

#[test]
fn an_approval_with_a_finding_after_its_place_is_a_rejection_in_the_reviewers_own_words() {
    const WORDS: &str = "task-1.txt:1 CRITICAL: it must be `w * h`, and crashes when user is None";
    const NOTE: &str = "task-1.txt:1 prefer a * b to __mul__";
    let world = World::new();
    world.agent(&format!(
        "'spec-reviewer 1 0') echo '- {WORDS}'; approve ;;
         'spec-reviewer 1 1') echo '- LOW {NOTE}'; echo 'No CRITICAL or HIGH findings.'; approve ;;"
    ));
    world.run(0);
    assert!(world.prompt("implementer.1.1.1").contains(WORDS));
    assert!(world.prompt("final-reviewer.none.0.1").contains(NOTE));
    for command in [&["report"][..], &["show", "1"]] {
        world.subcrew(command).exits(0).says(WORDS).says(NOTE);
    }
}

#[test]
fn a_finding_in_the_middle_of_a_reply_too_long_to_keep_lets_no_approval_stand() {
    let world = World::new();
    world.agent(
        "spec-reviewer*) seq 50000; echo '- HIGH task-1.txt:1 leaks'; seq 50000; approve ;;",
    );
    assert!(text(&world.run(3)["asks"][0]["question"]).contains("cannot be kept whole"));
}

#[test]
fn a_risk_that_begins_with_no_is_a_gate() {
    const RISK: &str = "RISK: no auth check on /admin";
    let world = World::new();
    world.agent(&format!("'spec-reviewer 1 0') echo '{RISK}'; approve ;;"));
    let run = world.run(3);
    assert!(gate(&run, "unclear").contains(RISK));
    assert!(world.prompt("quality-reviewer.1.0.1").contains(RISK));
    world.subcrew(&["approve", ask(&run)]).exits(0);
    world.wait(0);
    world.subcrew(&["report"]).exits(0).says(RISK);
}

/// Of the three final reviewers, one raises a risk and approves, and another rejects.
const LENSES_DISAGREE: &str = r#"final-reviewer*) case $SUBCREW_PURPOSE in
    security) echo 'RISK: auth tokens last w * h days'; approve ;;
    spec) reject 'it is incomplete' ;;
    *) approve ;;
    esac ;;"#;

#[test]
fn a_final_reviewers_risk_stands_through_the_fix_and_a_restart() {
    let world = World::new();
    world.write("plan.md", &plan(2, true));
    world.agent(&format!(
        "'implementer none'*) signal fixing; await go; implement ;;\n{LENSES_DISAGREE}"
    ));
    world.detach();
    world.await_signal("fixing");
    world.subcrew(&["down"]).exits(0);
    world.signal("go");
    let run = world.wait(3);
    assert!(gate(&run, "auth").contains("RISK: auth tokens last w * h days"));
    world.subcrew(&["approve", ask(&run)]).exits(0);
    world.wait(0);
}

#[test]
fn a_final_reviewers_risk_travels_with_a_hand_over() {
    let mut world = World::new();
    world.write("plan.md", &plan(2, true));
    world.agent(&format!("'implementer none'*) hang ;;\n{LENSES_DISAGREE}"));
    world.detach();
    world.await_signal("hanging");
    let branch = world.subcrew(&["handoff"]).exits(0).stdout;
    world.subcrew(&["down"]).exits(0);

    world.agent("");
    let elsewhere = world.path("elsewhere");
    world.set("SUBCREW_HOME", elsewhere.to_str().unwrap());
    let run = world.subcrew(&["pickup", branch.trim(), "--json"]);
    assert!(gate(&run.exits(3).json(), "auth").contains("RISK: auth tokens last w * h days"));
}

#[test]
fn a_star_does_not_declare_a_test_in_a_folder_below() {
    let world = World::new();
    world.commit("src/a/b.test.ts", "expect(sum()).toBe(3)\n");
    world.write(
        "plan.md",
        "# P\n\n### Task 1: Sum\n**Files:**\n- Modify: `src/*.ts`\n\nSum.\n",
    );
    world.agent("implementer*) echo 'sum()' >src/a/b.test.ts; say_done ;;");
    assert!(gate(&world.run(3), "shared").contains("src/a/b.test.ts"));
}

const PACKAGE: &str = r#"{
  "version": "1.0.0",
  "scripts": {"test": "sh ci/unit.sh"},
  "dependencies": {}
}
"#;

/// Its check is red until `fixed` is there.
fn node_project(first: &str, second: &str) -> World {
    let world = World::new();
    world.commit("package.json", PACKAGE);
    world.commit("ci/unit.sh", "! test -e task-1.txt || test -e fixed\n");
    world.configure("check = 'npm test'");
    world.agent(&format!(
        "'implementer 1 0') {first}; implement ;;\n'implementer 1 1') {second}; say_done ;;"
    ));
    world
}

#[test]
fn making_a_red_check_green_by_changing_what_it_runs_meets_a_gate() {
    for (bend, shown) in [
        (
            "sed -i 's/unit.sh/unit.sh || true/' package.json",
            "the script `test`",
        ),
        (
            "echo true >ci/unit.sh",
            "ci/unit.sh: the check runs this file",
        ),
        (
            "{ seq -f '# %g' 200000; echo true; } >ci/unit.sh",
            "ci/unit.sh: the check runs",
        ),
    ] {
        let question = gate(&node_project(":", bend).run(3), "shared");
        assert!(question.contains(shown), "{question}");
    }
}

#[test]
fn a_new_dependency_version_and_script_meet_none() {
    let edit = r#"sed -i 's/{}/{"left-pad": "1"}/; s/1.0.0/1.1.0/; s/{"test"/{"docs": "true", "test"/' package.json"#;
    let world = node_project(edit, "touch fixed");
    assert!(
        world
            .file(&world.run(0), "package.json")
            .contains("left-pad")
    );
}
