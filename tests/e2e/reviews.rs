//! The check and the reviews.

use subcrew_tests::world::{World, text};

#[test]
fn a_red_check_goes_back_with_its_output_and_costs_no_review() {
    let world = World::new();
    world.configure("check = 'test -f fixed || { echo no file $((6 * 7)); exit 1; }'");
    world.agent("'implementer 1 1') touch fixed; say_done ;;");
    assert_eq!(world.run(0)["tasks"][0]["rounds"], 1);
    assert_eq!(
        world.turns()[..3],
        ["implementer 1 0", "implementer 1 1", "spec-reviewer 1 1"]
    );
    assert!(world.prompt("implementer.1.1.1").contains("no file 42"));
}

#[test]
fn findings_go_to_the_same_conversation_and_both_reviews_run_again() {
    let world = World::new();
    world.agent("'quality-reviewer 1 0') reject 'a needless layer' ;;");
    world.run(0);
    assert_eq!(
        world.turns()[3..6],
        [
            "implementer 1 1",
            "spec-reviewer 1 1",
            "quality-reviewer 1 1"
        ]
    );
    let conversation = |turn| world.variable(turn, "SUBCREW_CONVERSATION").unwrap();
    assert_eq!(
        conversation("implementer.1.0.1"),
        conversation("implementer.1.1.1")
    );
    assert_ne!(
        conversation("spec-reviewer.1.0.1"),
        conversation("spec-reviewer.1.1.1")
    );
    assert!(
        world
            .prompt("implementer.1.1.1")
            .contains("a needless layer")
    );
    let again = world.prompt("quality-reviewer.1.1.1");
    assert!(
        again.contains("a needless layer") && again.contains(" implementer 1 0\n+implementer 1 1"),
        "{again}"
    );
}

#[test]
fn endless_findings_stop_at_the_limit_unmerged_and_kept() {
    let world = World::new();
    world.agent("spec-reviewer*) reject \"fault $SUBCREW_ROUND\" ;;");
    let run = world.run(3);
    assert_eq!(
        world
            .turns()
            .iter()
            .filter(|turn| turn.starts_with("implementer"))
            .count(),
        4
    );
    assert_eq!(run["head"], world.git(&["rev-parse", "main"]));
    assert_eq!(run["asks"][0]["kind"], "stuck");
    assert!(text(&run["asks"][0]["question"]).contains("fault 3"));
    assert!(
        world
            .saved("task-1.txt")
            .iter()
            .any(|work| work.ends_with("implementer 1 3"))
    );
    world
        .subcrew(&["show", "1"])
        .says("fault 0")
        .says("fault 3");
    assert!(
        world
            .prompt("spec-reviewer.1.3.1")
            .contains("Do not raise the bar")
    );
}

#[test]
fn an_approval_without_evidence_gets_one_fresh_reviewer_and_then_a_person() {
    let world = World::new();
    world.agent(
        "spec-reviewer*) echo 'README:1 task-1.txt:99 nowhere.txt:1'; echo 'VERDICT: APPROVE' ;;",
    );
    assert_eq!(world.run(3)["asks"][0]["kind"], "stuck");
    assert_eq!(
        world.turns(),
        ["implementer 1 0", "spec-reviewer 1 0", "spec-reviewer 1 0"]
    );
}

#[test]
fn a_deletion_is_approved_by_citing_the_base() {
    let world = World::new();
    world.agent("implementer*) git rm -q README; say_done ;;");
    assert_eq!(world.files(&world.run(0)), [""; 0]);
}

#[test]
fn a_reviewers_edits_void_its_review_and_never_land() {
    let world = World::new();
    world.configure("check = 'true'\nsandbox.mode = 'off'");
    world.agent(
        "quality-reviewer*) if [ $try = 1 ]; then echo sly >>README; echo sly >new; fi; approve ;;",
    );
    let doctor = world.subcrew(&["doctor"]);
    doctor.says("nothing keeps the program from writing");
    let run = world.run(0);
    assert_eq!(world.turns()[2..4], ["quality-reviewer 1 0"; 2]);
    assert_eq!(world.files(&run), ["README", "task-1.txt"]);
    assert_eq!(world.file(&run, "README"), "A project.");
}

#[test]
fn the_final_reviews_findings_become_a_task_that_takes_the_same_way() {
    let world = World::new();
    world.agent("'final-reviewer none 0') reject 'the parts do not meet' ;;");
    let run = world.run(0);
    let roles = [
        "final-reviewer none 0",
        "implementer none 0",
        "spec-reviewer none 0",
        "quality-reviewer none 0",
        "final-reviewer none 1",
    ];
    assert_eq!(world.turns()[3..], roles);
    assert!(
        world
            .prompt("implementer.none.0.1")
            .contains("the parts do not meet")
    );
    assert!(world.files(&run).contains(&"task-none.txt".into()));
}

#[test]
fn each_final_reviewer_is_asked_its_own_question() {
    let world = World::new();
    world.configure("check = 'true'\nlimits.agents = 1");
    world.write("plan.md", &subcrew_tests::world::plan(2, false));
    world.run(0);
    let topics = [
        ("spec", "**The goal and the seams.**"),
        ("over-engineering", "**Over-engineering.**"),
        ("security", "**Security.**"),
    ];
    let mut lenses = Vec::new();
    for turn in (1..=3).map(|n| format!("final-reviewer.none.0.{n}")) {
        let lens = world.variable(&turn, "SUBCREW_PURPOSE").unwrap();
        for (own, topic) in topics {
            assert_eq!(world.prompt(&turn).contains(topic), own == lens, "{lens}");
        }
        lenses.push(lens);
    }
    lenses.sort();
    assert_eq!(lenses, ["over-engineering", "security", "spec"]);
}

#[test]
fn a_denied_gate_tells_the_implementer_what_was_shown_and_what_is_wanted() {
    let world = World::new();
    world.agent(
        "'implementer 1 0') mkdir auth; echo 'open = true' >auth/a; implement ;;
         'implementer 1 1') rm -r auth; say_done ;;",
    );
    let run = world.run(3);
    let ask = run["asks"][0]["id"].as_str().unwrap();
    world.subcrew(&["deny", ask, "Leave that alone."]).exits(0);
    assert_eq!(world.files(&world.wait(0)), ["README", "task-1.txt"]);
    let prompt = world.prompt("implementer.1.1.1");
    for words in ["+open = true", "Leave that alone.", "a person's consent"] {
        assert!(prompt.contains(words), "{prompt}");
    }
}
