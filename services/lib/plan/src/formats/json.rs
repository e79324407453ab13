//! What the JSON formats share: objects that know their line, and numbers that stay as written.

use serde_json::Value;

use crate::{
    PlanError, TaskState,
    draft::Draft,
    error::Place,
    text::{
        self, Page,
        fields::{Label, entries, fields},
        paths,
    },
};

/// The member that [`parse`] adds to each object.
pub const LINE: &str = "\u{1}line";

pub fn starts(text: &str) -> bool {
    pattern!(r#"^\s*(?:\[\s*)?\{\s*(?:["}]|$)"#).is_match(text)
}

/// Parses JSON that starts at `place`. A number with a fraction becomes a string, since `4.10` as
/// an id is not `4.1`.
pub fn parse(text: &str, place: Place) -> Result<Value, PlanError> {
    let token = pattern!(r#""(?:[^"\\\n]|\\.)*"?|\{|\n|-?\d+\.\d+(?:[eE][+-]?\d+)?"#);
    let mut line = place.line;
    let mut marked = String::with_capacity(text.len() + text.len() / 8);
    let mut copied = 0;
    for found in token.find_iter(text) {
        let replacement = match found.as_str() {
            "\n" => {
                line += 1;
                continue;
            }
            "{" if text[found.end()..].trim_start().starts_with('"') => {
                format!(r#"{{"\u0001line":{line},"#)
            }
            other if other.starts_with(['"', '{']) => continue,
            number => format!("\"{number}\""),
        };
        marked.push_str(&text[copied..found.start()]);
        marked.push_str(&replacement);
        copied = found.end();
    }
    marked.push_str(&text[copied..]);
    serde_json::from_str(&marked).map_err(|error| {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or(&message);
        Place {
            line: place.line + error.line().saturating_sub(1),
            ..place
        }
        .error(
            format!("this is not valid JSON: {cause}"),
            "repair the file, or export it again from its tool",
        )
    })
}

/// Where the object starts.
pub fn place<'a>(object: &Value, outer: Place<'a>) -> Place<'a> {
    let line = object[LINE]
        .as_u64()
        .and_then(|line| usize::try_from(line).ok());
    Place {
        line: line.unwrap_or(outer.line),
        ..outer
    }
}

/// A value as text; a list as one line for each entry.
pub fn string(value: &Value) -> String {
    match value {
        Value::String(text) => text::normalize(text).replace('\0', ""),
        Value::Number(number) => number.to_string(),
        Value::Array(entries) => entries
            .iter()
            .map(|entry| format!("- {}", string(entry)))
            .collect::<Vec<_>>()
            .join("\n"),
        Value::Object(members) => {
            let members = members.iter().filter(|(name, _)| *name != LINE);
            members
                .map(|(name, value)| format!("{}: {}", text::title(name), string(value)))
                .collect::<Vec<_>>()
                .join("; ")
        }
        Value::Bool(value) => value.to_string(),
        Value::Null => String::new(),
    }
}

/// A list's entries. One value on its own counts as a list of one.
pub fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(entries) => entries,
        Value::Null => &[],
        other => std::slice::from_ref(other),
    }
}

pub fn key(object: &Value, place: Place) -> Result<String, PlanError> {
    let key = string(&object["id"]).trim().to_owned();
    let usable = |c: char| c.is_alphanumeric() || "-_.:/+@".contains(c);
    if key.is_empty() || key.len() > 200 || !key.chars().all(usable) {
        return Err(place.error(
            "this entry has no usable \"id\"",
            "give it a number, or a word without spaces",
        ));
    }
    Ok(key)
}

pub fn state(draft: &mut Draft, object: &Value, place: Place) -> TaskState {
    let status = string(&object["status"]);
    TaskState::from_word(&status).unwrap_or_else(|| {
        draft.warn(
            place,
            format!("the status {status:?} is unknown, so this task will run"),
        );
        TaskState::Open
    })
}

/// A member's text under a label, or nothing if it is empty.
pub fn labelled(label: &str, value: &Value) -> String {
    let text = string(value);
    match text.trim() {
        "" => String::new(),
        _ => format!("**{label}:**\n{text}"),
    }
}

/// The files that a description lists under `Files:`.
pub fn files(text: &str) -> Vec<String> {
    if !pattern!(r"(?i)files?\b").is_match(text) {
        return Vec::new();
    }
    let page = Page::new("", text);
    let entries = entries(&page, &fields(&page, page.all()), Label::Files).into_iter();
    // Such a list is often the first sentence of a paragraph.
    let declared =
        entries.map(|(_, entry)| paths::entry(entry.split(". ").next().unwrap_or(entry)));
    declared.flatten().flatten().collect()
}
