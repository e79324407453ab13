//! beads' `issues.jsonl`: an issue on each line. Epics contain tasks and are none themselves.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde_json::Value;

use super::json;
use crate::{
    PlanError, Task, TaskState,
    brief::BACKGROUND_BYTES,
    draft::Draft,
    error::Place,
    limits,
    order::Basis,
    text::{self, Page, clip, paragraphs, references::Span},
};

/// How many parents above an issue count, which also ends a ring of them.
const DEPTH: usize = 8;

pub fn recognises(text: &str) -> bool {
    let first = text.trim_start().lines().next().unwrap_or("");
    if first.starts_with('[') {
        return pattern!(r#""(?:issue_type|depends_on_id)"\s*:"#).is_match(text);
    }
    let listed = pattern!(r#""tasks"\s*:\s*\["#).is_match(first);
    first.starts_with('{') && !listed && pattern!(r#""(?:id|_type)"\s*:"#).is_match(first)
}

#[derive(PartialEq)]
enum Role {
    Task,
    Epic,
    /// Deleted, or one of the records that beads keeps for itself.
    Other,
}

struct Issue<'a> {
    place: Place<'a>,
    role: Role,
    task: Task,
    parent: Option<String>,
    blockers: Vec<String>,
    updated: String,
}

fn issue<'a>(value: &Value, place: Place<'a>) -> Result<Issue<'a>, PlanError> {
    let word = |name: &str| json::string(&value[name]).to_lowercase();
    let role = match (word("status").as_str(), word("issue_type").as_str()) {
        ("tombstone", _) | (_, "message" | "event" | "gate" | "agent" | "role") => Role::Other,
        (_, "epic" | "molecule" | "milestone") => Role::Epic,
        _ => Role::Task,
    };
    let title = json::string(&value["title"]);
    let comments = json::list(&value["comments"])
        .iter()
        .map(|comment| json::labelled("Comment", &comment["text"]));
    let parts = [
        title.clone(),
        json::string(&value["description"]),
        json::labelled("Design", &value["design"]),
        json::labelled("Acceptance criteria", &value["acceptance_criteria"]),
        json::labelled("Notes", &value["notes"]),
    ];
    let text = paragraphs(parts.into_iter().chain(comments));
    // beads counts from 0, the most urgent, to 4.
    let priority = word("priority").trim_start_matches('p').parse::<u32>();
    let mut task = Task {
        key: json::key(value, place)?,
        title,
        priority: priority.map_or(0, |it| it.min(4) + 1),
        acceptance: json::string(&value["acceptance_criteria"]),
        text,
        ..Task::default()
    };
    json::describe(&mut task, value);
    task.state = match word("status").as_str() {
        "open" | "in_progress" | "blocked" if role == Role::Other => TaskState::Open,
        _ if role == Role::Other => TaskState::Done,
        // A pinned issue is a standing note, which stays open for good.
        "pinned" => TaskState::Skipped,
        _ => task.state,
    };
    let mut issue = Issue {
        place,
        role,
        task,
        parent: None,
        blockers: Vec::new(),
        updated: json::string(&value["updated_at"]),
    };
    for dependency in json::list(&value["dependencies"]) {
        let on = json::string(if dependency.is_object() {
            &dependency["depends_on_id"]
        } else {
            dependency
        });
        match json::string(&dependency["type"]).to_lowercase().as_str() {
            "parent-child" => issue.parent = Some(on),
            "" | "blocks" | "blocked-by" | "waits-for" | "conditional-blocks" => {
                issue.blockers.push(on)
            }
            _ => {}
        }
    }
    Ok(issue)
}

/// The issues, from one on each line or from the one list that `bd list --json` prints.
fn issues<'a>(draft: &mut Draft, page: &Page<'a>) -> Result<Vec<Issue<'a>>, PlanError> {
    let step = if page.text.trim_start().starts_with('[') {
        page.len()
    } else {
        1
    };
    let (mut issues, mut tasks) = (Vec::<Issue>::new(), 0);
    let mut seen = HashMap::new();
    for at in page.all().step_by(step) {
        let text = page.slice(at..at + step);
        if text.trim_start().is_empty() {
            continue;
        }
        let values = json::parse(text, page.place(at))?;
        for value in json::list(&values)
            .iter()
            .filter(|value| value["_type"].as_str().is_none_or(|kind| kind == "issue"))
        {
            let issue = issue(value, json::place(value, page.place(at)))?;
            let first = *seen.entry(issue.task.key.clone()).or_insert(issues.len());
            // A merge of two branches leaves both versions of an issue.
            if let Some(known) = issues
                .get_mut(first)
                .filter(|known| known.task.title == issue.task.title)
            {
                if issue.updated >= known.updated {
                    *known = issue;
                }
                let text = format!(
                    "issue {} is repeated; this, its newest version, counts",
                    known.task.key
                );
                draft.warn(known.place, text);
                continue;
            }
            tasks += usize::from(issue.role == Role::Task);
            limits::tasks(tasks, issue.place)?;
            issues.push(issue);
        }
    }
    Ok(issues)
}

pub fn read<'a>(page: &Page<'a>) -> Result<Draft<'a>, PlanError> {
    let mut draft = Draft::new(page.path);
    let issues = issues(&mut draft, page)?;
    let family = Family::new(&issues);
    let mut work = 0;
    let mut seats = Vec::new();
    for (at, issue) in issues.iter().enumerate() {
        let direct = |key: &&String| family.role(key).is_none_or(|role| *role == Role::Task);
        let live = |key: &&String| family.role(key) != Some(&Role::Other);
        if issue.role != Role::Other && issue.task.is_open() {
            warn_of_loose_ends(&mut draft, &family, at);
        }
        match issue.role {
            Role::Other => {}
            Role::Epic => draft.container_links += issue.blockers.iter().filter(live).count(),
            Role::Task => {
                let on_epics = issue
                    .blockers
                    .iter()
                    .filter(|key| live(key) && !direct(key));
                draft.container_links += on_epics.count();
                for key in issue.blockers.iter().filter(direct) {
                    draft.link(
                        &issue.task.key,
                        vec![Span::one(key)],
                        Basis::Field,
                        issue.place,
                    );
                }
                let on = family.through_epics(at, &mut work)?;
                draft.link(&issue.task.key, on, Basis::Derived, issue.place);
                seats.push(
                    family
                        .above(at)
                        .filter(|&outer| outer != at)
                        .collect::<Vec<_>>(),
                );
            }
        }
    }
    let parents: HashMap<usize, (Option<String>, Arc<str>)> = (issues.iter().enumerate())
        .filter(|(at, issue)| issue.role != Role::Other && !family.children[*at].is_empty())
        .map(|(at, parent)| {
            let group = (parent.role == Role::Epic).then(|| parent.task.key.clone());
            (at, (group, introduction(&parent.task)))
        })
        .collect();
    for (mut issue, above) in issues
        .into_iter()
        .filter(|issue| issue.role == Role::Task)
        .zip(seats)
    {
        for (group, text) in above.iter().rev().filter_map(|at| parents.get(at)) {
            issue.task.groups.extend(group.clone());
            issue.task.background.push(text.clone());
        }
        draft.push(issue.task, issue.place)?;
    }
    draft.order_as_a_tracker(|_| ());
    Ok(draft)
}

/// Warns of the blockers of an open issue that are no tasks, and that no link will report.
fn warn_of_loose_ends(draft: &mut Draft, family: &Family, at: usize) {
    let issue = &family.issues[at];
    for key in &issue.blockers {
        let cause = match family.by_key.get(&**key).map(|&on| &family.issues[on]) {
            None if issue.role == Role::Epic => "is unknown",
            Some(on) if on.role == Role::Other && on.task.is_open() => "is open but no task",
            _ => continue,
        };
        let text = format!(
            "the blocker {} {cause}; nothing waits for it",
            text::title(key)
        );
        draft.warn(issue.place, text);
    }
}

fn introduction(parent: &Task) -> Arc<str> {
    let rest = parent
        .text
        .strip_prefix(&parent.title)
        .unwrap_or(&parent.text);
    clip(
        &format!("### Part of: {}{rest}", text::title(&parent.title)),
        BACKGROUND_BYTES / 2,
    )
    .into()
}

/// Which issue contains which.
struct Family<'i, 'a> {
    issues: &'i [Issue<'a>],
    by_key: HashMap<&'i str, usize>,
    parents: Vec<Option<usize>>,
    children: Vec<Vec<usize>>,
    /// What blocks each issue from outside it: an epic often lists its own tasks as its blockers.
    outside: Vec<Vec<usize>>,
}

impl<'i, 'a> Family<'i, 'a> {
    fn new(issues: &'i [Issue<'a>]) -> Self {
        let by_key: HashMap<&str, usize> = issues
            .iter()
            .enumerate()
            .map(|(at, issue)| (&*issue.task.key, at))
            .collect();
        // `bd-5.1` is a child of `bd-5`, with or without a link.
        let parent = |issue: &Issue| {
            let key = issue.parent.as_deref().or(issue
                .task
                .key
                .rsplit_once('.')
                .map(|(stem, _)| stem));
            by_key.get(key?).copied()
        };
        let parents: Vec<_> = issues.iter().map(parent).collect();
        let mut children = vec![Vec::new(); issues.len()];
        for (at, parent) in parents.iter().enumerate() {
            parent.iter().for_each(|&parent| children[parent].push(at));
        }
        let mut family = Self {
            issues,
            by_key,
            parents,
            children,
            outside: Vec::new(),
        };
        let outside = |at| {
            family
                .blockers(at)
                .filter(|&on| !family.above(on).any(|outer| outer == at))
                .collect()
        };
        family.outside = (0..issues.len()).map(outside).collect();
        family
    }

    fn role(&self, key: &str) -> Option<&'i Role> {
        self.by_key.get(key).map(|&at| &self.issues[at].role)
    }

    fn blockers(&self, at: usize) -> impl Iterator<Item = usize> {
        self.issues[at]
            .blockers
            .iter()
            .filter_map(|key| self.by_key.get(&**key).copied())
    }

    fn above(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[at], |&at| self.parents[at]).take(DEPTH)
    }

    fn epics_above(&self, at: usize) -> impl Iterator<Item = usize> {
        self.above(at)
            .filter(|&at| self.issues[at].role == Role::Epic)
    }

    /// The tasks that a task waits for by way of epics: what blocks the epics that it is in, and
    /// all that an open epic needs, if that blocks it.
    fn through_epics(&self, task: usize, work: &mut usize) -> Result<Vec<Span>, PlanError> {
        let mut seen: HashSet<usize> = self.above(task).chain([task]).collect();
        let mut next: Vec<usize> = self
            .blockers(task)
            .filter(|&at| self.issues[at].role == Role::Epic)
            .collect();
        next.extend(self.epics_above(task).flat_map(|epic| &self.outside[epic]));
        let mut on = Vec::new();
        while let Some(at) = next.pop() {
            *work += 1;
            let issue = &self.issues[at];
            match issue.role {
                _ if !seen.insert(at) => {}
                Role::Task => on.push(Span::one(&issue.task.key)),
                Role::Epic if issue.task.is_open() => {
                    next.extend(self.blockers(at).chain(self.children[at].iter().copied()));
                }
                _ => {}
            }
        }
        limits::dependencies(*work, self.issues[task].place)?;
        Ok(on)
    }
}
