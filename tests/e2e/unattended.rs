//! What lets a person start a run in the evening, and trust what is there in the morning.

mod finishing;
mod gates;
mod hand_over;
mod limits;
mod night;
mod schedules;
mod spending;

use std::fs;

use serde_json::Value;
use subcrew_tests::world::{World, text};

/// Task 1 also writes a migration, which its plan does not declare.
const MIGRATES: &str = "'implementer 1 0') mkdir migrations; echo 'ALTER TABLE t ADD c;' >migrations/1.sql; implement ;;";

/// Gives the world a bare repository as its origin, and returns that one's path.
fn add_origin(world: &World) -> String {
    let origin = world.path("origin.git").display().to_string();
    world.git(&["init", "-q", "--bare", "-b", "main", &origin]);
    world.git(&["remote", "add", "origin", &origin]);
    world.git(&["push", "-q", "origin", "main"]);
    origin
}

fn checked_out(world: &World, name: &str) -> Option<String> {
    fs::read_to_string(world.path("repo").join(name)).ok()
}

/// Each keyed task's outcome, or else its stage.
fn standings(run: &Value) -> Vec<&str> {
    let tasks = run["tasks"].as_array().unwrap().iter();
    let keyed = tasks.filter(|task| !task["key"].is_null());
    keyed
        .map(|task| task["outcome"].as_str().unwrap_or(text(&task["stage"])))
        .collect()
}
