//! `tell`, and posts to a task's topic.

use subcrew_tests::world::{World, plan, text};

use super::implemented;

/// Two tasks, of which the first is at work until the test signals "go".
fn at_work() -> World {
    let world = World::new();
    world.write("plan.md", &plan(2, false));
    world.agent("'implementer 1 0') signal working && await go && usual ;;");
    world.detach();
    world.await_signal("working");
    world
}

#[test]
fn a_ruling_reaches_a_working_implementer_before_its_merge_and_binds_its_reviewers() {
    let world = at_work();
    world
        .subcrew(&["tell", "1", "Use tabs."])
        .exits(0)
        .says("next turn");
    world.signal("go");
    let run = world.wait(0);

    assert_eq!(implemented(&world), ["1", "1", "2"]);
    assert_eq!(run["tasks"][0]["rounds"], 0);
    assert!(world.prompt("implementer.1.0.2").contains("Use tabs."));
    let review = world.turns()[2].replace(' ', ".");
    assert!(world.prompt(&format!("{review}.1")).contains("Use tabs."));
    assert!(!world.prompt("implementer.2.0.1").contains("Use tabs."));
    world
        .subcrew(&["tell", "1", "No, spaces."])
        .exits(2)
        .says("subcrew revise");
}

#[test]
fn a_pending_task_finds_rulings_and_posts_in_its_brief() {
    let world = at_work();
    let topic = format!("issue:{}", text(&world.status()["tasks"][1]["id"]));
    world.subcrew(&["tell", "2", "Use tabs."]).exits(0);
    world
        .subcrew(&["forum", "post", &topic, "-m", "Mind the cache."])
        .exits(0);
    world.subcrew(&["tell", "2", ""]).exits(2).says("empty");
    world.signal("go");
    world.wait(0);
    let brief = world.prompt("implementer.2.0.1");
    assert!(
        brief.contains("Use tabs.") && brief.contains("Mind the cache."),
        "{brief}"
    );
}
