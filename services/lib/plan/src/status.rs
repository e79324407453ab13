//! The statuses that trackers and writers give a task, and the tasks that they hold back.

use std::collections::HashSet;

use crate::{
    Task, TaskState,
    draft::Draft,
    text::{self, stamps::is_half_done},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Open,
    Done,
    Skipped,
    /// It is for a person.
    Manual,
    /// It waits for something, which may be another task.
    Blocked,
    /// It is not for an agent yet, or no longer.
    NotReady,
}

impl Status {
    /// The status that a line starts with, as in `✅ Done (last week)`.
    pub fn of(phrase: &str) -> Option<Self> {
        let phrase = &*pattern!(r"~~[^~]*~~").replace_all(phrase, "");
        let start = phrase.trim_start_matches(|c: char| !c.is_alphanumeric());
        if start.is_empty() && phrase.contains(['✅', '✔']) || phrase.starts_with("[x]") {
            return Some(Self::Done);
        }
        let unfinished = pattern!(
            r"(?i)^(?:not(?: yet)?|partially|partly|mostly|\d\d? ?%) (?:done|complete|finished|implemented)"
        );
        if phrase.starts_with("[ ]") || unfinished.is_match(start) {
            return Some(Self::Open);
        }
        if start.is_empty() {
            let is_open = pattern!(r"^[\s\p{P}`⬜☐🔲⏳🚧🔄]*$").is_match(phrase);
            return is_open.then_some(Self::Open);
        }
        let filler = pattern!(r"(?i)^(?:fully|already|100 ?%|implementation) ").find(start);
        let start = &start[filler.map_or(0, |it| it.end())..];
        let words = pattern!(r"[^\w '’-]| - | (?:\d|(?:on|in|at|by|via) [^hpr])")
            .split(start)
            .next();
        let words = words
            .unwrap_or(start)
            .trim_matches(['_', ' '])
            .to_lowercase();
        let status = match &*words.replace(['_', ' '], "-").replace(['\'', '’'], "") {
            "done" | "complete" | "completed" | "closed" | "finished" | "resolved" | "fixed"
            | "implemented" | "merged" | "shipped" | "released" | "landed" | "delivered"
            | "verified" | "完成" | "已完成" | "完了" | "완료" | "готово" | "erledigt"
            | "hecho" | "completado" | "concluído" | "terminé" => Self::Done,
            "skipped" | "cancelled" | "canceled" | "deferred" | "wontfix" | "wont-fix"
            | "wont-do" | "dropped" | "rejected" | "duplicate" | "obsolete" | "superseded"
            | "abandoned" | "archived" | "not-planned" | "out-of-scope" => Self::Skipped,
            ""
            | "open"
            | "pending"
            | "todo"
            | "to-do"
            | "new"
            | "planned"
            | "not-started"
            | "not-done"
            | "incomplete"
            | "ready"
            | "ready-for-agent"
            | "ready-to-start"
            | "ready-for-dev"
            | "ready-for-development"
            | "ready-for-implementation"
            | "ready-to-implement"
            | "approved"
            | "next"
            | "reopened"
            | "in-progress"
            | "inprogress"
            | "doing"
            | "started"
            | "active"
            | "wip"
            | "hooked" => Self::Open,
            "ready-for-human" | "needs-human" | "manual" => Self::Manual,
            "blocked" => Self::Blocked,
            "draft" | "proposed" | "idea" | "backlog" | "icebox" | "triage" | "needs-triage"
            | "needs-info" | "needs-design" | "needs-decision" | "on-hold" | "hold" | "held"
            | "paused" | "parked" | "waiting" | "future" | "later" | "future-work"
            | "postponed" | "review" | "in-review" | "needs-review" | "claimed" => Self::NotReady,
            _ => return None,
        };
        (status != Self::Done || !is_half_done(phrase)).then_some(status)
    }
}

impl Task {
    /// Takes the task's state from a status as its plan words it.
    pub(crate) fn set_status(&mut self, words: &str) {
        let status = Status::of(words);
        self.state = match status {
            Some(Status::Done) => TaskState::Done,
            Some(Status::Skipped) => TaskState::Skipped,
            _ => TaskState::Open,
        };
        self.has_status = true;
        self.manual |= status == Some(Status::Manual);
        let holds = matches!(status, None | Some(Status::Blocked | Status::NotReady));
        self.holding_status = holds.then(|| text::title(words));
    }
}

/// Leaves out the tasks whose status holds them, and all that the plan says wait for those.
/// `stated` has what each task depends on.
pub fn hold(draft: &mut Draft, stated: &[Vec<usize>]) {
    let mut held = Vec::new();
    for (at, task) in draft.tasks.iter().enumerate() {
        let Some(words) = task.holding_status.as_ref().filter(|_| task.is_open()) else {
            continue;
        };
        let why = match Status::of(words) {
            Some(Status::Blocked) if stated[at].iter().any(|&on| draft.tasks[on].is_open()) => {
                continue;
            }
            Some(Status::Blocked) => "is blocked, though by no open task".into(),
            Some(_) => format!("has the status {words:?}, which is not for an agent"),
            None => format!("has the unknown status {words:?}"),
        };
        let key = &task.key;
        let next = format!("change the status, or name it in `--only {key}`");
        held.push((
            at,
            format!("task {key} {why}, so it is held; to run it, {next}"),
        ));
    }
    let mut dependents = vec![Vec::new(); if held.is_empty() { 0 } else { stated.len() }];
    for (at, on) in stated.iter().enumerate().take(dependents.len()) {
        on.iter().for_each(|&on| dependents[on].push(at));
    }
    let mut seen: HashSet<usize> = held.iter().map(|&(at, _)| at).collect();
    let mut queue = std::collections::VecDeque::from(held);
    while let Some((at, warning)) = queue.pop_front() {
        draft.warn(draft.places[at], warning);
        (draft.tasks[at].state, draft.tasks[at].held) = (TaskState::Skipped, true);
        let key = &draft.tasks[at].key;
        for &next in &dependents[at] {
            let task = &draft.tasks[next];
            if task.is_open() && seen.insert(next) {
                let text = format!("task {} is held, as it depends on task {key}", task.key);
                queue.push_back((next, text));
            }
        }
    }
}
