//! The `git` program, a project's clone and its remote.

mod check_changes;
mod command;
mod deposit;
mod diff;
pub mod directory;
mod edits;
mod landmarks;
mod merge;
mod project_refs;
mod remote;
mod repository;
mod tree;
mod user;

pub use command::{Git, Output, fields, longest_silence};
pub use directory::Author;
pub use edits::edits;
pub use merge::Merge;
pub use project_refs::ProjectRef;
pub use remote::{Remote, Update};
pub use repository::Repository;
pub use tree::{Files, Object, path, path_list};
pub use user::{KNOWN_FILES, UserSettings};
