//! The rules, through the crate's public functions alone.
#![allow(clippy::unwrap_used)]

mod by_hand;
mod expansions;
mod goals;
mod graph;
mod hand_off;
mod jobs;
mod kit;
mod merges;
mod protocol;
mod reviews;
mod runs;
mod simulation;
mod turns;
