//! Who may send which command: outside agents, holders of tokens, and workers.

pub mod scope;
pub mod tokens;
pub mod workers;
