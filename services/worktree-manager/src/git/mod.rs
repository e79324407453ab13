//! The `git` program, a project's clone and its remote.

mod command;
mod deposit;
mod diff;
pub mod directory;
mod edits;
mod landmarks;
mod remote;
mod repository;

pub use command::{Git, Output, fields, longest_silence};
pub use directory::Author;
pub use edits::edits;
pub use remote::{Remote, Update};
pub use repository::{Merge, Repository};
