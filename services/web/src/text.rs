//! Reads what people, agents and programs wrote, so that the page need not. Whatever comes out, the
//! page draws as text.

pub mod diff;
pub mod markdown;
pub mod terminal;
