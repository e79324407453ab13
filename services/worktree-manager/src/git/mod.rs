//! A project's clone: its commits, diffs and merges, and the user's settings that apply to them.

mod check_changes;
mod diff;
pub mod directory;
mod edits;
mod import;
mod merge;
mod project_refs;
mod repository;
mod texts;
mod transfer;
mod tree;
mod user;

pub use directory::Author;
pub use edits::edits;
pub use import::Entry;
pub use merge::Merge;
pub use project_refs::ProjectRef;
pub use repository::Repository;
pub use subcrew_git::{Git, Remote, Update, fields, longest_silence};
pub use tree::{Files, Object, files, path, path_list};
pub use user::{KNOWN_FILES, UserSettings};
