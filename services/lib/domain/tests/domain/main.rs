//! The rules, through the crate's public functions alone.
#![allow(clippy::unwrap_used)]

mod graph;
mod jobs;
mod kit;
mod merges;
mod reviews;
mod runs;
mod simulation;
mod turns;
