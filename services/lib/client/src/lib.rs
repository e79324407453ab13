//! A session with a gateway, for the command line and the MCP server: which project this is, how its
//! gateway is reached or started, and what must hold before a run starts.
//!
//! It holds no rule of the process, never touches the bus, and prints nothing by itself.

pub mod branch_review;
pub mod disk;
pub mod error;
pub mod forge;
pub mod home;
pub mod issues;
pub mod local;
pub mod notice;
pub mod preflight;
pub mod project;
pub mod run_input;
pub mod runs;
pub mod server;
pub mod session;
pub mod start;
pub mod variables;
pub mod view;
pub mod watch;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
