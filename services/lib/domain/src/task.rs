//! A code task's way from its first turn to its merge, and the reviews of merged work.

pub mod apply;
pub mod check;
pub mod evidence;
pub mod expansion;
pub mod fix;
pub mod implement;
pub mod merge;
pub mod merge_queue;
pub mod no_change;
pub mod red_base;
pub mod review;
pub mod state;
pub mod unsaved;
