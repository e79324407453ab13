//! What a file says that bears on the check, in a form in which two versions can be compared.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use super::files::{Files, Side};

#[derive(Default)]
pub struct Facts {
    /// Any difference in these is a change.
    pub fixed: Vec<Value>,
    /// There may be more of these afterwards, as of a workspace's members.
    pub kept: BTreeSet<String>,
}

impl Facts {
    pub fn of_lines<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        Self {
            fixed: lines.map(|line| line.trim().into()).collect(),
            ..Self::default()
        }
    }

    pub fn fix(&mut self, name: &str, value: Option<&Value>) {
        self.fixed
            .extend(value.map(|value| Value::Array(vec![name.into(), value.clone()])));
    }

    /// The items of a list, or the entries of a table. An item that begins with `!` excludes others.
    pub fn keep(&mut self, value: Option<&Value>) {
        match value {
            Some(Value::Array(items)) => items
                .iter()
                .filter_map(Value::as_str)
                .for_each(|item| self.keep_item(item)),
            Some(Value::Object(table)) => self
                .kept
                .extend(table.iter().map(|(name, value)| format!("{name} {value}"))),
            _ => {}
        }
    }

    pub fn keep_item(&mut self, item: &str) {
        match item.starts_with('!') {
            true => self.fixed.push(item.into()),
            false => self.kept.extend([item.to_owned()]),
        }
    }
}

/// Whether the change alters what `read` finds in a file. One that cannot be read has been altered.
/// `folder` is where the file's settings hold.
pub fn differ(
    files: &Files,
    path: &str,
    folder: &str,
    read: impl Fn(&str) -> Option<Facts>,
) -> bool {
    let [before, after] = [Side::Before, Side::After].map(|side| match files.text(side, path) {
        Some(text) => read(&text).filter(|_| !text.contains('\0')),
        None => Some(Facts::default()),
    });
    let is_a_start = |before: &Facts| before.fixed.is_empty() && !files.had_tests_in(folder);
    match (before, after) {
        (Some(before), _) if is_a_start(&before) => false,
        (Some(before), Some(after)) => {
            before.fixed != after.fixed || !before.kept.is_subset(&after.kept)
        }
        _ => true,
    }
}

pub fn json(text: &str) -> Option<Value> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
}

pub fn toml(text: &str) -> Option<Value> {
    toml::from_str(text).ok()
}

/// The lines that are neither blank nor comments.
pub fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    let is_comment = |line: &str| line == "#" || line.starts_with("# ") || line.starts_with("// ");
    text.lines()
        .filter(move |line| !line.trim().is_empty() && !is_comment(line.trim()))
}

/// Each line that matches, with the lines that are indented below it.
pub fn blocks<'a>(text: &'a str, start: &'a Regex) -> impl Iterator<Item = &'a str> {
    let mut open = None;
    code_lines(text).filter(move |line| {
        let indent = line.len() - line.trim_start().len();
        // A bracket that closes a list of parameters does not end the block.
        open = open.filter(|&outer| indent > outer || line.trim_start().starts_with(')'));
        open = open.or(start.is_match(line).then_some(indent));
        open.is_some()
    })
}
