//! Pure functions of text: agents' replies, the risks in a diff, a check's output, and globs.
//!
//! The crate has no I/O, and knows nothing of the board. What follows from its findings is `domain`'s.

pub mod check_changes;
pub mod check_output;
pub mod glob;
pub mod leftovers;
pub mod lock_files;
pub mod ownership;
pub mod packet;
pub mod reply;
pub mod risks;
pub mod text;
