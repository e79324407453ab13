//! The board and every rule of the process.
//!
//! [`decide`] turns a command into events and [`apply`] turns events into the board. Both are pure:
//! the crate has no I/O, clock, randomness or async. Time and a seed for fresh ids arrive inside the
//! command. A scheduler decides through a [`Batch`], and applies through [`Board::absorb`].
//!
//! Each concept has a folder, with its `state`, its `apply`, and its rules in the other files. State
//! imports only state, and `apply` only state and `apply`; `tests/domain/imports.rs` holds them to that.

mod access;
mod advance;
mod answers;
mod apply;
mod ask;
mod batch;
mod board;
mod decide;
mod draft;
mod forge;
mod gate;
mod graph;
mod ids;
mod job;
mod limits;
mod moves;
mod outlook;
mod run;
mod schedule;
mod steer;
mod task;
mod wording;

pub use access::forge::from_forge;
pub use access::workers::from_worker;
pub use apply::{ApplyError, apply};
pub use batch::Batch;
pub use board::Board;
pub use decide::decide;
pub use forge::{feedback::MOST_FEEDBACK, pull_request::checked as check_pull_request};
pub use gate::keep_gates;
pub use graph::plan::{check_runnable, waves};
pub use job::{admission::most_checks, consult::MOST_RESEARCH_TASKS, provider, routes::tiers};
pub use limits::check_size;
pub use outlook::outlook;
pub use run::{
    past_reviews::{PastReview, past_reviews},
    proof,
};
pub use subcrew_view::warning::unsaved as describe_unsaved;
pub use wording::blocked as describe_blocked;

/// Differs between any two versions of the rules. A stored [`Board`] is good only for its own.
pub const RULES: &str = env!("RULES");
