//! ralph's `prd.json`: user stories, which run one after another by their `priority`.

use serde_json::Value;

use super::json::{self, DEPENDENCIES, waits};
use crate::{
    PlanError, Task, TaskState,
    brief::Passage,
    draft::Draft,
    limits,
    order::Basis,
    text::{Page, paths, references::Span},
};

const LISTS: [&str; 6] = [
    "userStories",
    "user_stories",
    "stories",
    "features",
    "tasks",
    "items",
];
const FILES: [&str; 3] = ["files", "filesToCreate", "filesToModify"];
const TITLES: [&str; 4] = ["title", "name", "story", "description"];
/// What says nothing to an implementer.
const BOOKKEEPING: [&str; 5] = ["id", "priority", "passes", "status", "branchName"];

pub fn recognises(text: &str) -> bool {
    pattern!(r#"[{,]\s*"(?:user_?[sS]tories"\s*:\s*\[|passes"\s*:\s*(?:true|false))"#)
        .is_match(text)
}

pub fn read<'a>(page: &Page<'a>) -> Result<Draft<'a>, PlanError> {
    let top = page.place(0);
    let root = json::parse(page.text, top)?;
    let mut draft = Draft::new(page.path);
    let list = LISTS.into_iter().find(|name| root[name].is_array());
    let stories = list.map_or(&root, |name| &root[name]);
    let mut stories = Vec::from_iter((1..).zip(stories.as_array().into_iter().flatten()));
    limits::tasks(stories.len(), page.path)?;
    let about = ["project", "title", "name", "projectName"];
    draft.title = about
        .iter()
        .find_map(|name| root[name].as_str())
        .map(String::from);
    let unsaid = [&BOOKKEEPING[..], &about, list.as_slice()].concat();
    let context = json::text(&root, &["description"], &unsaid);
    draft
        .context
        .extend((!context.is_empty()).then(|| Passage::new("", context, 1)));
    if let Some(name) = other_stories(&root, list) {
        draft.doubt(top, format!("the stories under {name:?} are left out"));
    }

    stories.sort_by(|(_, a), (_, b)| rank(a).total_cmp(&rank(b)));
    let is_graph = stories
        .iter()
        .any(|(_, story)| waits(story).next().is_some());
    for (number, story) in stories {
        let place = json::place(story, top);
        let title = TITLES.iter().find_map(|name| story[name].as_str());
        let Some(title) = title.filter(|title| !title.trim().is_empty()) else {
            return Err(place.error("this story has no \"title\"", "give it one"));
        };
        let key = draft.own_key(&json::key_or(story, number), place);
        let criteria = ["acceptanceCriteria", "acceptance_criteria", "acceptance"];
        let mut task = Task {
            key: key.clone(),
            title: title.into(),
            text: json::text(story, &TITLES, &[&BOOKKEEPING[..], &DEPENDENCIES].concat()),
            acceptance: criteria
                .iter()
                .map(|name| json::string(&story[name]))
                .collect(),
            ..Task::default()
        };
        json::describe(&mut task, story);
        // ralph goes by `passes` alone, where some write a status.
        match &story["passes"] {
            Value::Bool(false) if task.state == TaskState::Done => task.state = TaskState::Open,
            Value::String(word)
                if task.is_open() && !pattern!(r"(?i)^(?:false|no|0|)$").is_match(word) =>
            {
                task.set_status(word)
            }
            _ => {}
        }
        if let Some(name) = other_stories(story, None).filter(|_| story["passes"].is_null()) {
            draft.doubt(
                place,
                format!("the stories under {name:?} are read as one task"),
            );
        }
        let files = FILES.iter().flat_map(|name| json::words(&story[name]));
        task.files
            .extend(files.filter_map(|entry| paths::entry(&entry)).flatten());
        let at = draft.push(task, place)?;
        draft.link(
            &key,
            waits(story).map(Span::one).collect(),
            Basis::Field,
            place,
        );
        if is_graph && DEPENDENCIES.iter().any(|name| !story[name].is_null()) {
            draft.after[at] = None;
        }
    }
    Ok(draft)
}

/// The name of a member, other than `own`, that holds stories.
fn other_stories<'v>(object: &'v Value, own: Option<&str>) -> Option<&'v str> {
    let is_stories = |value: &Value| json::list(value).iter().any(|it| !it["passes"].is_null());
    let mut members = object.as_object()?.iter();
    Some(
        members
            .find(|(name, it)| Some(&***name) != own && is_stories(it))?
            .0,
    )
}

/// The lowest goes first, and a story without one last.
fn rank(story: &Value) -> f64 {
    let priority = json::string(&story["priority"]);
    let number = priority.trim_start_matches(['P', 'p']).parse().ok();
    number
        .or(json::urgency(&priority).map(f64::from))
        .unwrap_or(f64::MAX)
}
