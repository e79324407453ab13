//! The benchmarks of `docs/performance.md`. Each drives the real `subcrew` program and a real
//! nats-server, and prints its figures beside a baseline from the same run. Agents are scripted.
//!
//! Nothing here passes or fails on a time. A run that does not succeed ends the program.
#![allow(clippy::unwrap_used)]

mod agent;
mod bare_git;
mod figures;
mod gaps;
mod growth;
mod hosts;
mod idle;
mod large;
mod merges;
mod projects;
mod runs;
mod simulated;
mod site;
mod start;

use std::{env, process::ExitCode};

const BENCHMARKS: [(&str, fn()); 10] = [
    ("runs", runs::measure),
    ("cargo", projects::cargo),
    ("npm", projects::npm),
    ("large", large::measure),
    ("growth", growth::measure),
    ("gaps", gaps::measure),
    ("merges", merges::measure),
    ("hosts", hosts::measure),
    ("start", start::measure),
    ("idle", idle::measure),
];

fn main() -> ExitCode {
    let args: Vec<_> = env::args().skip(1).collect();
    if let [first, log, turn_ms, tests] = &args[..]
        && first == agent::ASKED
    {
        agent::take_turn(log, turn_ms.parse().unwrap(), tests);
        return ExitCode::SUCCESS;
    }
    let names = BENCHMARKS.map(|(name, _)| name);
    if let Some(unknown) = args.iter().find(|arg| !names.contains(&arg.as_str())) {
        eprintln!("there is no benchmark {unknown:?}; there are {names:?}");
        return ExitCode::from(2);
    }
    for (name, measure) in BENCHMARKS {
        if args.is_empty() || args.iter().any(|arg| arg == name) {
            println!("\n{name}");
            measure();
        }
    }
    ExitCode::SUCCESS
}

/// Whatever `work` has spawned ends with it.
fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Runtime::new().unwrap().block_on(work)
}
