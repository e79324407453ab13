//! Asks: nodes that wait for a person. What each offers is a table in [`subcrew_proto::Offers`].

pub mod apply;
pub mod open;
pub mod settle;
pub mod state;
