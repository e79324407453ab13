//! The work protocol through `issues` and `forum`. Where a run takes part, its agent is scripted.

mod commands;
mod graphs;
mod guards;
mod races;

use std::fs;

use serde_json::Value;
use subcrew_tests::world::{Outcome, Started, World, program, text};

const SPAWN: &str = "kind:spawn,ctx:clean";
const ASK: &str = "kind:ask,ctx:human,actor:user";

/// Runs a command line that has no word with a space in it.
#[track_caller]
fn call(world: &World, line: &str) -> Outcome {
    call_with(world, "", line)
}

#[track_caller]
fn call_with(world: &World, token: &str, line: &str) -> Outcome {
    let mut command = world.command(program(), &Vec::from_iter(line.split(' ')));
    command.env("SUBCREW_TOKEN", token);
    Started::new(command).wait()
}

#[track_caller]
fn json(world: &World, line: &str) -> Value {
    call(world, &format!("{line} --json")).exits(0).json()
}

/// Returns the new issue's id.
#[track_caller]
fn create(world: &World, arguments: &str) -> String {
    text(&json(world, &format!("issues create {arguments}"))["id"]).into()
}

/// One field of each record that a command lists.
#[track_caller]
fn listed(world: &World, line: &str, field: &str) -> Vec<String> {
    let records = json(world, line);
    let records = records.as_array().unwrap().iter();
    records.map(|record| text(&record[field]).into()).collect()
}

#[track_caller]
fn token(world: &World, id: &str) -> String {
    let made = call(world, &format!("issues token {id}")).exits(0);
    made.stdout.trim_end().into()
}

/// The command fails as the protocol's commands do, with an error that has these words.
#[track_caller]
fn refused(world: &World, token: &str, line: &str, words: &str) {
    let done = call_with(world, token, line);
    assert_eq!(
        (done.code, &*done.stderr),
        (Some(1), ""),
        "{line}: {}",
        done.stdout
    );
    let error = done.json();
    assert!(text(&error["error"]).contains(words), "{line}: {error}");
}

/// An issue that obeys the protocol, if `tags` are those of a kind. It owns the file `title`, and the
/// scripted agent finds that title in the spool under the id.
#[track_caller]
fn node(world: &World, title: &str, parent: &str, tags: &str) -> String {
    let parent = if parent.is_empty() {
        String::new()
    } else {
        format!(" --parent {parent}")
    };
    let tags = format!("proto:hierarchical-work-v1,file:{title},{tags}");
    let id = create(
        world,
        &format!("{title} -b Acceptance:works --tags {tags}{parent}"),
    );
    if tags.contains("kind:root") || tags.contains("kind:ask") {
        json(
            world,
            &format!("issues update {id} --remove-tag node:agent"),
        );
    }
    fs::write(world.spool(&id), title).unwrap();
    id
}
