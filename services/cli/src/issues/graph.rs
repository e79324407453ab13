//! Issues as a tree, and as a graph in Mermaid and DOT. Edges to other issues are left out.

use std::collections::{HashMap, HashSet};

use subcrew_proto::{self as pb, Link, Status, Word};

use super::{json::outcome, text::cut};
use crate::terminal::{Page, Tone};

fn standing(issue: &pb::Issue) -> String {
    match outcome(issue).filter(|_| issue.status() == Status::Closed) {
        Some(outcome) => outcome,
        None if issue.ready => "ready".into(),
        None => issue.status().word(),
    }
}

/// Each as its source, type and target.
fn edges(issues: &[pb::Issue]) -> Vec<(&pb::Issue, Link, &str)> {
    let ids: HashSet<_> = issues.iter().map(|issue| issue.id.as_str()).collect();
    let edges = issues.iter().flat_map(|issue| {
        let deps = issue.deps.iter();
        deps.map(move |dep| (issue, dep.link(), dep.target.as_str()))
    });
    edges
        .filter(|(_, _, target)| ids.contains(target))
        .collect()
}

pub fn tree(issues: &[pb::Issue]) -> Page {
    let (mut children, mut blockers) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    let mut nested = HashSet::new();
    for (source, link, target) in edges(issues) {
        if link == Link::Parent {
            children.entry(target).or_default().push(source);
            nested.insert(&source.id);
        } else {
            blockers.entry(target).or_default().push(source.id.as_str());
        }
    }
    let tops = issues.iter().filter(|issue| !nested.contains(&issue.id));
    let mut waiting: Vec<_> = tops.rev().map(|issue| (0, issue)).collect();
    let mut page = Page::new();
    if issues.is_empty() {
        page.text("(no issues)");
    }
    while let Some((depth, issue)) = waiting.pop() {
        let (indent, id) = ("  ".repeat(depth), issue.id.as_str());
        let (standing, title) = (standing(issue), cut(&issue.title, 80));
        page.span(Tone::Plain, format!("{indent}{id} [{standing}] {title}"));
        if let Some(blockers) = blockers.get(id) {
            page.span(Tone::Faint, format!("  (after {})", blockers.join(", ")));
        }
        page.blank();
        let below = children.remove(id).unwrap_or_default();
        waiting.extend(below.into_iter().rev().map(|child| (depth + 1, child)));
    }
    page
}

/// A title in which all that a graph's language might read is a numbered entity, after `opening`.
fn label(title: &str, opening: &str) -> String {
    let shown = |c: char| match c {
        _ if c.is_control() || c.is_whitespace() => " ".into(),
        _ if c.is_ascii_punctuation() && !".,-/".contains(c) => {
            format!("{opening}{};", u32::from(c))
        }
        _ => c.to_string(),
    };
    cut(title, 80).chars().map(shown).collect()
}

pub fn mermaid(issues: &[pb::Issue]) -> Page {
    let name = |id: &str| id.replace('-', "_");
    let mut page = Page::of("flowchart TD");
    for issue in issues {
        let (id, title, standing) = (&issue.id, label(&issue.title, "#"), standing(issue));
        page.text(format!("  {}[\"{id} {standing}<br>{title}\"]", name(id)));
    }
    for (source, link, target) in edges(issues) {
        let (source, target) = (name(&source.id), name(target));
        let edge = match link {
            Link::Parent => format!("  {target} -.- {source}"),
            Link::Blocks | Link::Unspecified => format!("  {source} --> {target}"),
        };
        page.text(edge);
    }
    page
}

pub fn dot(issues: &[pb::Issue]) -> Page {
    let mut page = Page::new();
    page.block(0, "digraph issues {\n  node [shape=box];");
    for issue in issues {
        // Graphviz reads entities first and backslashes second.
        let title = label(&issue.title, "&#").replace("&#92;", "\\\\");
        let (id, standing) = (&issue.id, standing(issue));
        page.text(format!("  \"{id}\" [label=\"{id} {standing}\\n{title}\"];"));
    }
    for (pb::Issue { id, .. }, link, target) in edges(issues) {
        let edge = match link {
            Link::Parent => format!("  \"{target}\" -> \"{id}\" [style=dotted, arrowhead=none];"),
            Link::Blocks | Link::Unspecified => format!("  \"{id}\" -> \"{target}\";"),
        };
        page.text(edge);
    }
    page.text("}");
    page
}
