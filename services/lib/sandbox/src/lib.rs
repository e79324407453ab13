//! Runs other programs so that they reach only what they need, and leave no process behind.
//!
//! A [`Sandbox`] says what a program may have. One of two [`Kind`]s enforces that, and a proxy is its
//! only way to the network. The crate knows nothing of agents, the board, the bus or git.

mod blocked;
mod bubblewrap;
mod containment;
mod entry;
pub mod environment;
mod files;
mod home;
#[cfg(target_os = "linux")]
mod landlock;
mod mask;
mod network;
mod policy;
mod probe;
pub mod process;
mod scratch;
mod script;

pub use blocked::Blocked;
pub use environment::{Environment, variable};
pub use mask::{Mask, Masking, Search, Secret};
pub use network::{Endpoint, KnownHosts, Learning, Network};
pub use policy::{Kind, Sandbox, SandboxMode};
pub use probe::probe;
pub use scratch::remove_folder;
pub use script::{is_script, scripts_in};

/// Defines a regular expression that is compiled on first use.
macro_rules! pattern {
    ($name:ident, $pattern:literal) => {
        static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
    };
}
use pattern;
