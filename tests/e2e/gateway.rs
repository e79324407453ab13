//! A team's gateway: its public API, tokens, TLS, admin commands and Postgres.

mod access;
mod admin;
mod postgres;

use std::{env, path::Path};

use serde_json::Value;
use subcrew_tests::world::{Outcome, Started, World, program, text, until};

/// The address in a gateway's log, once it is there.
fn address(gateway: &Started) -> String {
    let find = || {
        let log = gateway.stderr();
        let (line, _) = log.split_once("listening on ")?.1.split_once('\n')?;
        Some(line.split_whitespace().next()?.to_owned())
    };
    until("the gateway listens", || find().is_some());
    find().unwrap()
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
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/tools");
    let tools = env::var_os("SUBCREW_TOOLS").map_or(tools, Into::into);
    let grpcurl = tools.join("bin/grpcurl");
    assert!(grpcurl.exists(), "run tests/tools/api.sh first");
    Started::new(world.command(grpcurl, args))
}
