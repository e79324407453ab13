//! How large a plan may be.

use std::fmt::Display;

use crate::PlanError;

/// The most bytes in a plan and its companions together.
pub const MAX_BYTES: usize = 32 << 20;
/// The most tasks in a plan.
pub const MAX_TASKS: usize = 50_000;
/// The most dependencies in a plan, once ranges and groups are spelled out.
const MAX_DEPENDENCIES: usize = 2_000_000;

fn at_most(count: usize, limit: usize, place: impl Display, what: &str) -> Result<(), PlanError> {
    if count <= limit {
        return Ok(());
    }
    Err(PlanError::new(
        place,
        format!("the plan is over the limit of {limit} {what}"),
    )
    .with_hint("split it into smaller plans and run them one after another"))
}

pub(crate) fn bytes(count: usize, place: impl Display) -> Result<(), PlanError> {
    at_most(count, MAX_BYTES, place, "bytes (32 MiB)")
}

pub(crate) fn tasks(count: usize, place: impl Display) -> Result<(), PlanError> {
    at_most(count, MAX_TASKS, place, "tasks")
}

pub(crate) fn dependencies(count: usize, place: impl Display) -> Result<(), PlanError> {
    at_most(count, MAX_DEPENDENCIES, place, "dependencies")
}
