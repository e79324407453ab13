//! The rules, through the crate's public functions alone.
#![allow(clippy::unwrap_used)]

mod admin;
mod batches;
mod by_hand;
mod expansions;
mod finishing;
mod gates;
mod goals;
mod graph;
mod hand_made;
mod hand_over;
mod jobs;
mod kit;
mod lenses;
mod limits;
mod merges;
mod nesting;
mod protocol;
mod providers;
mod reviews;
mod risks;
mod runs;
mod schedules;
mod sizes;
mod snapshots;
mod turns;
