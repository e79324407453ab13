//! Issues as people read them.

use console::truncate_str;
use subcrew_proto::{self as pb, Word};

use super::json::{self, outcome};
use crate::{
    clock,
    terminal::{Page, Shown},
    view,
};

/// In UTC, to the minute.
pub fn minute(ms: i64) -> String {
    view::time(ms)[..16].replace('T', " ")
}

pub fn age(ms: i64) -> String {
    const DAY: i64 = 86_400;
    let seconds = (clock::now_ms().saturating_sub(ms) / 1000).max(1);
    let units = [
        (30 * DAY, "mo"),
        (7 * DAY, "w"),
        (DAY, "d"),
        (3600, "h"),
        (60, "m"),
    ];
    let unit = units.into_iter().find(|(length, _)| seconds >= *length);
    let (length, name) = unit.unwrap_or((1, "s"));
    format!("{}{name}", seconds / length)
}

pub fn cut(text: &str, width: usize) -> String {
    truncate_str(text, width, "…").into()
}

/// With no rows, it says that there are no `things`.
pub fn table(heads: &[&str], rows: Vec<Vec<String>>, things: &str) -> Page {
    let is_empty = rows.is_empty();
    let mut page = Page::listing(heads, rows);
    if is_empty {
        page.text(format!("(no {things})"));
    }
    page
}

/// What a write did. `fields` are those that an update named.
pub fn written(verb: &str, issue: &pb::Issue, fields: &[&str]) -> Shown {
    let (id, status, age) = (&issue.id, issue.status().word(), age(issue.updated_ms));
    let mut words = vec![format!(
        "{verb}: {id} status={status} p={} updated={age}",
        issue.priority
    )];
    words.extend(outcome(issue).map(|outcome| format!("outcome={outcome}")));
    words.extend((!fields.is_empty()).then(|| format!("fields={}", fields.join(","))));
    words.push(format!("title=\"{}\"", cut(&issue.title, 56)));
    Shown::line(json::issue(issue), words.join(" "))
}

pub fn issues(issues: &[pb::Issue]) -> Page {
    let row = |issue: &pb::Issue| {
        vec![
            issue.id.clone(),
            issue.status().word(),
            issue.priority.to_string(),
            age(issue.updated_ms),
            cut(&issue.title, 44),
            issue.tags.join(","),
        ]
    };
    let heads = ["ID", "STATUS", "P", "UPD", "TITLE", "TAGS"];
    table(&heads, issues.iter().map(row).collect(), "issues")
}

pub fn issue(issue: &pb::Issue) -> Page {
    let (status, priority, updated) = (issue.status().word(), issue.priority, issue.updated_ms);
    let (at, age) = (minute(updated), age(updated));
    let mut page = Page::of(format!("ID: {}", issue.id));
    page.text(format!("Title: {}", issue.title))
        .text(format!(
            "Status: {status}  Priority: {priority}  Updated: {at} ({age})"
        ))
        .text(format!(
            "Outcome: {}",
            outcome(issue).as_deref().unwrap_or("-")
        ))
        .text(format!("Tags: {}", issue.tags.join(", ")));
    if !issue.run.is_empty() {
        page.text(format!("Run: {}", issue.run));
    }
    if !issue.deps.is_empty() {
        page.text("Deps:");
    }
    for dep in &issue.deps {
        page.text(format!("  - {} -> {}", dep.link().word(), dep.target));
    }
    if !issue.body.is_empty() {
        page.blank().block(0, &issue.body);
    }
    page
}
