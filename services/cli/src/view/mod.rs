//! Draws runs, nodes, plans and events for the terminal. All but `progress` is pure.

mod amendment;
mod ask;
mod delivery;
mod ending;
pub mod eval;
mod event;
mod forge;
mod node;
mod plan;
mod progress;
mod proof;
mod review;
pub mod schedules;
mod status;
pub mod usage;

pub use amendment::amendment;
pub use ask::{commands, question};
pub use delivery::Delivery;
pub use ending::{base_moved, ending};
pub use event::Narrator;
pub use node::{Blobs, node};
pub use plan::plan;
pub use progress::Progress;
pub use proof::Verified;
pub use review::review;
pub use status::status;
pub use subcrew_client::view::json;
pub use subcrew_view::report::{has_only_planned, report};
pub use subcrew_view::text::{counted, duration, short, time};

#[cfg(test)]
mod tests;
