//! What the formats share whose tasks are records, in JSON or YAML: objects that know their line, numbers
//! that stay as written, and the members that most tools have.

use serde_json::Value;

use crate::{
    PlanError, Task, TaskState,
    error::Place,
    text::{
        self, Page,
        fields::{Label, entries, fields},
        paragraphs, paths,
    },
};

/// The member that [`parse`] adds to each object.
pub const LINE: &str = "\u{1}line";

pub const DEPENDENCIES: [&str; 4] = ["dependsOn", "depends_on", "dependencies", "blockedBy"];

pub fn is_named(path: &str) -> bool {
    path.ends_with(".json") || path.ends_with(".jsonl")
}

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

/// The entries of a list of names, such as ids or paths.
pub fn words(value: &Value) -> impl Iterator<Item = String> {
    let words = list(value).iter().map(|it| string(it).trim().to_owned());
    words.filter(|word| !word.is_empty())
}

/// The ids that the record depends on.
pub fn waits(object: &Value) -> impl Iterator<Item = String> {
    DEPENDENCIES.iter().flat_map(|name| words(&object[name]))
}

pub fn is_key(key: &str) -> bool {
    let usable = |c: char| c.is_alphanumeric() || "-_.:/+@".contains(c);
    !key.is_empty() && key.len() <= 200 && key.chars().all(usable)
}

/// The record's id or, if it has no usable one, its place in the list.
pub fn key_or(object: &Value, number: usize) -> String {
    let key = Some(string(&object["id"]).trim().to_owned());
    key.filter(|key| is_key(key)).unwrap_or(number.to_string())
}

pub fn key(object: &Value, place: Place) -> Result<String, PlanError> {
    let key = string(&object["id"]).trim().to_owned();
    if !is_key(&key) {
        return Err(place.error(
            "this entry has no usable \"id\"",
            "give it a number, or a word without spaces",
        ));
    }
    Ok(key)
}

/// Gives the task its state, its kind and its files, from its record and from the text that it has.
pub fn describe(task: &mut Task, object: &Value) {
    let is = |name: &str| matches!(&*string(&object[name]).to_lowercase(), "true" | "yes" | "1");
    task.set_status(&string(&object["status"]));
    match () {
        () if ["passes", "done", "completed"].into_iter().any(is) => task.state = TaskState::Done,
        () if ["skipped", "skip", "deferred", "cancelled"]
            .into_iter()
            .any(is) =>
        {
            task.state = TaskState::Skipped
        }
        () if is("blocked") && task.is_open() => task.set_status("blocked"),
        () => {}
    }
    task.manual |= is("manual");
    for label in words(&object["labels"]).map(|label| label.to_lowercase()) {
        match &*label {
            "manual" | "human" | "ready-for-human" => task.manual = true,
            "blocked" | "needs-triage" | "needs-info" | "on-hold" | "wontfix" if task.is_open() => {
                task.set_status(&label)
            }
            _ => {}
        }
    }
    let kind = pattern!(r"(?im)^[\s*_-]*kind[*_]*:(.*)").captures(&task.text);
    if let Some(kind) = kind.map(|found| found[1].to_owned()) {
        task.set_kind(&kind);
    }
    task.files = files(&task.text);
}

/// A priority in words as a number from 1, the most urgent, to 5.
pub fn urgency(word: &str) -> Option<u32> {
    Some(match &*word.to_lowercase() {
        "critical" | "urgent" | "highest" => 1,
        "high" | "must" | "must-have" => 2,
        "medium" | "normal" | "should" | "should-have" => 3,
        "low" | "could" | "could-have" => 4,
        "lowest" => 5,
        _ => return None,
    })
}

/// All that a record says: the members in `plain` as they are, and the others, but for those in `unsaid`,
/// under their names. Tools and agents add members of their own.
pub fn text(object: &Value, plain: &[&str], unsaid: &[&str]) -> String {
    let members = object.as_object().into_iter().flatten();
    let others = members.filter(|(name, _)| {
        *name != LINE && ![plain, unsaid].iter().any(|it| it.contains(&name.as_str()))
    });
    let label = |name: &str| {
        let words = pattern!(r"([a-z])_?([A-Z])|_")
            .replace_all(name, "$1 $2")
            .to_lowercase();
        let mut letters = words.chars();
        text::title(
            &letters
                .next()
                .into_iter()
                .flat_map(char::to_uppercase)
                .chain(letters)
                .collect::<String>(),
        )
    };
    let others = others.map(|(name, value)| labelled(&label(name), value));
    paragraphs(plain.iter().map(|name| string(&object[name])).chain(others))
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
fn files(text: &str) -> Vec<String> {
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
