//! One module for each format, and how a plan's content tells which it is.

mod beads;
mod checklist;
mod companion;
mod json;
mod kiro;
mod markdown;
mod slices;
mod speckit;
mod taskmaster;
mod written;

pub use slices::{belongs_to_slices, is_prd, is_slice};

use crate::{
    Document, Format, Options, PlanError,
    draft::Draft,
    text::{self, Page, items::items},
};

/// So many checkboxes tell the format of a plan of any length.
const TELLING_ITEMS: usize = 5_000;

pub fn read<'a>(pages: &[Page<'a>], options: &Options) -> Result<(Format, Draft<'a>), PlanError> {
    let Some((page, companions)) = pages.split_first() else {
        return Err(PlanError::new("plan", "there is no document to read"));
    };
    let format = options.format.unwrap_or_else(|| detect(page, companions));
    if options.tag.is_some() && format != Format::Taskmaster {
        return Err(
            PlanError::new(page.path, format!("a {format} plan has no tags"))
                .with_hint("leave out --tag; it chooses among the lists of a Task Master file"),
        );
    }
    let draft = match format {
        Format::Markdown => markdown::read(page),
        Format::Speckit => speckit::read(page, companions),
        Format::Kiro => kiro::read(page, companions),
        Format::Taskmaster => taskmaster::read(page, companions, options.tag.as_deref()),
        Format::Beads => beads::read(page),
        Format::Slices => slices::read(pages),
        Format::Checklist => checklist::read(page),
    }?;
    if draft.tasks.is_empty() {
        return Err(page
            .place(0)
            .error("the plan has no tasks", what_a_task_is(format)));
    }
    Ok((format, draft))
}

fn what_a_task_is(format: Format) -> &'static str {
    match format {
        Format::Markdown => {
            "start each task with a heading such as `### Task 1: Title`, or list the tasks as `- [ ] Title`"
        }
        Format::Speckit => "a spec-kit task is a line such as `- [ ] T001 Title`",
        Format::Kiro => "a Kiro task is a line such as `- [ ] 1.1 Title`",
        Format::Taskmaster => "add tasks to the \"tasks\" list, or choose another list with --tag",
        Format::Beads => "add an issue that is not an epic, and export the issues again",
        Format::Slices => "name a folder of files such as 001-first-step.md",
        Format::Checklist => "a checklist's task is a line such as `- [ ] Title`",
    }
}

fn detect(page: &Page, companions: &[Page]) -> Format {
    if companions.iter().any(|page| is_slice(page.path)) {
        return Format::Slices;
    }
    // By its name too, so that a broken file gets a JSON error.
    if json::starts(page.text) || page.path.ends_with(".json") || page.path.ends_with(".jsonl") {
        return if beads::recognises(page.text)
            || page.path.ends_with(".jsonl") && page.text.trim().is_empty()
        {
            Format::Beads
        } else {
            Format::Taskmaster
        };
    }
    let mut items = items(page);
    items.truncate(TELLING_ITEMS);
    let headings = markdown::recognises(page);
    if speckit::recognises(&items) {
        Format::Speckit
    } else if kiro::recognises(page, &items, companions, headings) {
        Format::Kiro
    } else if headings {
        Format::Markdown
    } else if slices::recognises(page, companions) {
        Format::Slices
    } else if speckit::recognises_unboxed(page) {
        Format::Speckit
    } else if items.is_empty() {
        Format::Markdown
    } else {
        Format::Checklist
    }
}

/// The files beside a plan file that may belong to it, as paths from its folder.
pub fn companions(plan: &Document) -> Vec<&'static str> {
    let text = text::normalize(&plan.text);
    let page = Page::new(&plan.path, &text);
    match detect(&page, &[]) {
        Format::Speckit => speckit::COMPANIONS.to_vec(),
        Format::Kiro => kiro::COMPANIONS.to_vec(),
        Format::Taskmaster => vec![taskmaster::STATE],
        // What lies beside it may yet show that it is Kiro's, and so may --format.
        _ if page.name().eq_ignore_ascii_case("tasks.md") => kiro::COMPANIONS.to_vec(),
        _ => Vec::new(),
    }
}
