//! Issues as people read them.

use console::truncate_str;
use subcrew_proto::{self as pb, Word};

use super::json::outcome;
use crate::{
    clock,
    terminal::{self, Page, Tone},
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

pub fn line(text: impl AsRef<str>) -> Page {
    let mut page = Page::new();
    page.line(Tone::Plain, text);
    page
}

/// With no rows, it says that there are no `things`.
pub fn table<const N: usize>(
    heads: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    things: &str,
) -> Page {
    let mut all = vec![heads.map(|head| (Tone::Faint, head.to_owned())).to_vec()];
    all.extend(rows.map(|row| row.map(|cell| (Tone::Plain, cell)).to_vec()));
    let mut page = Page::new();
    page.table(&all, terminal::width());
    if all.len() == 1 {
        page.line(Tone::Plain, format!("(no {things})"));
    }
    page
}

/// What a write did. `fields` are those that an update named.
pub fn written(verb: &str, issue: &pb::Issue, fields: &[&str]) -> Page {
    let (id, status, age) = (&issue.id, issue.status().word(), age(issue.updated_ms));
    let mut words = vec![format!(
        "{verb}: {id} status={status} p={} updated={age}",
        issue.priority
    )];
    words.extend(outcome(issue).map(|outcome| format!("outcome={outcome}")));
    words.extend((!fields.is_empty()).then(|| format!("fields={}", fields.join(","))));
    words.push(format!("title=\"{}\"", cut(&issue.title, 56)));
    line(words.join(" "))
}

pub fn issues(issues: &[pb::Issue]) -> Page {
    let row = |issue: &pb::Issue| {
        [
            issue.id.clone(),
            issue.status().word(),
            issue.priority.to_string(),
            age(issue.updated_ms),
            cut(&issue.title, 44),
            issue.tags.join(","),
        ]
    };
    table(
        ["ID", "STATUS", "P", "UPD", "TITLE", "TAGS"],
        issues.iter().map(row),
        "issues",
    )
}

pub fn issue(issue: &pb::Issue) -> Page {
    let (status, priority, updated) = (issue.status().word(), issue.priority, issue.updated_ms);
    let mut lines = vec![
        format!("ID: {}", issue.id),
        format!("Title: {}", issue.title),
        format!(
            "Status: {status}  Priority: {priority}  Updated: {} ({})",
            minute(updated),
            age(updated)
        ),
        format!("Outcome: {}", outcome(issue).as_deref().unwrap_or("-")),
        format!("Tags: {}", issue.tags.join(", ")),
    ];
    lines.extend((!issue.run.is_empty()).then(|| format!("Run: {}", issue.run)));
    lines.extend((!issue.deps.is_empty()).then(|| "Deps:".into()));
    let deps = issue.deps.iter();
    lines.extend(deps.map(|dep| format!("  - {} -> {}", dep.link().word(), dep.target)));
    let mut page = Page::new();
    for line in lines {
        page.line(Tone::Plain, line);
    }
    if !issue.body.is_empty() {
        page.blank().block(0, &issue.body);
    }
    page
}
