//! Evidence about the tests, and what else the prompts hold. Only the model is scripted.

use serde_json::json;
use subcrew_tests::world::World;

#[test]
fn a_dropped_test_is_put_to_both_reviewers_and_to_the_person() {
    let world = World::new();
    world.commit("AGENTS.md", "Amounts are whole cents.\n");
    world.commit("fee.py", "def fee(days):\n    return max(days, 0)\n");
    let test =
        |name, claim| format!("    def test_{name}(self):\n        self.assertEqual({claim})\n");
    let start = "import unittest\nfrom fee import fee\nclass Fee(unittest.TestCase):\n";
    world.commit(
        "test_fee.py",
        &format!(
            "{start}{}{}",
            test("late", "fee(2), 2"),
            test("early", "fee(-1), 0")
        ),
    );
    world.configure("check = 'python3 -B -m unittest'");
    let plan = "### Task 1: Shorten\n**Files:**\n- `fee.py`\n- `test_fee.py`\n\nOnly the planner says this.\n\n**Acceptance:**\n- It is short.\n";
    std::fs::write(world.spool("plan"), plan).unwrap();
    world.agent(
        r#"planner*) reply plan PLANNED ;;
        'implementer 1 0') sed -i 's/max(days, 0)/days/' fee.py; sed -i '/early/,$d' test_fee.py; say_done ;;
        'implementer 1 1') echo '# Mended.' >>fee.py; say_done ;;
        'spec-reviewer 1 0') echo 'Chatter.'; reject 'it lacks a comment' ;;"#,
    );
    let goal = "Make fee() shorter,  but *keep* what it returns.";
    let run = world
        .subcrew(&["run", "--goal", goal, "--yes", "--json"])
        .exits(0)
        .json();
    assert_eq!(
        run["tasks"][0]["evidence"],
        json!({"new_tests": null, "old_tests": "fail"})
    );
    assert_eq!(run["attention"][0]["kind"], "evidence");
    let fact = "the old ones fail on its code";
    world
        .subcrew(&["show", "1"])
        .exits(0)
        .says(fact)
        .says("-1 != 0");
    world
        .subcrew(&["report"])
        .exits(0)
        .says(fact)
        .says("Evidence against the tests");

    let has = |turn: &str, words: &str| world.prompt(turn).matches(words).count();
    for turn in [
        "spec-reviewer.1.0.1",
        "spec-reviewer.1.1.1",
        "quality-reviewer.1.1.1",
    ] {
        for words in [
            goal,
            fact,
            "-1 != 0",
            "Account for this",
            "Amounts are whole cents.",
        ] {
            assert_eq!(has(turn, words), 1, "{words} in {}", world.prompt(turn));
        }
    }
    assert_eq!(has("implementer.1.0.1", goal), 1);
    assert_eq!(has("planner.none.0.1", "Amounts are whole cents."), 1);
    for words in [goal, "Only the planner says this.", "It is short."] {
        assert_eq!(has("final-reviewer.none.0.1", words), 1, "{words}");
    }
    let (again, first_look) = ("spec-reviewer.1.1.1", "quality-reviewer.1.1.1");
    assert_eq!(
        has(again, "1. HIGH fee.py:1 it lacks a comment") + has(again, "+# Mended."),
        2
    );
    assert_eq!(has(again, "Chatter.") + has(again, "-    return max"), 0);
    assert_eq!(has(first_look, "-    return max"), 1);
}
