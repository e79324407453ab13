//! One module for each format, and how a plan's content tells which it is.
//!
//! The others are what formats share: `written` and `progress` for tasks in Markdown, `json` for tasks that are
//! records, and `companion` and `spec` for the documents beside a plan.

pub mod backlog;
mod beads;
mod checklist;
mod companion;
mod cursor;
pub mod gsd;
pub mod json;
pub mod kiro;
mod markdown;
pub mod openspec;
pub mod phases;
mod progress;
mod ralph;
pub mod slices;
pub mod spec;
pub mod speckit;
pub mod taskmaster;
mod written;

use crate::{
    Format, Options, PlanError, doubts,
    draft::Draft,
    text::{Page, items::items},
};

/// So many checkboxes tell the format of a plan of any length.
const TELLING_ITEMS: usize = 5_000;
const ANY_DOCUMENT: &str =
    "`subcrew plan convert --with-agent` has the planner turn any other document into a plan";

pub fn read<'a>(pages: &[Page<'a>], options: &Options) -> Result<(Format, Draft<'a>), PlanError> {
    let own = pages
        .iter()
        .take_while(|page| !page.path.starts_with(spec::PREFIX));
    let (pages, specs) = pages.split_at(own.count());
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
    let mut draft = match format {
        Format::Markdown => markdown::read(page),
        Format::Phases => phases::read(page),
        Format::Speckit => speckit::read(page, companions),
        Format::Kiro => kiro::read(page, companions),
        Format::Openspec => openspec::read(page, companions),
        Format::Gsd => gsd::read(pages),
        Format::Cursor => cursor::read(page),
        Format::Taskmaster => taskmaster::read(page, companions, options.tag.as_deref()),
        Format::Ralph => ralph::read(page),
        Format::Beads => beads::read(page),
        Format::Backlog => backlog::read(pages),
        Format::Slices => slices::read(pages),
        Format::Checklist => checklist::read(page),
    }?;
    if draft.tasks.is_empty() {
        let hint = match options.format {
            Some(_) => what_a_task_is(format).into(),
            None => format!("{}; {ANY_DOCUMENT}", what_a_task_is(format)),
        };
        return Err(page.place(0).error("the plan has no tasks", hint));
    }
    if names_a_spec(format) {
        spec::follow(&mut draft, page, specs);
    }
    let holds_a_task =
        |path| slices::is_slice(path) || backlog::is_task(path) || gsd::is_plan(path);
    for page in companions
        .iter()
        .filter(|page| !holds_a_task(page.path))
        .chain(specs)
    {
        if let Some(line) = page.all().find(|&at| page.line(at).contains('\u{fffd}')) {
            let text = "some bytes, here first, are not UTF-8, so the briefs go without them";
            draft.warn(page.place(line), text);
        }
    }
    match options.format {
        Some(_) => draft.doubts.clear(),
        None => doubts::raise(&mut draft, page, format),
    }
    Ok((format, draft))
}

/// The other formats have companions of their own.
pub fn names_a_spec(format: Format) -> bool {
    matches!(
        format,
        Format::Markdown | Format::Phases | Format::Cursor | Format::Checklist
    )
}

fn what_a_task_is(format: Format) -> &'static str {
    match format {
        Format::Markdown => {
            "start each task with a heading such as `### Task 1: Title`, or list the tasks as `- [ ] Title`"
        }
        Format::Phases => {
            "start each task with a heading such as `## Phase 1: Title` or `### Step 1: Title`"
        }
        Format::Speckit => "a spec-kit task is a line such as `- [ ] T001 Title`",
        Format::Kiro => "a Kiro task is a line such as `- [ ] 1.1 Title`",
        Format::Openspec => "an OpenSpec task is a line of tasks.md such as `- [ ] 1.1 Title`",
        Format::Gsd => "name a phase's folder, with files such as 02-01-PLAN.md",
        Format::Cursor => "list the tasks under `todos:` in the front matter",
        Format::Taskmaster => "add tasks to the \"tasks\" list, or choose another list with --tag",
        Format::Ralph => "add stories to the \"userStories\" list",
        Format::Beads => "add an issue that is not an epic, and export the issues again",
        Format::Backlog => "name a folder of files such as `task-1 - Title.md`, or one of them",
        Format::Slices => "name a folder of files such as 001-first-step.md",
        Format::Checklist => "a checklist's task is a line such as `- [ ] Title`",
    }
}

pub fn detect(page: &Page, companions: &[Page]) -> Format {
    let in_a_folder = |page: &Page| slices::is_slice(page.path) || slices::is_prd(page.path);
    match () {
        () if gsd::recognises(page)
            || gsd::is_plan(page.path) && companions.iter().any(|it| gsd::is_summary(it.path)) =>
        {
            Format::Gsd
        }
        () if in_a_folder(page) && companions.iter().any(|it| slices::is_slice(it.path)) => {
            Format::Slices
        }
        () if !slices::is_slice(page.path) && backlog::recognises(page, companions) => {
            Format::Backlog
        }
        // By its name too, so that a broken file gets a JSON error.
        () if json::starts(page.text) || json::is_named(page.path) => detect_json(page),
        () if cursor::recognises(page) => Format::Cursor,
        () if openspec::recognises(page, companions) => Format::Openspec,
        () => detect_markdown(page, companions),
    }
}

fn detect_json(page: &Page) -> Format {
    let is_empty_list = page.path.ends_with(".jsonl") && page.text.trim().is_empty();
    match () {
        () if !page.path.ends_with(".jsonl") && ralph::recognises(page.text) => Format::Ralph,
        () if beads::recognises(page.text) || is_empty_list => Format::Beads,
        () => Format::Taskmaster,
    }
}

fn detect_markdown(page: &Page, companions: &[Page]) -> Format {
    let mut items = items(page);
    items.truncate(TELLING_ITEMS);
    let headings = markdown::recognises(page);
    match () {
        () if speckit::recognises(&items) => Format::Speckit,
        () if kiro::recognises(page, &items, companions, headings) => Format::Kiro,
        () if headings => Format::Markdown,
        () if slices::recognises(page, companions) => Format::Slices,
        () if speckit::recognises_unboxed(page) => Format::Speckit,
        () if phases::recognises(page, &items) => Format::Phases,
        () if cursor::has_no_todos(page) => Format::Cursor,
        () if items.is_empty() => Format::Markdown,
        () => Format::Checklist,
    }
}
