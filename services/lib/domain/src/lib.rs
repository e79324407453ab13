//! The board and every rule of the process.
//!
//! [`decide`] turns a command into events and [`apply`] turns events into the board. Both are pure:
//! the crate has no I/O, clock, randomness or async. Time and a seed for fresh ids arrive inside the
//! command. A scheduler decides through a [`Batch`], and applies through [`Board::absorb`].

mod advance;
mod apply;
mod asks;
mod assignment;
mod batch;
mod board;
mod check_changes;
pub mod check_output;
mod commands;
mod cron;
mod draft;
mod gates;
mod glob;
mod ids;
pub mod leftovers;
mod limits;
pub mod lock_files;
mod merge_queue;
mod outlook;
mod ownership;
mod packets;
mod plan;
mod progress;
pub mod proof;
mod protocol;
pub mod provider;
mod reply;
mod results;
mod risks;
mod routes;
mod text;
mod wording;

pub use apply::{Unfit, apply};
pub use batch::Batch;
pub use board::Board;
pub use check_changes::{Side, mark_check_changes};
pub use commands::{decide, from_worker};
pub use gates::keep_gates;
pub use limits::check_size;
pub use outlook::outlook;
pub use plan::{check_runnable, waves};
pub use reply::{Author, citations, findings, raised_risks, said_status, words};
pub use results::MOST_RESEARCH_TASKS;
pub use risks::{Patterns, RISK_CLASSES, check_class, risks_of};
pub use text::shorten;
pub use wording::{blocked as describe_blocked, unsaved as describe_unsaved};

/// Differs between any two versions of the rules. A stored [`Board`] is good only for its own.
pub const RULES: &str = env!("RULES");
