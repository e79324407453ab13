//! Nodes and their edges, as a plan lays them out or as people edit them.

pub mod adoption;
pub mod apply;
pub mod issues;
pub mod plan;
pub mod protocol;
pub mod state;
