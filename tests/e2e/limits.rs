//! Each stated limit: what is at it works, and what is past it is refused by name and changes nothing.

mod busy;
mod grpc;
mod wire;

use std::fs::{self, File};

use subcrew_tests::world::{World, plan, text};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

fn filler(bytes: usize) -> String {
    "x".repeat(bytes)
}

fn log(world: &World) -> String {
    world.subcrew(&["events", "--json"]).exits(0).stdout
}

#[test]
fn titles_tags_topics_and_authors_have_their_limits() {
    let world = World::new();
    let root = world.subcrew(&["issues", "create", "Root", "--json"]);
    let root = root.exits(0).json();
    let root = text(&root["id"]);
    // With `node:agent`, which every new issue gets.
    let tags = |count| {
        (1..count)
            .map(|n| format!("t{n}"))
            .collect::<Vec<_>>()
            .join(",")
    };
    let (create, update) = (["issues", "create"], ["issues", "update", root]);
    let post = ["forum", "post", "-m", "Hello"];
    let case = |start: &[&str], more: &[&str], value: &dyn Fn(usize) -> String, limit, words| {
        let with = |size| world.subcrew(&[start, more, &[&value(size)]].concat());
        let before = log(&world);
        with(limit + 1).exits(1).says(words);
        assert_eq!(log(&world), before);
        with(limit).exits(0);
    };
    case(&create, &[], &filler, 4 * KIB, "the title is over 4 KiB");
    case(
        &update,
        &["--title"],
        &filler,
        4 * KIB,
        "the title is over 4 KiB",
    );
    case(&create, &["One", "-t"], &filler, KIB, "a tag is over 1 KiB");
    case(&update, &["--add-tag"], &filler, KIB, "a tag is over 1 KiB");
    case(
        &create,
        &["One", "--tags"],
        &tags,
        1000,
        "at most 1000 tags",
    );
    case(&post, &[], &filler, KIB, "the topic is over 1 KiB");
    case(
        &post,
        &["a", "--author"],
        &filler,
        KIB,
        "the author is over 1 KiB",
    );
}

#[test]
fn issues_nest_a_hundred_deep() {
    let world = World::new();
    let create =
        |more: &[&str]| world.subcrew(&[&["issues", "create", "One", "--json"], more].concat());
    let mut last = create(&[]).exits(0).json();
    for _ in 1..100 {
        last = create(&["--parent", text(&last["id"])]).exits(0).json();
    }
    let (last, loose) = (text(&last["id"]), create(&[]).exits(0).json());
    let before = log(&world);
    create(&["--parent", last])
        .exits(1)
        .says("at most 100 deep");
    let moved = world.subcrew(&["issues", "dep", text(&loose["id"]), "parent", last]);
    moved.exits(1).says("at most 100 deep");
    assert_eq!(log(&world), before);
}

#[test]
fn a_plan_past_a_limit_starts_nothing() {
    let world = World::new();
    let refused = |words| {
        world
            .subcrew(&["run", "plan.md", "--yes"])
            .exits(2)
            .says(words);
        assert!(!world.path("state/nats").exists());
    };
    let file = File::create(world.path("repo/plan.md")).unwrap();
    file.set_len(32 * MIB as u64 + 1).unwrap();
    refused("(32 MiB)");
    world.write("plan.md", &"- [ ] a\n".repeat(50_001));
    refused("limit of 50000 tasks");
}

#[test]
fn a_reply_past_its_limit_keeps_its_start_and_its_end() {
    let world = World::new();
    world.write("plan.md", &plan(2, true));
    let reply = |bytes| format!("Start\n{}\nSTATUS: DONE", filler(bytes - 19));
    for (task, bytes) in [(1, 256 * KIB), (2, 256 * KIB + 1)] {
        fs::write(world.spool(&format!("reply-{task}")), reply(bytes)).unwrap();
    }
    world.agent("implementer*) implement >/dev/null; cat $SPOOL/reply-$task ;;");
    let run = world.run(0);
    let replies = world.events("implementer_replied");
    let [whole, cut] = [0, 1].map(|task| {
        let of_task = replies
            .iter()
            .find(|event| event["node"] == run["tasks"][task]["id"]);
        text(&of_task.unwrap()["data"]["reply"])
    });
    assert!(whole == reply(256 * KIB));
    assert!(cut.len() <= 256 * KIB && cut.contains("[... left out ...]"));
    assert!(cut.starts_with("Start") && cut.ends_with("STATUS: DONE"));
}
