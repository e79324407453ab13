//! `[limits]`.

use subcrew_proto as pb;

use crate::{ConfigError, document::Table};

const MINUTE_MS: u32 = 60_000;

/// The scheduler's limits, and the check's time-out, which travels with the workspace.
pub fn read(top: &Table) -> Result<(pb::Limits, u32), ConfigError> {
    let table = top.table("limits")?;

    table.allow(&[
        "agents",
        "checks",
        "fix_rounds",
        "merge_rounds",
        "crash_retries",
        "backoff",
        "turn_timeout",
        "stall_timeout",
        "check_timeout",
        "starts_per_minute",
        "spend_usd",
    ])?;
    let count = |key, least, default| table.get(key).map_or(Ok(default), |v| v.count(least));
    let time = |key, least, default| table.get(key).map_or(Ok(default), |v| v.duration(least));
    let limits = pb::Limits {
        agents: count("agents", 1, 4)?,
        checks: count("checks", 1, 0)?,
        fix_rounds: count("fix_rounds", 0, 3)?,
        merge_rounds: count("merge_rounds", 0, 3)?,
        crash_retries: count("crash_retries", 0, 3)?,
        backoff_ms: time("backoff", 0, 5_000)?,
        turn_timeout_ms: time("turn_timeout", 1, 45 * MINUTE_MS)?,
        stall_timeout_ms: time("stall_timeout", 1, 0)?,
        starts_per_minute: count("starts_per_minute", 1, 0)?,
        spend_usd: table.get("spend_usd").map_or(Ok(0.0), |v| v.dollars())?,
    };
    Ok((limits, time("check_timeout", 1, 30 * MINUTE_MS)?))
}
