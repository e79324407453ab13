//! What agents get in place of the plan: a task's brief, and an overview for the final review.

mod library;

use std::sync::LazyLock;

pub use library::{Library, Passage};
use minijinja::{Environment, Value, context};
use subcrew_analysis::text::fair_share;

use crate::{
    Plan, Task,
    draft::{Draft, UNTITLED},
    error::Place,
    text::{clip, items::checkbox, paragraphs},
};

// A task's own text is never cut. All that a brief adds to it is bounded, so that the briefs
// together grow in proportion to the plan.
const CONTEXT_BYTES: usize = 32 << 10;
pub const BACKGROUND_BYTES: usize = 16 << 10;
pub const REQUIREMENTS_BYTES: usize = 16 << 10;
/// What the overview spends on its tasks.
const OVERVIEW_BYTES: usize = 96 << 10;
/// The least of a task's criteria that is worth showing.
const CRITERIA_BYTES: usize = 200;

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    for (name, source) in [
        ("brief", include_str!("../../templates/brief.md.j2")),
        ("overview", include_str!("../../templates/overview.md.j2")),
    ] {
        templates
            .add_template(name, source)
            .expect("the template is a constant");
    }
    templates
});

fn render(name: &str, values: Value) -> String {
    let text = TEMPLATES
        .get_template(name)
        .and_then(|template| template.render(values));
    text.expect("the template only prints its values") + "\n"
}

impl Plan {
    /// All that a fresh implementer needs to do the task, and nothing of the other tasks.
    pub fn brief(&self, task: &Task) -> String {
        let mut boxes = task.text.lines().filter_map(checkbox);
        let values = context! {
            plan => Some(&self.title).filter(|title| *title != UNTITLED),
            context => self.context,
            ticked => boxes.any(|found| found.mark == 'x'),
            key => task.key,
            title => task.title,
            phase => task.phase,
            background => paragraphs(&task.background),
            follows => !task.blocked_by.is_empty(),
            requirements => paragraphs(&task.requirements),
            design => self.design(task),
            text => task.text,
            note => *task.note,
            acceptance => task.acceptance,
            files => task.files,
            risks => task.risks,
            research => task.research,
        };
        render("brief", values)
    }

    pub(crate) fn design(&self, task: &Task) -> String {
        task.design.clone().unwrap_or_else(|| {
            paragraphs(self.library.find(&format!("{}\n{}", task.topic, task.text)))
        })
    }

    /// The plan's context and each open task's text, for the reviewer of the whole
    /// change. It stays under 140 KB, however large the plan.
    pub fn overview(&self) -> String {
        let open: Vec<&Task> = self
            .tasks
            .iter()
            .filter(|task| task.is_open() && !task.manual)
            .collect();
        let headed = |task: &&Task| {
            (
                format!("Task {}: {}", task.key, task.title),
                task.whole_text(),
            )
        };
        let headed = Vec::from_iter(open.iter().map(headed));
        let sizes = headed
            .iter()
            .map(|(heading, text)| heading.len() + text.len() + 24);
        let share = fair_share(sizes.collect(), OVERVIEW_BYTES).max(CRITERIA_BYTES);
        let mut spent = 0;
        let entries = headed.iter().map_while(|(heading, text)| {
            let room = share.saturating_sub(heading.len() + 24);
            let text = clip(text, room.max(CRITERIA_BYTES / 2));
            spent += heading.len() + text.len() + 8;
            (spent <= OVERVIEW_BYTES).then(|| context! { heading, text })
        });
        let tasks: Vec<Value> = entries.collect();
        let unlisted = open.len() - tasks.len();
        let tests_moved = open.iter().any(|task| !task.note.is_empty());
        render(
            "overview",
            context! { plan => self.title, context => self.context, tasks, unlisted, tests_moved },
        )
    }
}

impl Task {
    /// Its text without its own heading, and its criteria unless they stand in that.
    fn whole_text(&self) -> String {
        let text = match self.text.split_once('\n') {
            Some((first, rest)) if first.starts_with('#') && first.contains(&self.title) => {
                rest.trim()
            }
            _ => &self.text,
        };
        match self
            .acceptance
            .lines()
            .all(|line| text.contains(line.trim()))
        {
            true => text.into(),
            false => format!("{text}\n\nAcceptance criteria:\n\n{}", self.acceptance),
        }
    }
}

/// The text that every brief gets. If the context is too long for that, its general sections stay
/// and the others join the design text, from which each brief takes what concerns it.
pub fn shared_context(draft: &mut Draft) -> String {
    let mut passages = std::mem::take(&mut draft.context);
    let size: usize = passages.iter().map(|it| it.render().len() + 2).sum();
    if size > CONTEXT_BYTES {
        let moved: Vec<Passage> = passages
            .extract_if(.., |passage| !passage.general)
            .collect();
        if let Some(first) = moved.first().or(passages.last()) {
            let text = format!(
                "the text outside the tasks is over {} KB, so a brief gets its general sections \
                 up to that size, and of the others those that concern its task",
                CONTEXT_BYTES >> 10
            );
            draft.warn(
                Place {
                    file: draft.file,
                    line: first.line.max(1),
                },
                text,
            );
        }
        draft.design.extend(moved);
    }
    let text = paragraphs(passages.iter().map(Passage::render));
    // The mark of a cut takes room too.
    match text.len() + 2 > CONTEXT_BYTES {
        true => clip(&text, CONTEXT_BYTES - 16).into_owned(),
        false => text,
    }
}
