//! Gates: which risks hold a node back, and who has lifted them. Only a person ever does.

pub mod apply;
mod detect;
mod hold;
pub mod lift;
pub mod state;
mod trailers;

pub use detect::{of_work, patterns};
pub use hold::{after_approval, needs_a_person, open_classes, raised, unlifted};
pub use trailers::{Carried, carried, hands_over, keep_gates};
