//! What an earlier build has stored opens whole, and what a later one has stored is left alone.
//!
//! Each sample in `tests/stored` was written by the real program, with the scripted agent.

mod machine;
mod newer;
mod write;

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde_json::{Value, json};
use subcrew_tests::{
    deployed::{source, tool},
    world::{nats_server, text, until},
};

use machine::{HOME, Machine};

/// What the program that wrote a sample showed of it, by command line.
const SHOWN: &str = "shown.json";
const BACKUP: &str = "backup";
const EVENTS: &str = "events --json";

/// A format's samples, oldest first. It gets another when the home gains files that older versions pass over.
fn archives(format: u32) -> impl Iterator<Item = PathBuf> {
    let suffixes = [String::new()]
        .into_iter()
        .chain((2..).map(|it| format!("-{it}")));
    suffixes.map(move |it| source(&format!("tests/stored/format-{format}{it}.tar.gz")))
}

/// Every sample, each on a machine of its own.
fn samples(nats: &Path) -> impl Iterator<Item = Machine> {
    let fresh = Machine::new(nats);
    fresh.subcrew("up").exits(0);
    let written = (1..=fresh.format()).flat_map(|format| {
        let written = Vec::from_iter(archives(format).take_while(|it| it.exists()));
        assert!(!written.is_empty(), "`just store-sample` writes a sample");
        written
    });
    written.map(move |archive| {
        let machine = Machine::new(nats);
        machine.tar(&["--no-same-owner", "-xmzf", archive.to_str().unwrap()]);
        machine
    })
}

/// A later version may show more fields, and nothing else may differ.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, field) in fields {
                assert_holds(&now[name], field, &format!("{place}/{name}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_holds(now, then, &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

fn shows_all_and_finishes(machine: &Machine) {
    let world = &machine.world;
    let shown: Value = serde_json::from_slice(&fs::read(world.path(SHOWN)).unwrap()).unwrap();
    let (run, before) = (text(&shown["run"]), world.turns().len());
    for (line, then) in shown["output"].as_object().unwrap() {
        let mut now = machine.json(line);
        if let (EVENTS, Value::Array(events)) = (&**line, &mut now) {
            events.truncate(then.as_array().unwrap().len());
        }
        assert_holds(&now, then, line);
    }
    // These come from blobs.
    let of_task = |key: usize| text(&shown["tasks"][key - 1]);
    let story = machine.subcrew(&format!("show {}", of_task(1)));
    story
        .exits(0)
        .says("Why this task exists")
        .says("+implementer 1 0");
    let transcript = machine.subcrew(&format!("logs {}", of_task(2)));
    transcript.exits(0).says("Report of 2.");
    assert_eq!(machine.json("admin rebuild --json")["repaired"], json!([]));

    world.signal("reopened");
    machine.subcrew(&format!("wait {run}")).exits(3);
    machine.subcrew(&format!("approve {}", of_task(3))).exits(0);
    let ended = machine.json(&format!("wait {run} --json"));
    machine.subcrew(&format!("verify {run}")).exits(0);
    let tasks = (1..=4).map(|key| format!("task-{key}.txt"));
    let files = ["README".into(), "migrations/1.sql".into()];
    assert_eq!(
        world.files(&ended),
        Vec::from_iter(files.into_iter().chain(tasks))
    );
    let mut turns = world.turns().split_off(before);
    turns.retain(|turn| turn.starts_with("implementer") || turn.starts_with("spec"));
    let rest = ["spec-reviewer 2 0", "implementer 4 0", "spec-reviewer 4 0"];
    assert_eq!(turns, rest, "nothing is done twice");
    assert!(
        world
            .prompt("implementer.4.0.1")
            .contains("Words of part 4.")
    );

    let claimed = text(&shown["claimed"]);
    machine.subcrew(&format!("issues close {claimed}")).exits(0);
    let ready = machine.json("issues ready --tag by-hand --json");
    assert_eq!(ready[0]["title"], "Waits for it");

    let schedule = || machine.json("schedule list --json")[0].take();
    assert_holds(&schedule(), &shown["schedule"], "the schedule");
    // Only a machine whose clock is behind the writer's finds it not due.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis();
    if now > shown["due_ms"].as_u64().unwrap().into() {
        until("the schedule's run has a plan", || {
            schedule()["last"]["state"] == "waiting"
        });
    }
}

fn opens_each_home(nats: &Path) {
    for machine in samples(nats) {
        shows_all_and_finishes(&machine);
        let kept = machine.world.variable("implementer.4.0.1", "STARTED_WITH");
        assert_eq!(kept.as_deref(), Some("this"), "the run's environment");
    }
}

#[test]
fn each_stored_home_opens_whole_and_its_run_is_finished() {
    opens_each_home(&nats_server());
}

#[test]
fn a_newer_nats_server_opens_them_too() {
    opens_each_home(&tool("nats-server"));
}

#[test]
fn each_stored_mirror_stands_in_for_its_store() {
    let mut opened = 0;
    for machine in samples(&nats_server()) {
        let home = machine.world.path(HOME);
        if home.join("mirror").exists() {
            fs::remove_dir_all(home.join("nats")).unwrap();
            shows_all_and_finishes(&machine);
            opened += 1;
        }
    }
    assert!(opened > 0);
}

#[test]
fn each_stored_backup_is_restored_whole_and_its_run_is_finished() {
    for machine in samples(&nats_server()) {
        // As before an upgrade: no scheduler of this version has seen the store.
        machine.with_the_store("backup /srv/before");
        fs::remove_dir_all(machine.world.path(HOME)).unwrap();
        machine.with_the_store(&format!("restore /srv/{BACKUP}"));
        // A backup needs no scheduler, though NATS has restarted.
        machine.with_the_store("backup /srv/again");
        shows_all_and_finishes(&machine);
    }
}
