//! The rules, through the crate's public functions alone.
#![allow(clippy::unwrap_used)]

mod admin;
mod base;
mod batches;
mod by_hand;
mod check_changes;
mod check_output;
mod expansions;
mod finishing;
mod flakes;
mod gates;
mod globs;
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
mod no_change;
mod protocol;
mod providers;
mod raised_risks;
mod random_replies;
mod replies;
mod reviews;
mod risks;
mod runs;
mod schedules;
mod sizes;
mod snapshots;
mod turns;
mod workers;
