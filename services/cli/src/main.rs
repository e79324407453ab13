//! The `subcrew` program: the commands, local mode, and `serve`.
//!
//! A command talks to the gateway over gRPC and holds no rule of the process. Only `finish` moves
//! the user's checkout. Only `local`, `service`, `serve`, `probes` and `backup` touch the bus.

mod args;
mod clock;
mod commands;
mod errand;
mod error;
mod follow;
mod git;
mod issues;
mod local;
mod mcp;
mod preflight;
mod probes;
mod project;
mod remote;
mod server;
mod service;
mod session;
mod signals;
mod terminal;
mod variables;
mod view;

use clap::Parser;

use args::Args;
use error::{Exit, Result};
use terminal::Page;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn main() {
    subcrew_sandbox::process::keep_if_asked();
    let exit = run().unwrap_or_else(|error| {
        terminal::note(&error.page());
        error.exit()
    });
    std::process::exit(exit as i32);
}

fn run() -> Result<Exit> {
    let args = match Args::try_parse() {
        Ok(args) => args,
        // It quotes the arguments, which may hold anything.
        Err(error) if error.use_stderr() => {
            if let Some(exit) = issues::refuse_arguments(&error) {
                return Ok(exit);
            }
            terminal::note(Page::new().block(0, &error.to_string()));
            return Ok(Exit::Usage);
        }
        Err(help) => help.exit(),
    };
    if args.is_background() {
        local::detach()?;
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(args.execute());
    // A thread may still be waiting for a line or a lock.
    runtime.shutdown_background();
    exit
}
