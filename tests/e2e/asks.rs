//! People's part: asks, and steering.

use serde_json::Value;
use subcrew_tests::world::{World, ask, plan, signal, text, until};

#[test]
fn without_a_terminal_the_plan_waits_for_approval() {
    let world = World::new();
    world.configure("check = 'test -f task-1.txt'");
    let run = world.subcrew(&["run", "plan.md", "--json"]).exits(3).json();
    assert_eq!(
        (text(&run["state"]), text(&run["asks"][0]["kind"])),
        ("waiting", "plan")
    );
    let question = text(&run["asks"][0]["question"]);
    assert!(
        question.contains("Part 1") && question.contains("FAILS on the base"),
        "{question}"
    );
    assert_eq!(world.turns(), [""; 0]);

    world.subcrew(&["approve", ask(&run)]).exits(0);
    world.wait(0);
    world.subcrew(&["approve", ask(&run)]).exits(2);
}

#[test]
fn a_denied_plan_cancels_the_run() {
    let world = World::new();
    let run = world.subcrew(&["run", "plan.md", "--json"]).exits(3).json();
    world.subcrew(&["deny", ask(&run)]).exits(0);
    let run = world.wait(1);
    assert_eq!(
        (text(&run["state"]), &run["branch"]),
        ("cancelled", &Value::Null)
    );
}

#[test]
fn yes_lifts_no_gate_even_when_it_attaches() {
    let world = World::new();
    world.write(
        "plan.md",
        &plan(1, false).replace("Words", "**Risk:** migration\n\nWords"),
    );
    world.subcrew(&["run", "plan.md"]).exits(3);
    let run = world.run(3);
    assert_eq!(
        (
            text(&run["asks"][0]["kind"]),
            text(&run["asks"][0]["risks"][0])
        ),
        ("gate", "migration")
    );
    world.subcrew(&["approve", ask(&run)]).exits(0);
    world.wait(0);
}

#[test]
fn a_question_goes_to_a_person_while_other_tasks_go_on() {
    let world = World::new();
    world.write("plan.md", &plan(2, true));
    world.agent("'implementer 1 0') if [ $try = 1 ]; then echo draft >draft; echo 'Which port?'; echo 'STATUS: NEEDS_CONTEXT'; else test -f draft; implement; fi ;;");
    let run = world.run(3);
    assert_eq!(run["asks"][0]["question"], "Which port?");
    assert_eq!(run["asks"][0]["node"], run["tasks"][0]["id"]);
    assert_eq!(run["tasks"][1]["outcome"], "success");

    world
        .subcrew(&["answer", ask(&run), "--port=8080"])
        .exits(0);
    assert_eq!(world.wait(0)["tasks"][0]["rounds"], 0);
    for turn in ["implementer.1.0.2", "spec-reviewer.1.0.1"] {
        assert!(world.prompt(turn).contains("--port=8080"), "{turn}");
    }
}

#[test]
fn an_agent_that_prints_an_error_and_exits_0_is_not_done() {
    let world = World::new();
    world.agent("implementer*) echo 'Error: the model is gone' ;;");
    world.run(3);
    assert_eq!(world.turns(), ["implementer 1 0"; 2]);
    world
        .subcrew(&["status"])
        .exits(0)
        .says("the model is gone");
}

#[test]
fn a_failed_run_publishes_what_was_merged_and_goes_on_after_retry_and_skip() {
    let world = World::new();
    world.write("plan.md", &plan(4, false));
    world.agent("'implementer 2 0') if [ $try = 1 ]; then echo 'STATUS: BLOCKED'; else implement; fi ;;\n'implementer 3 0') say_done ;;");
    world.subcrew(&["deny", ask(&world.run(3))]).exits(0);
    let run = world.wait(1);
    assert_eq!(
        (text(&run["state"]), text(&run["tasks"][2]["stage"])),
        ("failed", "pending")
    );
    assert_eq!(world.files(&run), ["README", "task-1.txt"]);

    world.subcrew(&["retry", "2"]).exits(0);
    assert!(text(&world.wait(3)["asks"][0]["question"]).contains("changed nothing"));
    world.subcrew(&["skip", "3"]).exits(0);
    let run = world.wait(0);
    assert_eq!(
        world.files(&run),
        ["README", "task-1.txt", "task-2.txt", "task-4.txt"]
    );
}

#[test]
fn ctrl_c_detaches_and_cancel_ends_the_agent_and_keeps_its_work() {
    let world = World::new();
    world.agent("implementer*) echo half >draft; hang ;;");
    let following = world.start(&["run", "plan.md", "--yes"]);
    world.await_signal("hanging");
    signal(following.pid(), rustix::process::Signal::INT);
    following.wait().exits(130);
    assert_eq!(world.status()["state"], "running");

    world.subcrew(&["cancel"]).exits(0);
    assert_eq!(world.wait(1)["state"], "cancelled");
    until("the agent is gone", || world.agents().is_empty());
    until("its work is saved", || world.saved("draft") == ["half"]);
}

#[test]
fn what_setup_rewrites_does_not_make_an_idle_turn_done() {
    let world = World::new();
    world.configure("check = 'true'\nsetup = 'echo rewritten >README'");
    world.agent("implementer*) say_done ;;");
    let run = world.run(3);
    assert!(text(&run["asks"][0]["question"]).contains("changed nothing"));

    world.agent("");
    world.subcrew(&["approve", "1"]).exits(0);
    let run = world.wait(0);
    assert_eq!(world.files(&run), ["README", "task-1.txt"]);
    assert_eq!(world.file(&run, "README"), "rewritten");
}
