//! The benchmarks of `docs/performance.md`. Each drives the real `subcrew` program and a real
//! nats-server, and prints its figures beside a baseline from the same run. Agents are scripted.
//!
//! Nothing here passes or fails on a time. A run that does not succeed ends the program.
#![allow(clippy::unwrap_used)]

mod agent;
mod bare_git;
mod client;
mod commands;
mod containment;
mod figures;
mod gaps;
mod hosts;
mod idle;
mod issues;
mod merges;
mod runs;
mod simulated;
mod site;
mod start;
mod workers;

use std::{env, process::ExitCode};

const BENCHMARKS: [(&str, fn()); 10] = [
    ("gaps", gaps::measure),
    ("containment", containment::measure),
    ("runs", runs::measure),
    ("merges", merges::measure),
    ("issues", issues::measure),
    ("commands", commands::measure),
    ("workers", workers::measure),
    ("hosts", hosts::measure),
    ("start", start::measure),
    ("idle", idle::measure),
];

fn main() -> ExitCode {
    subcrew_sandbox::process::keep_if_asked();
    let args: Vec<_> = env::args().skip(1).collect();
    if let [first, log, turn_ms] = &args[..]
        && first == agent::ASKED
    {
        agent::take_turn(log, turn_ms.parse().unwrap());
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
