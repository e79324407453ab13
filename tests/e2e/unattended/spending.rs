//! The spend cap, with the real Claude Code and Codex. Only the model is scripted.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use subcrew_tests::{
    model::{Model, Step, claude, codex},
    world::{World, ask, plan, text, until},
};

/// The cap lies between the cost of three and of four calls of the model.
const CALLS: usize = 4;

/// Task 1's agent loops, and the model never answers task 2's.
fn a_looping_turn_stops_within_one_call(agent: &str, cap_usd: f64) {
    let mut world = World::new();
    let (calls, seen) = (Arc::new(AtomicUsize::new(0)), world.spool("seen"));
    let counted = calls.clone();
    let model = Model::start(move |request| {
        if request.first_prompt.contains("Words of part 2") {
            return Step::Hang;
        }
        match request.results.len() {
            1 => until("the test has seen the first call's cost", || seen.exists()),
            // A real model takes seconds over every call. Here only those past the cap need to.
            CALLS.. => thread::sleep(Duration::from_secs(60)),
            _ => {}
        }
        counted.fetch_add(1, SeqCst);
        Step::shell("echo again >>task-1.txt")
    });
    world.env.extend(model.environment(&world.path("home")));
    world.configure(&format!(
        "check = 'true'\nlimits.spend_usd = {cap_usd}\n{agent}"
    ));
    world.write("plan.md", &plan(2, true));
    world.detach();

    let spent = || world.status()["usage"]["cost_usd"].as_f64().unwrap_or(0.0);
    until("a cost shows while the turn runs", || spent() > 0.0);
    model.wait_for(|request| request.first_prompt.contains("Words of part 2"));
    let call_usd = spent();
    world.signal("seen");
    let run = world.wait(3);
    assert_eq!(run["asks"][0]["kind"], "budget");
    assert!((cap_usd..cap_usd + call_usd).contains(&spent()), "{run}");
    assert_eq!((calls.load(SeqCst), world.agents()), (CALLS, vec![]));
    let question = text(&run["asks"][0]["question"]);
    assert!(
        question.contains("nothing more has been granted"),
        "{question}"
    );
    assert!(world.saved("task-1.txt")[0].starts_with("again\nagain\nagain"));

    world.subcrew(&["approve", ask(&run)]).exits(0);
    let run = world.wait(3);
    let resumed = model.wait_for(|it| it.turns == 2 && it.first_prompt.contains("Words of part 1"));
    assert!(resumed.last_prompt.contains("cut off"));
    assert!(
        (spent() - 2.0 * CALLS as f64 * call_usd).abs() < 1e-9,
        "{run}"
    );
    let usage = world.subcrew(&["usage", "--json"]).exits(0).json();
    assert!((usage["total"]["cost_usd"].as_f64().unwrap() - spent()).abs() < 1e-9);
    assert!(usage["total"]["waiting_ms"].as_u64() > Some(0), "{usage}");
}

#[test]
fn claude_code_is_stopped_at_the_cap_and_goes_on_once_more_is_granted() {
    let agent = format!("agent.kind = 'claude'\nagent.command = {:?}", claude());
    a_looping_turn_stops_within_one_call(&agent, 0.001);
}

#[test]
fn codex_is_priced_by_its_tokens_and_stopped_at_the_cap() {
    let prices = "prices.scripted = { input = 100, cached = 25, output = 1900 }";
    let agent = format!(
        "agent.kind = 'codex'\nagent.command = {:?}\n{prices}",
        codex()
    );
    a_looping_turn_stops_within_one_call(&agent, 0.10);
}

#[test]
fn a_cap_that_cannot_be_enforced_is_refused_before_anything_starts() {
    let world = World::new();
    for (agent, says) in [
        ("", "reports neither tokens nor a cost"),
        ("agent.kind = 'codex'", "its model is not named"),
        (
            "agent.kind = 'claude'\nagent.fallback = { kind = 'codex', model = 'm-1.5' }",
            "add [prices.\"m-1.5\"]",
        ),
    ] {
        world.configure(&format!("check = 'true'\nlimits.spend_usd = 5\n{agent}"));
        let refused = world.subcrew(&["run", "plan.md", "--yes"]).exits(2);
        refused.says("cannot be enforced").says(says);
    }
    assert!(world.turns().is_empty());
}
