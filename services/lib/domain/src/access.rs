//! Who may send which command: outside agents, holders of tokens, workers and the forge service.

pub mod forge;
pub mod scope;
pub mod tokens;
pub mod workers;
