//! A run from its start to its end: its plan, budget, sandbox, final review and branch.

pub mod apply;
pub mod branch_action;
pub mod budget;
pub mod ending;
pub mod finish;
pub mod hand_over;
pub mod lenses;
pub mod locate;
pub mod milestone;
pub mod notices;
pub mod only_task;
pub mod past_reviews;
pub mod pause;
pub mod planning;
pub mod proof;
pub mod sandbox;
pub mod start;
pub mod state;
