//! Turns typed facts into words, and into the summaries that every client shows.
//!
//! The rules call it to fill the text fields of events, and the gateway to fill the `view` of a run,
//! a node and an ask. It is pure, knows no board, and decides nothing.

pub mod ask;
pub mod attention;
pub mod board;
pub mod event;
pub mod evidence;
pub mod forge;
pub mod markdown;
pub mod milestone;
pub mod node;
pub mod packet;
pub mod path;
pub mod pull_request;
pub mod report;
pub mod run;
pub mod text;
pub mod times;
pub mod usage;
pub mod wait;
pub mod warning;
