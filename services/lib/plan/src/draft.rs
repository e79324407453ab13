//! A plan as a format's reader hands it over: tasks and links, not yet checked against each other.

use std::{
    collections::{HashMap, HashSet},
    fmt::Display,
    ops::Range,
};

use crate::{
    Format, Plan, PlanError, Task,
    brief::{self, Library, Passage},
    error::Place,
    limits, manual,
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
    /// Why the document may be something else than it is read as.
    pub doubts: Vec<String>,
    /// The lines of the plan file that its tasks take up, if it is written in Markdown.
    pub spans: Vec<Range<usize>>,
    /// The written order is only that in which the tasks were filed.
    is_tracker: bool,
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
        if on.is_empty() {
            return;
        }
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

    pub fn doubt(&mut self, place: Place, text: impl Display) {
        self.doubts.push(format!("{place}: {text}"));
    }

    /// Orders a tracker's issues: by their links or, if there are none, one after another by priority
    /// and then by `rank`.
    pub fn order_as_a_tracker<R: Ord>(&mut self, rank: impl Fn(&Task) -> R) {
        self.is_tracker = true;
        self.order_by_links();
        if self.after.contains(&None) {
            return;
        }
        let open = Vec::from_iter((0..self.tasks.len()).filter(|&at| self.tasks[at].is_open()));
        let take = |&at: &usize| (std::mem::take(&mut self.tasks[at]), self.places[at]);
        let mut sorted = Vec::from_iter(open.iter().map(take));
        sorted
            .sort_by_key(|(task, _)| (subcrew_proto::priority_or_usual(task.priority), rank(task)));
        for (at, entry) in open.into_iter().zip(sorted) {
            (self.tasks[at], self.places[at]) = entry;
        }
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
        let mut left_out = select::narrow(&mut self, only)?;
        let stated_dependencies = order::settle(&mut self)? + self.container_links;
        let held = self
            .tasks
            .iter()
            .filter(|task| task.held && !self.is_tracker);
        left_out.extend(held.map(|task| task.key.clone()));
        manual::propose(&mut self);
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
            warnings: [self.doubts.clone(), self.warnings].concat(),
            doubts: self.doubts,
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
