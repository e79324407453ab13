//! Backlog.md: a file for each task, such as `backlog/tasks/task-12 - Title.md`.

use std::{collections::HashMap, sync::Arc};

use super::{companion, json};
use crate::{
    PlanError, Task, TaskState,
    brief::BACKGROUND_BYTES,
    draft::Draft,
    limits,
    order::Basis,
    status::Status,
    text::{
        self, Kind, Page, clip,
        fields::{Label, entries, fields},
        file_name, front_matter, paragraphs, paths,
        references::Span,
    },
};

pub const CONFIG: &str = "config.yml";

/// The id and the title in a task file's name.
fn name(path: &str) -> Option<(&str, &str)> {
    let name = pattern!(r"(?i)^([a-z]+-\d+(?:\.\d+)*)(?:\s+-\s*(.*))?\.md$");
    let found = name.captures(file_name(path))?;
    Some((
        found.get(1)?.as_str(),
        found.get(2).map_or("", |it| it.as_str()),
    ))
}

pub fn is_task(path: &str) -> bool {
    name(path).is_some_and(|(id, _)| !pattern!(r"(?i)^(?:doc|decision|m)-").is_match(id))
}

pub fn recognises(page: &Page, companions: &[Page]) -> bool {
    let has = |key| front_matter::lines(page, &[key]).is_some();
    is_task(page.path) && (has("id") || companions.iter().any(|page| is_task(page.path)))
        || has("id") && has("title") && has("status") && (has("createddate") || has("dependencies"))
}

/// `task-007.1`, `BACK-7.1` and `7.1` are one id: a project may change its prefix and its padding.
fn numbers(id: &str) -> Vec<u64> {
    let last = id.rsplit('-').next().unwrap_or(id);
    last.split('.').map_while(|it| it.parse().ok()).collect()
}

struct Entry<'p, 'a> {
    page: &'p Page<'a>,
    id: String,
}

pub fn read<'a>(pages: &[Page<'a>]) -> Result<Draft<'a>, PlanError> {
    let mut draft = Draft::new(pages[0].path);
    let config = companion::find(pages, CONFIG).map(|page| format!("---\n{}\n---", page.text));
    let config = Page::new(CONFIG, config.as_deref().unwrap_or(""));
    draft.title = front_matter::word(&config, "projectname").map(String::from);
    let columns = Vec::from_iter(json::words(&front_matter::value(&config, &["statuses"])?));

    // The files of other folders are only named, to tell a finished dependency from an unknown one.
    let (others, own): (Vec<_>, Vec<_>) = pages.iter().partition(|it| it.path.starts_with("../"));
    let finished = others
        .iter()
        .filter_map(|page| Some((numbers(name(page.path)?.0), None)));
    let mut keys: HashMap<Vec<u64>, Option<String>> = finished.collect();
    let mut entries = Vec::new();
    for page in own.into_iter().filter(|page| page.name() != CONFIG) {
        let id = front_matter::word(page, "id").filter(|id| json::is_key(id));
        match id.or(name(page.path).map(|(id, _)| id)) {
            Some(id) => entries.push(Entry {
                page,
                id: id.into(),
            }),
            None => draft.warn(page.place(0), "this file has no `id`, so it is no task"),
        }
    }
    limits::tasks(entries.len(), draft.file)?;
    entries.sort_by_cached_key(|it| (numbers(&it.id), it.page.path.starts_with("completed/")));
    let mut ordinals = HashMap::new();
    for Entry { page, id } in &entries {
        let key = draft.own_key(id, page.place(0));
        let known = keys.entry(numbers(id)).or_default();
        known.get_or_insert(key.clone());
        let ordinal = front_matter::word(page, "ordinal").and_then(|it| it.parse::<f64>().ok());
        ordinals.insert(key.clone(), ordinal.map_or(u64::MAX, |it| it as u64));
        draft.push(
            Task {
                key,
                ..task(page, &columns)?
            },
            page.place(0),
        )?;
    }

    let index: HashMap<String, usize> = (draft.tasks.iter().map(|it| it.key.clone()))
        .zip(0..)
        .collect();
    let find = |id: String| match keys.get(&numbers(&id)) {
        Some(key) if !index.contains_key(&id) && !numbers(&id).is_empty() => key.clone(),
        _ => Some(id),
    };
    let mut introductions: HashMap<usize, Arc<str>> = HashMap::new();
    let (mut parents, mut waits) = (Vec::new(), Vec::new());
    for (at, Entry { page, .. }) in entries.iter().enumerate() {
        let key = draft.tasks[at].key.clone();
        let line = front_matter::lines(page, &["dependencies"])
            .unwrap_or_default()
            .start;
        let on = front_matter::value(page, &["dependencies"])?;
        let on = json::words(&on).filter_map(find);
        // A finished task may name one that is long gone.
        let on = on.filter(|on| index.contains_key(on) || draft.tasks[at].is_open());
        let on = Vec::from_iter(on);
        waits.push(Vec::from_iter(
            on.iter().filter_map(|on| index.get(on).copied()),
        ));
        let on = on.into_iter().map(Span::one).collect();
        draft.link(&key, on, Basis::Field, page.place(line));

        let parent =
            front_matter::word(page, "parenttaskid").or(key.rsplit_once('.').map(|it| it.0));
        let parent = parent.and_then(|id| index.get(&find(id.into())?).copied());
        parents.push(parent.filter(|&parent| parent != at));
        if let Some(parent) = parents[at] {
            let whole = &draft.tasks[parent];
            let introduction = introductions.entry(parent).or_insert_with(|| {
                // Its criteria, plan and notes are its own.
                let own = pattern!(r"(?im)^#+ (?:acceptance|definition of done|implementation)");
                let about = own.split(&whole.text).next().unwrap_or("").trim_end();
                clip(&format!("### Part of: {about}"), BACKGROUND_BYTES / 2).into()
            });
            let whole = whole.key.clone();
            draft.tasks[at].background.push(introduction.clone());
            // What is left of a parent is to see that its parts add up.
            draft.link(&whole, vec![Span::one(key)], Basis::Derived, page.place(0));
        }
    }
    hand_down(&mut draft, &parents, &waits)?;
    draft.order_as_a_tracker(|task| ordinals[&task.key]);
    Ok(draft)
}

/// A subtask waits for what its parent waits for, but for the parent's own parts, and is put off with it.
fn hand_down(
    draft: &mut Draft,
    parents: &[Option<usize>],
    waits: &[Vec<usize>],
) -> Result<(), PlanError> {
    const DEPTH: usize = 8;
    let above = |at: usize| std::iter::successors(parents[at], |&at| parents[at]).take(DEPTH);
    let mut implied = 0;
    for (at, parent) in (0..parents.len()).flat_map(|at| above(at).map(move |it| (at, it))) {
        let (whole, place) = (&draft.tasks[parent], draft.places[at]);
        if whole.state == TaskState::Done || !draft.tasks[at].is_open() {
            continue;
        }
        implied += waits[parent].len();
        limits::dependencies(implied, place)?;
        let others = waits[parent]
            .iter()
            .filter(|&&on| above(on).all(|it| it != parent));
        let on = others.map(|&on| Span::one(&draft.tasks[on].key)).collect();
        let is_put_off = |words: &String| {
            Status::of(words) == Some(Status::NotReady) && !words.to_lowercase().contains("review")
        };
        let (state, holding) = (whole.state, whole.holding_status.clone().filter(is_put_off));
        let task = &mut draft.tasks[at];
        (task.state, task.holding_status) = (state, task.holding_status.take().or(holding));
        let key = task.key.clone();
        draft.link(&key, on, Basis::Derived, place);
    }
    Ok(())
}

/// `columns` are the board's statuses. Unless others say so, the first means open and the last done.
fn task(page: &Page, columns: &[String]) -> Result<Task, PlanError> {
    front_matter::check(page)?;
    let value = |name| front_matter::value(page, &[name]);
    let title = Some(json::string(&value("title")?)).filter(|title| !title.is_empty());
    let title = title.or(companion::title(page).map(String::from));
    let title = title.unwrap_or_else(|| name(page.path).map_or("", |it| it.1).replace('-', " "));
    let is_mark = |at: usize| {
        page.kind(at) == Kind::Hidden
            && pattern!(r"^<!-- [A-Z_:]+:(?:BEGIN|END) -->\s*$").is_match(page.line(at))
    };
    let unmarked = |lines: std::ops::Range<usize>| {
        let lines = lines.filter(|&at| !is_mark(at)).map(|at| page.line(at));
        Vec::from_iter(lines)
            .join("\n")
            .trim_matches('\n')
            .to_owned()
    };
    let body = page.trim(page.front_matter.end..page.len());
    let fields = fields(page, body.clone());
    let criteria = fields
        .iter()
        .filter(|field| field.label == Label::Acceptance);
    let mut task = Task {
        text: paragraphs([
            text::title(&title),
            unmarked(body),
            json::labelled("References", &value("references")?),
            json::labelled("Documentation", &value("documentation")?),
        ]),
        title,
        acceptance: paragraphs(criteria.map(|field| unmarked(field.below.clone()))),
        priority: front_matter::word(page, "priority")
            .and_then(json::urgency)
            .unwrap_or(0),
        ..Task::default()
    };
    let written = entries(page, &fields, Label::Status).first().map(|it| it.1);
    let stated = json::words(&value("status")?).next();
    let status = stated.as_deref().or(written).unwrap_or("");
    let is = |column: Option<&String>| column.is_some_and(|it| it.eq_ignore_ascii_case(status));
    let has_done = || {
        columns
            .iter()
            .any(|it| Status::of(it) == Some(Status::Done))
    };
    let has_to_do = || {
        columns
            .iter()
            .any(|it| pattern!(r"(?i)^(?:to.?do|ready|open)").is_match(it))
    };
    let status = match Status::of(status) {
        None if is(columns.last()) && !has_done() => "done",
        None | Some(Status::NotReady)
            if is(columns.first()) && !has_to_do() && !status.eq_ignore_ascii_case("draft") =>
        {
            "open"
        }
        _ => status,
    };
    json::describe(
        &mut task,
        &serde_json::json!({"status": status, "labels": value("labels")?}),
    );
    if page.path.starts_with("completed/") && task.is_open() {
        task.state = TaskState::Done;
    }
    let files = value("modifiedfiles")?;
    task.files.extend(
        json::words(&files)
            .filter_map(|it| paths::entry(&it))
            .flatten(),
    );
    Ok(task)
}
