//! The worktree-manager: all of subcrew's git. It leases worktrees to its host's runners, saves their
//! work, runs checks, builds merges and publishes branches.
//!
//! It reports facts and decides nothing. It never touches the user's checkout, and never obeys
//! configuration or hooks that an agent could have written. Only `service` and `requests` talk to the
//! bus, and all state is on disk, so a restart loses none.

mod assignment;
mod blobs;
mod bookmark;
mod by_hand;
mod check;
mod damage;
mod disk;
mod evidence;
mod fault;
mod first_build;
mod format;
mod gc;
mod git;
mod hand_over;
mod hosts;
mod instructions;
mod jobs;
mod lease;
mod names;
mod open_work;
mod permits;
mod pool;
mod release;
mod requests;
mod service;
mod shell;
mod sweep;
mod sync;
#[cfg(test)]
mod tests;
mod unguarded;
mod worktree;

pub use gc::{FinishedRun, Freed, collect_garbage, remove_set_aside};
pub use git::{edits, files, longest_silence};
pub use names::Sha;
pub use service::serve;

#[cfg(test)]
use tests::main;
