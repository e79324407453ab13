//! Which of a run's tasks each task of an edited plan is, and how the two differ.

use std::{collections::BTreeMap, sync::Arc};

use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, plan_report::Task};

use crate::board::Node;

/// Of what a task loses, and of what it gains.
const MOST_LINES: usize = 40;
const LINE_BYTES: usize = 400;

/// A task's lines, without what changes when its boxes are ticked, its dependencies are renumbered, or
/// it is saved by another editor.
pub fn wording(title: &str, text: &str) -> Vec<String> {
    let is_order = regex::regex!(r"(?i)^\W*(depends on|dependencies|blocked by|status)\W*:");
    let lines = [title].into_iter().chain(text.lines()).map(str::trim_end);
    let lines = lines.filter(|line| !line.is_empty() && !is_order.is_match(line));
    lines
        .map(|it| it.replace("[x]", "[ ]").replace("[X]", "[ ]"))
        .collect()
}

/// For each task, its node. Keys are often positions, which shift when a task is put in or taken
/// out, so a task is first known by its words, then by its title, and only then by its key.
pub fn pair(tasks: &[Task], nodes: &[Arc<Node>]) -> Vec<Option<Arc<Node>>> {
    type Mark = fn(&str, &str, &str) -> Vec<String>;
    let marks: [Mark; 5] = [
        |key, title, text| [vec![key.into()], wording(title, text)].concat(),
        |_, title, text| wording(title, text),
        |key, title, _| vec![key.into(), title.into()],
        |_, title, _| vec![title.into()],
        |key, _, _| vec![key.into()],
    ];
    let (mut paired, mut left) = (vec![None; tasks.len()], nodes.to_vec());
    for mark in marks {
        let mut by_mark = BTreeMap::<_, Vec<_>>::new();
        for node in left.into_iter().rev() {
            let pb::NodeCreated {
                key, title, body, ..
            } = &*node.spec;
            by_mark
                .entry(mark(key, title, body))
                .or_default()
                .push(node);
        }
        for (task, node) in tasks.iter().zip(&mut paired).filter(|(_, it)| it.is_none()) {
            let same = by_mark.get_mut(&mark(&task.key, &task.title, &task.text));
            *node = same.and_then(Vec::pop);
        }
        left = by_mark.into_values().flatten().collect();
        left.sort_by_key(|node| node.number);
    }
    paired
}

/// The lines that only `old` has, and those that only `new` has.
pub fn difference(old: &[String], new: &[String]) -> (Vec<String>, Vec<String>) {
    let only = |these: &[String], others: &[String]| {
        let mut others = others.iter().fold(BTreeMap::new(), |mut counts, line| {
            *counts.entry(line).or_insert(0) += 1;
            counts
        });
        let only = these.iter().filter(|line| match others.get_mut(line) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => true,
        });
        let mut only = Vec::from_iter(only.map(|line| shorten(line, LINE_BYTES)));
        if let more @ 1.. = only.len().saturating_sub(MOST_LINES) {
            only.truncate(MOST_LINES);
            only.push(format!("({more} more lines)"));
        }
        only
    };
    (only(old, new), only(new, old))
}
