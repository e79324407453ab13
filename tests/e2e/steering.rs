//! A run stays open to its owner, while it works and afterwards.

mod amendments;
mod by_hand;
mod claude;
mod finding;
mod reviews;
mod revisions;
mod rulings;
mod syncs;

use serde_json::Value;
use subcrew_tests::world::{World, text};

/// `RUN/KEY`.
fn task(run: &Value, key: &str) -> String {
    format!("{}/{key}", text(&run["run"]))
}

/// The tasks that have had an implementer's turn, once for each turn.
fn implemented(world: &World) -> Vec<String> {
    let task = |turn: &String| Some(turn.strip_prefix("implementer ")?.split(' ').next()?.into());
    world.turns().iter().filter_map(task).collect()
}

fn edit(world: &World, file: &str, old: &str, new: &str) {
    let before = std::fs::read_to_string(world.path("repo").join(file)).unwrap();
    assert!(before.contains(old), "{file} lacks {old:?}");
    world.write(file, &before.replace(old, new));
}
