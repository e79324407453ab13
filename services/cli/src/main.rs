//! The `subcrew` program: its arguments and the terminal. It starts the daemon and the MCP server.
//!
//! A command talks to the gateway over gRPC and holds no rule of the process. Only `finish` moves
//! the user's checkout, and only `backup`, `restore`, `recover` and `gc` touch the bus or its store.

mod args;
mod branch_action;
mod clock;
mod commands;
mod follow;
mod issues;
mod own_branches;
mod project_of;
mod remote;
mod terminal;
mod view;

use subcrew_client::{error, preflight, project, server, session, variables};
use subcrew_daemon::signals;

use args::Args;
use error::{Exit, Result};
use terminal::Page;

fn main() {
    subcrew_sandbox::process::keep_if_asked();
    subcrew_client::notice::show_with(terminal::show_notice);
    let exit = run().unwrap_or_else(|error| {
        terminal::note(&terminal::error_page(&error));
        error.exit()
    });
    std::process::exit(exit as i32);
}

fn run() -> Result<Exit> {
    let args = match Args::read() {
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
        subcrew_daemon::detach()?;
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(args.execute());
    // A thread may still be waiting for a line or a lock.
    runtime.shutdown_background();
    exit
}
