//! The keys and values above a Markdown document.
//!
//! Each key is read by itself, so a fault under one that no reader asks for does no harm.

use std::{borrow::Cow, ops::Range};

use serde_json::Value;

use super::{Page, bullet, indent};
use crate::PlanError;

/// The YAML parser's time grows with the square of how deeply brackets nest.
const DEEPEST: usize = 500;

/// The lines of the first key that has one of `names`, which are in lower case and have no `-` or `_`.
pub fn lines(page: &Page, names: &[&str]) -> Option<Range<usize>> {
    let is_key = |&at: &usize| page.line(at).starts_with(char::is_alphabetic);
    let start = page.front_matter.clone().filter(is_key).find(|&at| {
        let key = page.line(at).split([':', '=']).next().unwrap_or("");
        names.contains(&&*key.to_lowercase().replace(['-', '_', ' '], ""))
    })?;
    let last = page.front_matter.end - 1;
    Some(start..(start + 1..last).find(is_key).unwrap_or(last))
}

/// Refuses a task's file that is empty, or whose front matter would be taken for text and so lose its
/// status and its dependencies.
pub fn check(page: &Page) -> Result<(), PlanError> {
    if page.text.trim().is_empty() {
        return Err(page
            .place(0)
            .error("this task's file is empty", "restore it, or remove it"));
    }
    let is_stray = |&at: &usize| {
        page.prose(at).is_some_and(|line| line.trim_end() == "---")
            && pattern!(r"^(?:id|phase|title):").is_match(page.line(at + 1))
    };
    match page
        .all()
        .find(is_stray)
        .filter(|_| page.front_matter.is_empty())
    {
        Some(line) => Err(page.place(line).error(
            "this front matter does not start the file, or is not closed",
            "put it first, between two lines of `---`",
        )),
        None => Ok(()),
    }
}

/// What follows the key on its line.
fn rest<'a>(page: &Page<'a>, line: usize) -> &'a str {
    let pair = page.line(line).split_once([':', '=']);
    pair.map_or("", |(_, value)| value.trim())
}

/// A value of one line, in YAML or TOML.
pub fn word<'a>(page: &Page<'a>, name: &str) -> Option<&'a str> {
    let value = rest(page, lines(page, &[name])?.start);
    let unquoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    Some(unquoted.unwrap_or(value))
}

/// A list's entries as they are written, each with its line. A list with no entries is `none`.
pub fn entries<'a>(page: &Page<'a>, names: &[&str]) -> Vec<(usize, &'a str)> {
    let Some(lines) = lines(page, names) else {
        return Vec::new();
    };
    let below = (lines.start + 1..lines.end).map_while(|at| Some((at, bullet(page.line(at))?)));
    match (rest(page, lines.start), Vec::from_iter(below)) {
        ("", entries) if entries.is_empty() => vec![(lines.start, "none")],
        ("", entries) => entries,
        (value, _) => vec![(lines.start, value)],
    }
}

/// A key's value as YAML. Null if there is no such key.
pub fn value(page: &Page, names: &[&str]) -> Result<Value, PlanError> {
    let Some(lines) = lines(page, names) else {
        return Ok(Value::Null);
    };
    let refuse = |line: usize, cause: &str| {
        page.place(lines.start + line).error(
            format!("the front matter is not valid YAML: {cause}"),
            "repair it; a value with special characters goes in quotes",
        )
    };
    let text = with_quotes(page, lines.clone());
    let mut depths = text.bytes().scan(0usize, |depth, byte| {
        *depth += usize::from(matches!(byte, b'[' | b'{'));
        *depth = depth.saturating_sub(usize::from(matches!(byte, b']' | b'}')));
        Some(*depth)
    });
    if depths.any(|depth| depth > DEEPEST) {
        return Err(refuse(0, "its brackets nest too deeply"));
    }
    match serde_yaml_ng::from_str(&text) {
        Ok(Value::Object(pair)) => Ok(pair.into_values().next().unwrap_or_default()),
        Ok(_) => Err(refuse(0, "a colon and a space must follow the key")),
        Err(error) => {
            let (line, cause) = (error.location().map(|at| at.line()), error.to_string());
            let cause = cause.split(" at line ").next().unwrap_or(&cause);
            Err(refuse(line.unwrap_or(1).saturating_sub(1), cause))
        }
    }
}

/// Agents write YAML by eye. This puts quotes around what it would refuse, as `a: b` and `@name`, cut
/// short, as `Fix #12`, or round, as `1.10`.
fn with_quotes(page: &Page, lines: Range<usize>) -> String {
    let pair = pattern!(r"^( *(?:- +)?)([A-Za-z_][A-Za-z0-9_-]*:(?: +|$))?(.*?)\s*$");
    let unsafe_plain =
        pattern!(r#"^[@`*&!%]|^[^"'\[{|>#].*(?:: |:$| #\S)|^\d+\.\d+$|^\[[^\]]*\] *[^\s#]"#);
    let mut text = String::new();
    // Lines that are deeper than this go on with the value above.
    let mut within = usize::MAX;
    for line in lines.map(|at| page.line(at)) {
        let line = match line.starts_with('\t') {
            true => Cow::Owned(" ".repeat(indent(line) / 2) + line.trim_start()),
            false => Cow::Borrowed(line),
        };
        let is_new = indent(&line) <= within && !line.trim().is_empty();
        match pair.captures(&line).filter(|_| is_new) {
            Some(found) if found.get(2).is_some() || found[1].contains('-') => {
                let (key, value) = (found.get(2).map_or("", |key| key.as_str()), &found[3]);
                within = match (value, key) {
                    ("", _) => usize::MAX,
                    (_, "") => indent(&line),
                    _ => found[1].len(),
                };
                text.extend([&found[1], key]);
                match unsafe_plain.is_match(value) {
                    true => text += &format!("'{}'", value.replace('\'', "''")),
                    false => text += value,
                }
            }
            _ => text += &line,
        }
        text.push('\n');
    }
    text
}
