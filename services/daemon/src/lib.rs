//! Starts and stops the services. In local mode, one background process for each home supervises a
//! private NATS server and every service. With `serve`, a process runs one service of a cluster.
//!
//! It holds no rule, and is the only crate that imports every service.

mod background;
mod nats;
mod probes;
pub mod serve;
mod service;
pub mod signals;
mod stack;
pub mod store;
pub mod variables;

pub use background::{detach, serve_all};
pub use nats::NatsServer;
pub use stack::Stack;

/// 122 random bits.
fn secret() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
