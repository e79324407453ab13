//! The protocol's commands, by which people and outside agents work on the graph.
//!
//! Refusals begin with the words that scripts written for `mu issues` match.

mod fields;
mod forum;
mod links;
mod status;

pub use fields::{create, edit, removes};
pub use forum::{node_of_topic, post};
pub use links::link;
pub use status::{claim, close, open};
