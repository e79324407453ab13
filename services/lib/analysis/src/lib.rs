//! Pure functions of text: agents' replies, the risks in a diff, a check's output, and globs.
//!
//! The crate has no I/O, and knows nothing of the board. What follows from its findings is `domain`'s.

/// Names the patterns that several functions share.
macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $source:literal;)*) => {
        $($(#[$doc])* pub(crate) static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| crate::text::pattern($source));)*
    };
}

pub mod check_changes;
pub mod check_output;
pub mod commit_message;
pub mod glob;
pub mod instructions;
pub mod leftovers;
pub mod lock_files;
pub mod order;
pub mod ownership;
pub mod packet;
pub mod purpose;
pub mod reply;
pub mod risks;
pub mod sha;
pub mod test_changes;
pub mod text;
