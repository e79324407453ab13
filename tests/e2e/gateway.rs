//! A team's gateway: its public API, tokens, TLS, admin commands and Postgres.

mod access;
mod admin;
mod postgres;

use serde_json::Value;
use subcrew_tests::{
    deployed::tool,
    world::{Outcome, Started, World, program, text},
};

/// The address in a gateway's log, once it is there.
fn address(gateway: &Started) -> String {
    gateway.announced("listening on ")
}

/// Runs a command line whose words have no spaces, with one variable changed.
#[track_caller]
fn with(world: &World, (name, value): (&str, &str), line: &str) -> Outcome {
    let mut command = world.command(program(), &Vec::from_iter(line.split(' ')));
    command.env(name, value);
    Started::new(command).wait()
}

#[track_caller]
fn admin(world: &World, line: &str) -> Value {
    let line = format!("admin {line} --json");
    let done = world.subcrew(&Vec::from_iter(line.split(' ')));
    done.exits(0).json()
}

/// Returns the token's id and its secret.
#[track_caller]
fn token(world: &World, line: &str) -> (String, String) {
    let made = admin(world, &format!("token create {line}"));
    (text(&made["id"]).into(), text(&made["secret"]).into())
}

fn grpcurl(world: &World, args: &[&str]) -> Started {
    Started::new(world.command(tool("grpcurl"), args))
}
