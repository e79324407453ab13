//! Tokens and cost. Each is `None` where the agent reports none.

use subcrew_proto as pb;

pub fn tokens(usage: &pb::Usage) -> Option<String> {
    match usage.input_tokens + usage.cached_tokens + usage.output_tokens {
        0 => None,
        count @ ..1000 => Some(count.to_string()),
        count @ ..999_950 => Some(format!("{:.1}k", count as f64 / 1e3)),
        count => Some(format!("{:.1}M", count as f64 / 1e6)),
    }
}

pub fn cost(usage: &pb::Usage) -> Option<String> {
    usage.cost_usd.map(|usd| format!("${usd:.2}"))
}

/// "12.3k tokens" and "$0.42", as far as they are known.
pub fn spending(usage: Option<pb::Usage>) -> Vec<String> {
    let usage = usage.unwrap_or_default();
    let tokens = tokens(&usage).map(|tokens| format!("{tokens} tokens"));
    tokens.into_iter().chain(cost(&usage)).collect()
}
