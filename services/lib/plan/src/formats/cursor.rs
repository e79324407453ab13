//! Cursor's `*.plan.md`: `todos` in the front matter, above a document that serves them all.

use std::collections::HashSet;

use serde_json::Value;

use super::{json, written};
use crate::{
    PlanError, Task,
    brief::Passage,
    draft::Draft,
    limits,
    order::Basis,
    text::{
        self, Page, bullet, front_matter, indent,
        items::{FlatBullets, items, spans},
        references::Span,
    },
};

pub fn recognises(page: &Page) -> bool {
    let listed = |key| front_matter::lines(page, &[key]).map_or("", |lines| page.slice(lines));
    let is_named = page.name().ends_with(".plan.md")
        || pattern!(r"^<!-- [0-9a-f-]{36} [0-9a-f-]{36} -->").is_match(page.text);
    !pattern!(r"^(?:\w+:\s*(?:\[\s*\]|null)?\s*)?$").is_match(listed("todos"))
        || listed("phases").contains("todos:")
        || is_named && closing_list(page).is_some()
}

/// Whether it is Cursor's, but has an empty list of todos.
pub fn has_no_todos(page: &Page) -> bool {
    front_matter::lines(page, &["todos"]).is_some()
}

/// Earlier versions put the todos at the end, as checkboxes below this heading.
fn closing_list(page: &Page) -> Option<usize> {
    (page.all()).rfind(|&at| page.heading(at).is_some_and(|it| it.text == "To-dos"))
}

struct Todo<'v> {
    record: &'v Value,
    phase: Option<String>,
    line: usize,
}

/// The lines on which the entries of the lists of todos under `key` start.
fn entries(page: &Page, key: &str) -> impl Iterator<Item = usize> {
    let lines = front_matter::lines(page, &[key]).unwrap_or_default();
    let start = lines.start;
    let within = lines.skip_while(|&at| !page.line(at).to_lowercase().contains("todos"));
    let entries = within.skip(1).filter(|&at| bullet(page.line(at)).is_some());
    let depth = entries.clone().next().map(|at| indent(page.line(at)));
    let entries = entries.filter(move |&at| Some(indent(page.line(at))) == depth);
    entries.chain(std::iter::repeat(start))
}

/// A project keeps its todos in `phases`, and may repeat some of them in `todos`.
fn todos<'v>(page: &Page, phases: &'v Value, others: &'v Value) -> Vec<Todo<'v>> {
    let phased = json::list(phases).iter().flat_map(|phase| {
        let name = Some(text::title(&json::string(&phase["name"])));
        json::list(&phase["todos"])
            .iter()
            .map(move |it| (it, name.clone()))
    });
    let todo = |((record, phase), line)| Todo {
        record,
        phase,
        line,
    };
    let mut todos = Vec::from_iter(phased.zip(entries(page, "phases")).map(todo));
    let ids: HashSet<String> = todos
        .iter()
        .flat_map(|it| json::words(&it.record["id"]))
        .collect();
    let others = json::list(others).iter().map(|it| (it, None));
    let others = others.zip(entries(page, "todos")).map(todo);
    todos.extend(others.filter(|it| !json::words(&it.record["id"]).any(|id| ids.contains(&id))));
    todos
}

pub fn read<'a>(page: &Page<'a>) -> Result<Draft<'a>, PlanError> {
    let phases = front_matter::value(page, &["phases"])?;
    let others = front_matter::value(page, &["todos"])?;
    let todos = todos(page, &phases, &others);
    let mut boxes = items(page);
    let start = closing_list(page).filter(|_| todos.is_empty());
    boxes.retain(|item| item.parent.is_none() && start.is_some_and(|start| item.line > start));
    limits::tasks(todos.len() + boxes.len(), page.path)?;
    let starts: Vec<usize> = boxes.iter().map(|item| item.line).collect();
    let spans = spans(page, &starts, FlatBullets::Details);
    let (mut draft, _) = written::frame(page, &spans, |_| false);
    // The document's numbers are not the todos' ids, and its lists only spell the todos out.
    draft.links.clear();
    draft.spans.clear();
    draft.title = draft
        .title
        .or(front_matter::word(page, "name").map(String::from));
    if todos.is_empty() && boxes.is_empty() && has_no_todos(page) {
        return as_one_task(draft, page);
    }
    let overview = json::string(&front_matter::value(page, &["overview"])?);
    if !overview.is_empty() {
        draft.context.insert(0, Passage::new("", overview, 1));
    }
    for (number, (item, span)) in (1..).zip(boxes.iter().zip(spans)) {
        let key = format!("{number}");
        let mut task = written::task(page, &span, Default::default(), &key, item.checkbox.text);
        task.state = written::state(&mut draft, page, item);
        draft.push(task, page.place(item.line))?;
    }

    for (
        number,
        Todo {
            record: todo,
            phase,
            line,
        },
    ) in (1..).zip(todos)
    {
        let place = page.place(line);
        let key = draft.own_key(&json::key_or(todo, number), place);
        let text = match todo {
            Value::Object(_) => json::text(
                todo,
                &["content"],
                &[&["id", "status"][..], &json::DEPENDENCIES].concat(),
            ),
            other => json::string(other),
        };
        if text.trim().is_empty() {
            return Err(place.error(
                "this todo says nothing",
                "give it a `content`, or remove it",
            ));
        }
        let mut task = Task {
            key: key.clone(),
            title: text.lines().next().unwrap_or("").into(),
            text,
            phase,
            ..Task::default()
        };
        json::describe(&mut task, todo);
        let at = draft.push(task, place)?;
        let on = Vec::from_iter(json::waits(todo).map(Span::one));
        if !on.is_empty() {
            draft.link(&key, on, Basis::Field, place);
            draft.after[at] = None;
        }
    }
    Ok(draft)
}

/// Without todos, Cursor builds the document in one go.
fn as_one_task<'a>(framed: Draft<'a>, page: &Page<'a>) -> Result<Draft<'a>, PlanError> {
    let mut draft = Draft::new(page.path);
    let text = page
        .slice(page.trim(page.front_matter.end..page.len()))
        .trim_start();
    if !text.is_empty() {
        let task = Task {
            key: "1".into(),
            title: framed.title.clone().unwrap_or_default(),
            text: text.into(),
            ..Task::default()
        };
        draft.push(task, page.place(0))?;
        draft.warn(
            page.place(0),
            "the plan has no todos, so all of it is one task",
        );
    }
    draft.title = framed.title;
    Ok(draft)
}
