//! Where a project's money and time went, as a table and as JSON. `by` is what a row stands for.

use serde_json::{Value, json};
use subcrew_proto as pb;
use subcrew_view::usage::{dollars, tokens};

use super::{counted, duration, json::or_null, time};
use crate::terminal::{Page, Tone};

pub fn page(usage: &pb::GetUsageResponse, by: &str, width: usize) -> Page {
    let mut page = Page::new();
    let Some(total) = usage.total.as_ref().filter(|_| !usage.rows.is_empty()) else {
        page.text("Nothing was used.");
        return page;
    };
    let by = by.to_uppercase();
    let title = if usage.rows.iter().any(|row| !row.title.is_empty()) {
        "TITLE"
    } else {
        ""
    };
    let heads = [
        &by, "TURNS", "INPUT", "CACHED", "OUTPUT", "COST", "AGENTS", "CHECKS", "WAITING", title,
    ];
    let toned = |tone, cells: [String; 10]| Vec::from(cells.map(|cell| (tone, cell)));
    let mut rows = vec![toned(Tone::Faint, heads.map(String::from))];
    rows.extend(usage.rows.iter().map(|row| toned(Tone::Plain, cells(row))));
    rows.push(toned(Tone::Strong, cells(total)));
    page.table(&rows, width);
    if total.unpriced_turns > 0 {
        let turns = counted(total.unpriced_turns as usize, "turn");
        let note = format!(
            "The cost leaves out {turns} whose agent reported none, and had no price under [prices]."
        );
        page.blank().line(Tone::Warning, note);
    }
    page
}

fn cells(row: &pb::UsageRow) -> [String; 10] {
    let count = |input_tokens| {
        tokens(&pb::Usage {
            input_tokens,
            ..Default::default()
        })
    };
    let spent = |ms: u64| (ms > 0).then(|| duration(ms as i64));
    let dash = |figure: Option<String>| figure.unwrap_or("-".into());
    [
        row.name.clone(),
        dash((row.turns > 0).then(|| row.turns.to_string())),
        dash(count(row.input_tokens)),
        dash(count(row.cached_tokens)),
        dash(count(row.output_tokens)),
        dash(row.cost_usd.map(dollars)),
        dash(spent(row.agents_ms)),
        dash(spent(row.checks_ms)),
        dash(spent(row.waiting_ms)),
        row.title.clone(),
    ]
}

pub fn json(usage: &pb::GetUsageResponse, by: &str, since_ms: Option<i64>) -> Value {
    let row = |row: &pb::UsageRow| {
        json!({
            "name": row.name,
            "title": or_null(&row.title),
            "turns": row.turns,
            "input_tokens": row.input_tokens,
            "cached_tokens": row.cached_tokens,
            "output_tokens": row.output_tokens,
            "cost_usd": row.cost_usd,
            "unpriced_turns": row.unpriced_turns,
            "agents_ms": row.agents_ms,
            "checks_ms": row.checks_ms,
            "waiting_ms": row.waiting_ms,
        })
    };
    json!({
        "by": by,
        "since": since_ms.map(time),
        "rows": usage.rows.iter().map(row).collect::<Value>(),
        "total": usage.total.as_ref().map(row),
    })
}
