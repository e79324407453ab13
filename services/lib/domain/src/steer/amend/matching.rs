//! Which of a run's tasks each task of an edited plan is, and how the two differ.

use std::{collections::BTreeMap, sync::Arc};

use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, Outcome, plan_report::Task};

use crate::board::Node;

/// Of what a task loses, and of what it gains.
const MOST_LINES: usize = 40;
const LINE_BYTES: usize = 400;

/// A task's lines, without what changes when it is ticked off or renumbered, or is saved by another editor.
pub fn wording(title: &str, text: &str) -> Vec<String> {
    let is_order = regex::regex!(
        r"(?i)^[\W_]*(depends|depends on|dependencies|blocked by)\W*:([\W\d_]|none|and|tasks?|phases?|T)*$"
    );
    let is_status = regex::regex!(
        r"(?i)^\W*status\W*:\W*(done|completed?|finished|closed|open|pending|to.?do|in.progress|not started)?\W*$"
    );
    let plain = |line: &str| line.replace('\u{a0}', " ").trim_end().to_owned();
    let mut lines = text.lines().map(plain).filter(|line| !line.is_empty());
    let first = lines.next().map(|line| beside_title(&plain(title), &line));
    let lines = [plain(title)].into_iter().chain(first).chain(lines);
    lines
        .filter(|line| !line.is_empty() && !is_order.is_match(line) && !is_status.is_match(line))
        .map(|it| it.replace("[x]", "[ ]").replace("[X]", "[ ]"))
        .collect()
}

/// What a task's first line says besides its number, its title and a stamp such as "✅ DONE".
fn beside_title(title: &str, line: &str) -> String {
    let number = regex::regex!(
        r"(?i)^[\s#*+-]*(\[.\]\*?)?[\s*]*(task\s+\w[\w.]*|T\d+|\d+(\.\d*)+|\d+\))?[\s:.*–—-]*"
    );
    let is_stamp = regex::regex!(r"(?i)^\W*(done|completed?)?\W*$");
    let line = number.replace(line, "");
    let rest = match line.split_once(title) {
        Some((before, after)) if !title.is_empty() => format!("{before}{after}"),
        _ => line.into(),
    };
    match is_stamp.is_match(&rest) {
        true => String::new(),
        false => rest,
    }
}

/// For each task, its node. Keys are often positions, which shift when a task is put in or taken
/// out, so a task is first known by its words, then by its title, and only then by its key. A task
/// that is paired with finished work is never done, so there its words or its title must agree.
pub fn pair(tasks: &[Task], nodes: &[Arc<Node>]) -> Vec<Option<Arc<Node>>> {
    type Mark = fn(&str, &str, &str) -> Vec<String>;
    let key_and_words: Mark = |key, title, text| [vec![key.into()], wording(title, text)].concat();
    let words: Mark = |_, title, text| wording(title, text);
    let key_and_title: Mark = |key, title, _| vec![key.into(), title.into()];
    let title: Mark = |_, title, _| vec![title.into()];
    let body: Mark = |_, title, text| wording(title, text).into_iter().skip(1).collect();
    let key: Mark = |key, _, _| vec![key.into()];
    let any: fn(&Node) -> bool = |_| true;
    let open: fn(&Node) -> bool = |it| !is_done(it);
    let marks = [
        (key_and_words, any),
        (words, any),
        (key_and_title, open),
        (title, open),
        (key_and_title, any),
        (title, any),
        (body, open),
        (key, open),
    ];
    let (mut paired, mut left) = (vec![None; tasks.len()], nodes.to_vec());
    for (mark, may_pair) in marks {
        let (mut by_mark, candidates) = (BTreeMap::<_, Vec<_>>::new(), std::mem::take(&mut left));
        for node in candidates.into_iter().rev() {
            let pb::NodeCreated {
                key, title, body, ..
            } = &*node.spec;
            match mark(key, title, body) {
                mark if may_pair(&node) && !mark.is_empty() => {
                    by_mark.entry(mark).or_default().push(node)
                }
                _ => left.push(node),
            }
        }
        for (task, node) in tasks.iter().zip(&mut paired).filter(|(_, it)| it.is_none()) {
            let same = by_mark.get_mut(&mark(&task.key, &task.title, &task.text));
            *node = same.and_then(Vec::pop);
        }
        left.extend(by_mark.into_values().flatten());
        left.sort_by_key(|node| node.number);
    }
    paired
}

/// Its work is merged, or is its parts' by now.
pub fn is_done(node: &Node) -> bool {
    matches!(node.outcome, Some(Outcome::Success | Outcome::Expanded))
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
