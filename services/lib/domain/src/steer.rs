//! What a run's owner changes while it works, or afterwards. Whatever comes of it is checked and
//! reviewed like any other work, and nothing that is merged is done again.

pub mod amend;
pub mod apply;
pub mod by_hand;
pub mod more_work;
pub mod retry;
pub mod revise;
pub mod sync;
pub mod tell;
