//! Runs other programs for subcrew: process supervision, the sandbox, and an adapter for each
//! kind of agent.
//!
//! It knows nothing of the board, the bus or git, and does not interpret an agent's reply.

mod adapter;
mod agent;
mod excerpt;
mod mask;
pub mod process;
mod sandbox;
mod script;
mod turn;

use std::ffi::{OsStr, OsString};

pub use adapter::run;
pub use agent::{Agent, Capabilities, Program};
pub use mask::{Mask, Search, Secret, well_known_key};
pub use sandbox::{Caches, Sandbox, SandboxMode, probe_sandbox};
pub use script::{is_script, scripts_in};
pub use turn::{Access, Ended, Ending, Seen, Turn, Usage};

/// A child's whole environment. Nothing is inherited, and programs are looked up in its `PATH`.
pub type Environment = Vec<(OsString, OsString)>;

/// The value that a child would see, unless it is empty.
fn variable<'a>(env: &'a Environment, name: &str) -> Option<&'a OsStr> {
    let (_, value) = env.iter().rfind(|(key, _)| key == name)?;
    (!value.is_empty()).then_some(value)
}
