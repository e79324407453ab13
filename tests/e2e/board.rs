//! The web board in headless Chromium, against real runs. The scenarios are in `tests/board`, whose
//! `check.sh` installs their driver.

mod access;

use std::{env, path::Path};

use subcrew_tests::{
    deployed::tool,
    model::{Model, Step, claude},
    world::{World, program},
};

#[track_caller]
pub fn browse(world: &World, scenario: &str) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("board")
        .join(scenario);
    let mut node = world.command("node", &[script.to_str().unwrap()]);
    node.env("SUBCREW_PROGRAM", program());
    node.envs(
        env::vars()
            .filter(|(name, _)| matches!(&**name, "SCREENSHOTS" | "PAGE_FOLDER" | "PATIENCE")),
    );
    let done = node.output().unwrap();
    assert!(
        done.status.success(),
        "{}",
        String::from_utf8_lossy(&done.stderr)
    );
}

#[test]
fn one_page_follows_and_steers_a_run_from_its_plan_through_a_crash_to_its_end() {
    tour(World::new());
}

#[test]
#[ignore = "needs Firefox and nginx; `just test-firefox` installs them"]
fn firefox_does_the_same_behind_a_tls_proxy() {
    let mut world = World::new();
    world.set("NGINX", tool("nginx").to_str().unwrap());
    world.set("FIREFOX", "firefox-esr");
    tour(world);
}

fn tour(world: World) {
    world.configure("check = '! cat broken'\nlimits.agents = 6");
    world.write("plan.md", include_str!("../board/tour/plan.md"));
    world.agent(include_str!("../board/tour/cases.txt"));
    browse(&world, "tour.js");
    assert!(
        world
            .prompt("implementer.6.0.2")
            .contains("Yes, one tag a folder.")
    );
    assert!(
        world
            .prompt("implementer.3.1.1")
            .contains("Give the column a default.")
    );
    assert_eq!(world.events("gate_lifted")[0]["actor"], "user:tester");
}

/// The agents are the real Claude Code, so that there is a cost to show, and a spend cap to reach.
#[test]
fn cost_and_a_budget_ask_show_and_markup_stays_text_and_the_keyboard_is_enough() {
    const MARKUP: &str = "<img src=x onerror=alert(1)></pre><script>alert(2)</script><b>&amp;";
    let model = Model::start(|request| {
        if !request.tools.iter().any(|tool| tool == "Write") {
            let verdict = format!("- LOW page.html:1 {MARKUP}\nVERDICT: APPROVE");
            return request.play([Step::read("page.html"), Step::say(verdict)]);
        }
        request.play([
            Step::write(
                "page.html",
                format!("{MARKUP}\nsafe\u{202e}txt.exe\n{}\n", "w".repeat(500)),
            ),
            Step::write("<b>\"é.txt", "A name.\n"),
            Step::say(format!("{MARKUP}\nSTATUS: DONE")),
        ])
    });
    let mut world = World::new();
    world.env.extend(model.environment(&world.path("home")));
    world.set("MARKUP", MARKUP);
    world.configure(&format!(
        "check = 'cat *.html README || true'\nlimits.spend_usd = 0.0005\nagent.kind = 'claude'\nagent.command = [{:?}]",
        claude()
    ));
    let title = format!("`{MARKUP}`");
    world.write(
        "plan.md",
        &format!("# {title}\n\n### Task 1: {title}\n{MARKUP}\n"),
    );
    browse(&world, "text.js");
}

#[test]
fn a_decision_is_made_once_on_what_was_read_and_only_with_a_token_that_may() {
    let world = World::new();
    world.configure("check = 'true'\nlimits.agents = 8");
    browse(&world, "decisions.js");
}

#[test]
fn counts_reasons_and_times_are_those_of_status_and_report() {
    let world = World::new();
    world.configure("check = 'sh check.sh'\nlimits.agents = 8\nlimits.checks = 1");
    browse(&world, "figures.js");
}

#[test]
fn plans_diffs_findings_and_outputs_read_as_they_were_written() {
    let world = World::new();
    world.configure("check = 'sh check.sh'");
    browse(&world, "reading.js");
}

#[test]
fn a_reader_keeps_their_place_while_the_run_moves_on() {
    let world = World::new();
    world.configure("check = 'sh check.sh'");
    browse(&world, "steady.js");
}

#[test]
fn two_thousand_tasks_can_be_seen_found_and_followed() {
    let world = World::new();
    let task = |n: usize| {
        let after = n.checked_sub(20).filter(|&before| before > 0);
        let after = after.map_or("none".into(), |before| format!("Task {before}"));
        format!(
            "### Task {n}: Part {n}\n**Files:**\n- Create: `{n}.txt`\n\n**Depends on:** {after}\n\n"
        )
    };
    let tasks: String = (1..=2000).map(task).collect();
    world.write("plan.md", &format!("# Many parts\n\n{tasks}"));
    world.agent("implementer*) hang ;;");
    browse(&world, "large.js");
}
