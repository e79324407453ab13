//! Gates: which risks hold a node back, and who has lifted them. Only a person ever does.

pub mod detect;
pub mod hold;
pub mod trailers;

pub use detect::{of_work, open_classes, patterns};
pub use hold::{raised, unlifted};
pub use trailers::{Carried, carried, hands_over, keep_gates};
