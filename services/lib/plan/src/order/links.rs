//! Dependencies as the plan words them, resolved to tasks.

use std::collections::HashMap;

use crate::{
    PlanError, Task,
    draft::Draft,
    error::Place,
    limits,
    text::{layout::is_phase, references::Span},
};

/// How surely the plan means a dependency, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// A field of the Markdown plan: an unknown task and a cycle are errors.
    Strict,
    /// A field of another tool, whose finished tasks may be gone: a cycle is an error.
    Field,
    /// A sentence, which may be misread: it gives way in a cycle.
    Prose,
    /// It follows from a dependency of a container or a part, and gives way in a cycle.
    Derived,
}

pub struct Link<'a> {
    pub tasks: Vec<Span>,
    pub on: Vec<Span>,
    pub basis: Basis,
    pub place: Place<'a>,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub on: usize,
    pub basis: Basis,
    /// Its index among the draft's links.
    pub link: usize,
    /// A cycle through it is an error.
    pub firm: bool,
}

struct Keys<'a> {
    exact: HashMap<&'a str, usize>,
    /// Tasks and groups, whatever the letter case and the leading zeros.
    folded: HashMap<String, Vec<usize>>,
}

fn fold(key: &str) -> String {
    let key = key.to_lowercase();
    let digits = key.find(|c: char| c.is_ascii_digit()).unwrap_or(key.len());
    format!(
        "{}{}",
        &key[..digits],
        key[digits..].trim_start_matches('0')
    )
}

impl<'a> Keys<'a> {
    fn new(tasks: &'a [Task]) -> Self {
        let mut keys = Self {
            exact: HashMap::new(),
            folded: HashMap::new(),
        };
        for (at, task) in tasks.iter().enumerate() {
            keys.exact.insert(&task.key, at);
            for name in task.groups.iter().chain([&task.key]) {
                keys.folded.entry(fold(name)).or_default().push(at);
            }
        }
        keys
    }

    fn named(&self, key: &str) -> Result<&[usize], String> {
        let exact = self.exact.get(key).map(std::slice::from_ref);
        exact
            .or_else(|| self.folded.get(&fold(key)).map(Vec::as_slice))
            .ok_or_else(|| key.to_owned())
    }

    /// The span's tasks, or the key that names none.
    fn find(&self, span: &Span) -> Result<Vec<usize>, String> {
        let Some(last) = &span.last else {
            return Ok(self.named(&span.first)?.to_vec());
        };
        if let Ok(tasks) = self.named(&format!("{}-{last}", span.first)) {
            return Ok(tasks.to_vec());
        }
        // `T001-004` leaves out the second letter.
        let letters = span.first.trim_end_matches(|c: char| !c.is_alphabetic());
        let last = self
            .named(last)
            .or_else(|key| self.named(&format!("{letters}{last}")).or(Err(key)))?;
        let ends = self.named(&span.first)?.iter().chain(last).copied();
        Ok((ends.clone().min().unwrap_or(0)..=ends.max().unwrap_or(0)).collect())
    }
}

/// Each task's edges, sorted by the task that they lead to, and one for each.
pub fn resolve(draft: &mut Draft) -> Result<Vec<Vec<Edge>>, PlanError> {
    let (tasks, warnings) = (&draft.tasks, &mut draft.warnings);
    let keys = Keys::new(tasks);
    let mut edges = vec![Vec::new(); tasks.len()];
    let mut count = 0usize;
    for (index, link) in draft.links.iter().enumerate() {
        let mut unplaced = false;
        let mut side = |spans: &[Span]| {
            let mut found = Vec::new();
            for span in spans {
                match keys.find(span) {
                    Ok(tasks) => found.extend(tasks),
                    Err(key) => {
                        unplaced |= is_phase(&key);
                        warnings.push(unknown(link, &key)?);
                    }
                }
                limits::dependencies(count + found.len(), link.place)?;
            }
            Ok::<_, PlanError>(found)
        };
        let (waiting, awaited) = (side(&link.tasks)?, side(&link.on)?);
        // The phase may be the tasks above, under another name.
        for &task in waiting.iter().filter(|_| unplaced) {
            draft.after[task].get_or_insert(task);
        }
        let pairs = waiting.len().saturating_mul(awaited.len());
        count = count.saturating_add(pairs.max(waiting.len()).max(awaited.len()));
        limits::dependencies(count, link.place)?;
        // A range or a group may take in the task that names it.
        let alone = |task: usize| {
            link.on
                .iter()
                .any(|span| span.last.is_none() && span.first == tasks[task].key)
        };
        for &task in &waiting {
            for &on in &awaited {
                // Other tools let finished work keep a cycle, and it holds nothing up.
                let open = [task, on].iter().all(|&at| tasks[at].is_open());
                let firm = link.basis == Basis::Strict || link.basis == Basis::Field && open;
                if on != task || firm && alone(task) {
                    edges[task].push(Edge {
                        on,
                        basis: link.basis,
                        link: index,
                        firm,
                    });
                }
            }
        }
        let against = waiting
            .iter()
            .min()
            .zip(awaited.iter().max())
            .filter(|(task, on)| task < on);
        if let (Basis::Prose, Some((&task, &on))) = (link.basis, against) {
            let (task, on) = (&tasks[task].key, &tasks[on].key);
            warnings.push(format!(
                "{}: read as: task {task} waits for task {on}, which is written after it",
                link.place
            ));
        }
    }
    for edges in &mut edges {
        edges.sort_by_key(|edge| (edge.on, edge.basis));
        edges.dedup_by_key(|edge| edge.on);
    }
    Ok(edges)
}

/// The warning about a key that names no task, or the error.
fn unknown(link: &Link, key: &str) -> Result<String, PlanError> {
    // A phase is often another file's.
    let what = if is_phase(key) { "" } else { "task " };
    let cause = format!("a dependency names the unknown {what}{key}");
    if link.basis == Basis::Strict && !is_phase(key) {
        return Err(link
            .place
            .error(cause, "correct the number, or add that task"));
    }
    Ok(format!("{}: {cause}; nothing waits for it", link.place))
}
