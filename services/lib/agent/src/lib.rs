//! Runs one turn of an agent, with an adapter for each kind.
//!
//! It knows nothing of the board, the bus or git, and does not interpret an agent's reply.

mod adapter;
mod agent;
mod excerpt;
mod meter;
mod turn;

pub use adapter::{examine, run};
pub use agent::{Agent, Capabilities};
pub use meter::Meter;
pub use subcrew_proto::Program;
pub use turn::{Access, Ended, Ending, Seen, TurnRequest, Usage};
