//! Narrows a plan to some of its tasks.

use std::collections::{HashMap, HashSet};

use crate::{PlanError, Task, TaskState, draft::Draft};

/// Skips the open tasks that none of `only` names, and returns their keys.
pub fn narrow(draft: &mut Draft, only: &[String]) -> Result<HashSet<String>, PlanError> {
    if only.is_empty() {
        return Ok(HashSet::new());
    }
    // A key beats a group or a phase of the same name.
    let mut by_key: HashMap<String, Vec<usize>> = HashMap::new();
    let mut by_group: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, task) in draft.tasks.iter().enumerate() {
        by_key.entry(task.key.to_lowercase()).or_default().push(at);
        for name in group_names(task) {
            by_group
                .entry(name.trim().to_lowercase())
                .or_default()
                .push(at);
        }
    }
    let mut chosen = vec![false; draft.tasks.len()];
    for word in only {
        let name = word.trim().to_lowercase();
        let key = name.strip_prefix("task ").unwrap_or(&name);
        let Some(tasks) = by_key
            .get(key)
            .or(by_group.get(&name))
            .or(by_group.get(key))
        else {
            return Err(
                PlanError::new(draft.file, format!("no task or phase is called {word:?}"))
                    .with_hint("`subcrew plan check` lists the keys and the phases"),
            );
        };
        tasks.iter().for_each(|&at| chosen[at] = true);
        // Whoever names a held task wants it run.
        for &at in by_key.get(key).into_iter().flatten() {
            draft.tasks[at].holding_status = None;
        }
    }
    let tasks = draft.tasks.iter_mut().zip(chosen);
    let left_out = tasks.filter(|(task, chosen)| !chosen && task.is_open());
    let skip = |(task, _): (&mut Task, bool)| {
        task.state = TaskState::Skipped;
        task.key.clone()
    };
    Ok(left_out.map(skip).collect())
}

/// `Phase 2: Storage (core)` also goes by `Phase 2`, `Storage (core)` and `Storage`.
fn group_names(task: &Task) -> impl Iterator<Item = &str> {
    let phase = task.phase.as_deref();
    let parts = phase.and_then(|phase| {
        phase
            .split_once([':', '：', '—', '–'])
            .or(phase.split_once(" - "))
    });
    let short = parts.and_then(|(_, name)| name.split(" (").next());
    let parts = parts.into_iter().flat_map(|(number, name)| [number, name]);
    task.groups
        .iter()
        .map(String::as_str)
        .chain(phase)
        .chain(parts)
        .chain(short)
}

/// Warns of each open task that waits, itself or through finished tasks, for work left out.
pub fn warn_of_gaps(draft: &mut Draft, left_out: &HashSet<String>) {
    if left_out.is_empty() {
        return;
    }
    let mut dependents: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, task) in draft.tasks.iter().enumerate() {
        for key in task.blocked_by.iter().chain(&task.depends_on) {
            dependents.entry(key).or_default().push(at);
        }
    }
    let mut missing: Vec<Vec<&str>> = vec![Vec::new(); draft.tasks.len()];
    let keys = draft.tasks.iter().map(|task| task.key.as_str());
    let mut next: Vec<(&str, &str)> = keys
        .filter(|&key| left_out.contains(key))
        .map(|key| (key, key))
        .rev()
        .collect();
    while let Some((through, gap)) = next.pop() {
        for &at in dependents.get(through).into_iter().flatten() {
            let task = &draft.tasks[at];
            if !task.is_open() && missing[at].is_empty() && !left_out.contains(&task.key) {
                next.push((&task.key, gap));
            }
            if missing[at].last() != Some(&gap) {
                missing[at].push(gap);
            }
        }
    }
    for ((task, place), gaps) in draft.tasks.iter().zip(&draft.places).zip(missing) {
        if task.is_open() && !gaps.is_empty() {
            draft.warnings.push(format!(
                "{place}: task {} depends on what is left out and not done: task {}",
                task.key,
                gaps.join(", task ")
            ));
        }
    }
}
