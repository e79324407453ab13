//! Jobs: which are requested, who holds them, what a worker is told, and what follows a report.

pub mod admin;
pub mod admission;
pub mod apply;
pub mod assignment;
pub mod claim;
pub mod consult;
pub mod provider;
pub mod recovery;
pub mod report;
pub mod routes;
pub mod setback;
pub mod state;
pub mod timers;
