//! Decisions that name the state on which they were made.

pub mod apply;
pub mod seen;
pub mod state;
