//! Task Master's `tasks.json`, with one list for each tag or, in older files, one list.

use std::collections::HashSet;

use serde_json::Value;

use super::{companion, json};
use crate::{
    PlanError, Task,
    brief::Passage,
    draft::Draft,
    limits,
    order::Basis,
    status::Status,
    text::{Page, paragraphs, references::Span},
};

/// Where Task Master notes the tag in use.
pub const STATE: &str = "../state.json";
const DEFAULT_TAG: &str = "master";

pub fn read<'a>(
    page: &Page<'a>,
    companions: &[Page],
    tag: Option<&str>,
) -> Result<Draft<'a>, PlanError> {
    let top = page.place(0);
    let root = json::parse(page.text, top)?;
    let mut draft = Draft::new(page.path);
    let state = companion::find(companions, "state.json")
        .and_then(|state| json::parse(state.text, top).ok());
    let current = state
        .as_ref()
        .and_then(|state| state["currentTag"].as_str());
    let list = choose(&mut draft, page, &root, tag, current)?;
    let about = if list["metadata"].is_object() {
        &list["metadata"]
    } else {
        &list["meta"]
    };
    draft.title = about["projectName"].as_str().map(str::to_owned);
    let description = json::string(&about["description"]);
    // Task Master writes a description of its own for each tag.
    if !description.is_empty()
        && !pattern!(r"^(?:Tasks (?:for \S+ context|live here)|Tag created)").is_match(&description)
    {
        draft
            .context
            .push(Passage::new("", description, json::place(about, top).line));
    }

    let entries = json::list(if list.is_array() {
        list
    } else {
        &list["tasks"]
    });
    limits::tasks(entries.len(), page.path)?;
    let keys = entries
        .iter()
        .map(|entry| json::key(entry, json::place(entry, top)));
    let keys = keys.collect::<Result<Vec<_>, _>>()?;
    let known: HashSet<&str> = keys.iter().map(String::as_str).collect();
    // `3.2` is a part of task 3, unless a task has that id.
    let owner = |id: &str| {
        Span::one(
            id.split_once('.')
                .filter(|_| !known.contains(id))
                .map_or(id, |(task, _)| task),
        )
    };
    for (entry, key) in entries.iter().zip(&keys) {
        let place = json::place(entry, top);
        let mut task = Task {
            key: key.clone(),
            ..task(entry)
        };
        json::describe(&mut task, entry);
        if task.title.is_empty() && draft.doubts.is_empty() {
            draft.doubt(
                place,
                "this task has no \"title\", so the file may not be Task Master's",
            );
        }
        draft.push(task, place)?;
        for id in dependencies(entry) {
            let on = owner(&id);
            let basis = if on.first == id {
                Basis::Field
            } else {
                Basis::Prose
            };
            draft.link(key, vec![on], basis, place);
        }
        for subtask in json::list(&entry["subtasks"]) {
            // A subtask names its siblings by plain numbers, and others' subtasks by dotted ones.
            let others = dependencies(subtask)
                .filter(|id| id.contains('.'))
                .map(|id| owner(&id));
            let on: Vec<Span> = others.filter(|on| on.first != *key).collect();
            if !on.is_empty() {
                draft.link(key, on, Basis::Derived, json::place(subtask, place));
            }
        }
    }
    draft.order_by_links();
    Ok(draft)
}

/// The object that holds the tasks: that of the tag asked for, in use, or there is by default.
fn choose<'v>(
    draft: &mut Draft,
    page: &Page,
    root: &'v Value,
    asked: Option<&str>,
    current: Option<&str>,
) -> Result<&'v Value, PlanError> {
    let members = root
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, list)| (name.as_str(), list));
    let mut tags: Vec<(&str, &Value)> = members
        .filter(|(_, list)| list["tasks"].is_array())
        .collect();
    if (root.is_array() || root["tasks"].is_array()) && !root[DEFAULT_TAG]["tasks"].is_array() {
        tags.insert(0, (DEFAULT_TAG, root));
    }
    if tags.is_empty() {
        return Err(page.place(0).error(
            "this JSON has no list of \"tasks\"",
            format!(
                "name Task Master's tasks.json, ralph's prd.json or beads' issues.jsonl; {}",
                super::ANY_DOCUMENT
            ),
        ));
    }
    let named = |name: &str| tags.iter().find(|(tag, _)| *tag == name);
    let names = tags
        .iter()
        .map(|(tag, _)| crate::text::title(tag))
        .collect::<Vec<_>>()
        .join(", ");
    let only = tags.first().filter(|_| tags.len() == 1);
    let chosen = match asked {
        Some(tag) => named(tag),
        None => current.and_then(named).or(named(DEFAULT_TAG)).or(only),
    };
    let Some(&(tag, list)) = chosen else {
        let cause = asked.map_or("the file has several tags".to_owned(), |tag| {
            format!("there is no tag {tag:?}")
        });
        return Err(page
            .place(0)
            .error(cause, format!("choose one with --tag: {names}")));
    };
    if asked.is_none() && only.is_none() {
        draft.warn(
            json::place(list, page.place(0)),
            format!("reading the tag {tag:?}; --tag chooses among {names}"),
        );
    }
    Ok(list)
}

fn dependencies(entry: &Value) -> impl Iterator<Item = String> {
    json::words(&entry["dependencies"])
}

fn task(entry: &Value) -> Task {
    let title = json::string(&entry["title"]);
    let mut parts = vec![title.clone(), body(entry)];
    for subtask in json::list(&entry["subtasks"]) {
        if !subtask.is_object() {
            parts.push(format!("- {}", json::string(subtask)));
            continue;
        }
        let note = match Status::of(&json::string(&subtask["status"])) {
            Some(Status::Done) => " (already done)",
            Some(Status::Skipped) => " (cancelled or deferred: leave it out)",
            _ => "",
        };
        parts.push(format!(
            "#### Subtask {}: {}{note}",
            json::string(&subtask["id"]),
            json::string(&subtask["title"])
        ));
        let after: Vec<String> = dependencies(subtask).collect();
        parts.extend(
            (!after.is_empty()).then(|| format!("Comes after subtask {}.", after.join(", "))),
        );
        parts.push(body(subtask));
    }
    let text = paragraphs(parts);
    let acceptance = json::string(&entry["acceptanceCriteria"]);
    Task {
        title,
        acceptance,
        text,
        ..Task::default()
    }
}

fn body(entry: &Value) -> String {
    paragraphs([
        json::string(&entry["description"]),
        json::labelled("Details", &entry["details"]),
        json::labelled("Test strategy", &entry["testStrategy"]),
        json::labelled("Acceptance criteria", &entry["acceptanceCriteria"]),
    ])
}
