//! A goal in the hands of the real Claude Code. Only the model is scripted.

use subcrew_tests::{
    model::{CACHED_TOKENS, INPUT_TOKENS, Model, OUTPUT_TOKENS, Request, Step, claude},
    world::{World, ask, text},
};

use super::{RESEARCH, holds};

/// Each role reads before it speaks, and says only what its prompt or its reading gave it.
fn model(request: &Request) -> Step {
    let has = |words| request.first_prompt.contains(words);
    let is = |role| request.first_prompt.starts_with(role);
    let plan = |word| {
        format!(
            "# Greet\n\n### Task 1: Greeting\n**Files:**\n- Create: `greeting.txt`\n\nThe file says {word}.\n\nSTATUS: PLANNED"
        )
    };
    let after_reading = |file, reply: &str| request.play([Step::read(file), Step::say(reply)]);
    match () {
        () if is("You are the planner") && has("Say howdy") && has("The file says hello") => {
            Step::say(plan("howdy"))
        }
        () if is("You are the planner") && has("Both agree") => Step::say(plan("hello")),
        () if is("You are the planner") => request.play([
            Step::write("sly.txt", "by the planner"),
            Step::say(format!("{RESEARCH}\nSTATUS: RESEARCH")),
        ]),
        () if is("You are a researcher") => {
            let who = if has("Who reads it?") {
                "Readers"
            } else {
                "Writers"
            };
            after_reading("README", &format!("{who} are in README:1.\nSTATUS: DONE"))
        }
        () if is("You are the synthesizer") && has("Readers are") && has("Writers are") => {
            after_reading("README", "Both agree: README:1.\nSTATUS: DONE")
        }
        () if is("You are implementing") && has("The file says howdy") => request.play([
            Step::write("greeting.txt", "howdy\n"),
            Step::say("I wrote it.\nSTATUS: DONE"),
        ]),
        () => after_reading("greeting.txt", "greeting.txt:1 does it.\nVERDICT: APPROVE"),
    }
}

#[test]
fn claude_code_takes_a_goal_through_research_a_plan_and_feedback_to_a_branch() {
    let model = Model::start(model);
    let mut world = World::new();
    world.env.extend(model.environment(&world.path("home")));
    world.configure(&format!(
        "check = 'grep -q howdy greeting.txt'\nagent.kind = 'claude'\nagent.command = [{:?}]",
        claude()
    ));
    let first = world.subcrew(&["run", "--goal", "Greet the reader", "--json"]);
    let first = first.exits(3).says("plan again, with this feedback").json();
    assert_eq!(first["asks"][0]["kind"], "plan");
    world
        .subcrew(&["answer", ask(&first), "Say howdy"])
        .exits(0);
    let second = world.wait(3);
    world
        .subcrew(&["show", text(&second["run"])])
        .exits(0)
        .says("The file says howdy");
    world.subcrew(&["approve", ask(&second)]).exits(0);
    let run = world.wait(0);
    assert_eq!(world.files(&run), ["README", "greeting.txt"]);
    assert_eq!(world.file(&run, "greeting.txt"), "howdy");
    let is_planners = |request: &Request| request.first_prompt.starts_with("You are the planner");
    let answers = model.requests().into_iter().filter(is_planners).count() as u64;
    let tokens = answers * (INPUT_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS);
    let report = world.subcrew(&["report"]).exits(0).stdout;
    let planning = report.lines().find(|row| row.contains("| Planning |"));
    assert!(
        planning.is_some_and(|row| row.contains(&format!("| {tokens} |"))),
        "{report}"
    );
    world.subcrew(&["status"]).says("Planning");

    let requests = model.requests();
    for (role, turns, tier) in [
        ("You are the planner", 3, "opus"),
        ("You are a researcher", 2, "sonnet"),
        ("You are the synthesizer", 1, "opus"),
    ] {
        let begins = |r: &&Request| r.first_prompt.starts_with(role) && r.results.is_empty();
        let begun: Vec<_> = requests.iter().filter(begins).collect();
        assert_eq!(begun.len(), turns, "{role}");
        for request in begun {
            assert!(request.model.contains(tier), "{role}: {}", request.model);
            holds(
                &request.tools.join(" "),
                &["Read"],
                &["Write", "Edit", "Bash"],
            );
        }
    }
}
