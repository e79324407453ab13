//! A plan as a format's reader hands it over: tasks and links, not yet checked against each other.

use std::{
    collections::{HashMap, HashSet},
    fmt::Display,
};

use crate::{
    Format, Plan, PlanError, Task,
    brief::{self, Library, Passage},
    error::Place,
    limits,
    order::{self, Basis, Link},
    select,
    text::{self, references::Span},
};

/// Not the file's name, which briefs must not give away.
pub const UNTITLED: &str = "Untitled plan";

/// Short enough to stay whole in a heading that `to_markdown` writes.
const PHASE_BYTES: usize = 200;

#[derive(Default)]
pub struct Draft<'a> {
    /// The plan file, for what no line is to blame for.
    pub file: &'a str,
    pub title: Option<String>,
    pub tasks: Vec<Task>,
    pub places: Vec<Place<'a>>,
    /// For each task: it waits for every task before this index. `None` leaves it to its links.
    pub after: Vec<Option<usize>>,
    pub links: Vec<Link<'a>>,
    /// Dependencies that the plan states of or on a container.
    pub container_links: usize,
    pub warnings: Vec<String>,
    /// Text for every brief.
    pub context: Vec<Passage>,
    /// Text for the briefs that it concerns.
    pub design: Vec<Passage>,
    /// How often [`Draft::own_key`] has been asked for each number.
    uses: HashMap<String, usize>,
}

impl<'a> Draft<'a> {
    pub fn new(file: &'a str) -> Self {
        Self {
            file,
            ..Self::default()
        }
    }

    /// Adds a task that waits for all before it, and returns its index.
    pub fn push(&mut self, mut task: Task, place: Place<'a>) -> Result<usize, PlanError> {
        let at = self.tasks.len();
        limits::tasks(at + 1, place)?;
        task.title = text::title(&task.title);
        if task.title.is_empty() {
            task.title = text::title(&format!("Task {}", task.key));
        }
        if task.text.is_empty() {
            task.text.clone_from(&task.title);
        }
        task.phase = task
            .phase
            .map(|name| text::title(&name[..name.floor_char_boundary(PHASE_BYTES)]))
            .filter(|name| !name.is_empty());
        self.tasks.push(task);
        self.places.push(place);
        self.after.push(Some(at));
        Ok(at)
    }

    /// A key for a task whose number may be taken already, as it often is in a list that was added
    /// to by hand. The second `T014` is `T014-2`.
    pub fn own_key(&mut self, number: &str, place: Place) -> String {
        let uses = self.uses.entry(number.to_owned()).or_default();
        *uses += 1;
        if *uses == 1 {
            return number.to_owned();
        }
        let key = format!("{number}-{uses}");
        self.warn(place, format!("the number {number} is repeated, so this is task {key}; a dependency on {number} means the first"));
        key
    }

    pub fn link(&mut self, key: &str, on: Vec<Span>, basis: Basis, place: Place<'a>) {
        self.links.push(Link {
            tasks: vec![Span::one(key)],
            on,
            basis,
            place,
        });
    }

    pub fn warn(&mut self, place: Place, text: impl Display) {
        self.warnings.push(format!("{place}: {text}"));
    }

    /// Leaves the order to the links, for a tool that keeps a graph. If the plan has none, its
    /// written order stands: different files do not make tasks independent.
    pub fn order_by_links(&mut self) {
        if self.links.iter().any(|link| link.basis == Basis::Field) || self.container_links > 0 {
            self.after.fill(None);
        }
    }

    pub fn finish(mut self, format: Format, only: &[String]) -> Result<Plan, PlanError> {
        self.refuse_repeated_keys()?;
        for task in &mut self.tasks {
            for list in [&mut task.files, &mut task.risks] {
                let mut seen = HashSet::new();
                list.retain(|entry| seen.insert(entry.clone()));
            }
        }
        let left_out = select::narrow(&mut self, only)?;
        let stated_dependencies = order::settle(&mut self)? + self.container_links;
        select::warn_of_gaps(&mut self, &left_out);
        let context = brief::shared_context(&mut self);
        let title = self
            .title
            .map(|title| text::title(&title))
            .filter(|title| !title.is_empty());
        Ok(Plan {
            format,
            title: title.unwrap_or_else(|| UNTITLED.to_owned()),
            tasks: self.tasks,
            warnings: self.warnings,
            stated_dependencies,
            closes: Vec::new(),
            context,
            library: Library::new(self.design),
            markdown: None,
        })
    }

    fn refuse_repeated_keys(&self) -> Result<(), PlanError> {
        let mut seen = HashMap::new();
        for (task, place) in self.tasks.iter().zip(&self.places) {
            if let Some(first) = seen.insert(&task.key, place) {
                return Err(place.error(
                    format!("task {} is repeated; the first is at {first}", task.key),
                    "give each task a number of its own",
                ));
            }
        }
        Ok(())
    }
}
