//! Numbers, times and names, as people read them.

use std::time::{Duration, SystemTime};

use subcrew_proto::{self as pb, Outcome};

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A commit's abbreviation.
pub fn short(sha: &str) -> &str {
    sha.get(..10).unwrap_or(sha)
}

pub fn duration(ms: i64) -> String {
    match ms.max(0) / 1000 {
        0 => "<1s".into(),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// RFC 3339, in UTC.
pub fn time(ms: i64) -> String {
    const YEAR_10000_MS: i64 = 253_402_300_800_000;
    let since = Duration::from_millis(ms.clamp(0, YEAR_10000_MS - 1) as u64);
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + since).to_string()
}

/// Empty where the agent reports none.
pub fn tokens(usage: &pb::Usage) -> String {
    match usage.input_tokens + usage.cached_tokens + usage.output_tokens {
        0 => String::new(),
        count @ ..1000 => count.to_string(),
        count @ ..999_950 => format!("{:.1}k", count as f64 / 1e3),
        count => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// Empty where the agent reports none.
pub fn cost(usage: &pb::Usage) -> String {
    let cost = usage.cost_usd.map(|usd| format!("${usd:.2}"));
    cost.unwrap_or_default()
}

/// "12.3k tokens" and "$0.42", as far as they are known.
pub fn spending(usage: Option<pb::Usage>) -> Vec<String> {
    let usage = usage.unwrap_or_default();
    let tokens = Some(tokens(&usage)).filter(|tokens| !tokens.is_empty());
    let tokens = tokens.map(|tokens| format!("{tokens} tokens"));
    let cost = usage.cost_usd.map(|_| cost(&usage));
    tokens.into_iter().chain(cost).collect()
}

/// What commands accept for a node.
pub fn handle(node: &pb::Node) -> &str {
    if node.key.is_empty() {
        &node.id
    } else {
        &node.key
    }
}

/// "2 of 3 tasks merged", of the tasks that the run was to do. A divided one counts by its parts.
fn tally(run: &pb::Run) -> String {
    let tagged = |task: &pb::Node, tag| task.tags.iter().any(|own| own == tag);
    // A graph that was built by hand has no keys, nor has a goal's research.
    let keyed = run.tasks.iter().any(|task| !task.key.is_empty());
    let counts = |task: &&pb::Node| match keyed {
        _ if task.outcome() == Outcome::Expanded => false,
        true => !task.key.is_empty(),
        false => !tagged(task, "kind:synth") && task.lens() == pb::Lens::Unspecified,
    };
    let planned = || run.tasks.iter().filter(counts);
    let done = match planned().any(|task| task.no_change || tagged(task, "flow:research")) {
        true => "done",
        false => "merged",
    };
    let count = |outcome| planned().filter(|task| task.outcome() == outcome).count();
    let (merged, all) = (count(Outcome::Success), counted(planned().count(), "task"));
    let others = [(Outcome::Failure, "failed"), (Outcome::Skipped, "skipped")];
    let others = others
        .into_iter()
        .filter(|(outcome, _)| count(*outcome) > 0);
    let others = others.map(|(outcome, word)| format!(", {} {word}", count(outcome)));
    format!("{merged} of {all} {done}{}", others.collect::<String>())
}

/// The tally, the time and the spending, as of `now_ms`.
pub fn totals(run: &pb::Run, now_ms: i64) -> String {
    let running = run.state() == pb::RunState::Running;
    let until = if running { now_ms } else { run.since_ms };
    let mut parts = vec![tally(run), duration(until - run.started_ms)];
    parts.extend(spending(run.usage));
    parts.join(", ")
}
