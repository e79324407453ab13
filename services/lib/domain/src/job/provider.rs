//! A provider's limits, which hold across projects and hosts: its starts per minute and its cool-down.
//!
//! The state lies outside every board. Runners read it, apply these rules, and write it back unless
//! another was first.

use subcrew_proto::{self as pb, ProviderState, SetbackKind};

/// A minute, and time for a counted start to become a running program, and for clocks that differ.
const WINDOW_MS: i64 = 63_000;
pub(crate) const LONGEST_BACKOFF_MS: i64 = 15 * 60_000;
/// A reset can be days away. Agents try again after this long, in case the account has been changed.
const LONGEST_COOL_DOWN_MS: i64 = 60 * 60_000;

/// Lets an agent start now, or says why and until when it must wait. The start counts if `cap` is not 0.
pub fn start(state: &mut ProviderState, name: &str, cap: u32, now: i64) -> Result<(), pb::Setback> {
    let wait = |resets_at_ms, words: String| {
        Err(pb::Setback {
            resets_at_ms,
            ..pb::Setback::new(SetbackKind::Throttled, words)
        })
    };
    if state.cools_until_ms > now {
        return wait(
            state.cools_until_ms,
            format!("{name} agents cool down after a rate limit or an outage"),
        );
    }
    if cap == 0 {
        return Ok(());
    }
    state.starts_ms.retain(|start| start + WINDOW_MS > now);
    state.starts_ms.sort_unstable();
    if let Some(in_the_way) = state.starts_ms.iter().nth_back(cap as usize - 1) {
        let words =
            format!("{name} agents are at their cap of {cap} a minute (limits.starts_per_minute)");
        return wait(in_the_way + WINDOW_MS, words);
    }
    state.starts_ms.push(now);
    Ok(())
}

/// An agent has met a rate limit or an outage. With no time of reset, the wait doubles while limits keep coming.
pub fn cool_down(state: &mut ProviderState, resets_at_ms: i64, backoff_ms: u32, now: i64) {
    let (first, last) = (i64::from(backoff_ms), state.cool_down_ms);
    let wait = match () {
        () if resets_at_ms > now => resets_at_ms - now,
        // This agent was under way when another met the same limit.
        () if now < state.cools_until_ms => return,
        () if now < state.cools_until_ms + last && last <= LONGEST_BACKOFF_MS => {
            (2 * last).min(LONGEST_BACKOFF_MS).max(first)
        }
        () => first,
    };
    let wait = wait.min(LONGEST_COOL_DOWN_MS);
    if now + wait > state.cools_until_ms {
        (state.cools_until_ms, state.cool_down_ms) = (now + wait, wait);
    }
}
