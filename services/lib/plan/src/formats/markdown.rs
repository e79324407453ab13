//! The Markdown plan: a heading for each task. It takes in superpowers' plans.

use std::{ops::Range, sync::Arc};

use super::{progress, written};
use crate::{
    PlanError, TaskState,
    brief::Passage,
    draft::Draft,
    limits,
    order::Basis,
    text::{
        Kind, Page,
        fields::{Field, Label, fields, labelled},
        is_rule,
        items::{checkbox, is_step},
        layout::is_phase,
        prose::is_for_controller,
        references::task_heading,
        topics::{Topic, topics},
    },
};

struct Head<'a> {
    key: &'a str,
    title: &'a str,
    level: usize,
    container: Option<&'a str>,
    span: Range<usize>,
}

pub fn recognises(page: &Page) -> bool {
    page.all().any(|at| starts_task(page, at))
}

fn starts_task(page: &Page, line: usize) -> bool {
    page.heading(line)
        .is_some_and(|heading| task_heading(heading.text).is_some())
}

pub fn read<'a>(page: &Page<'a>) -> Result<Draft<'a>, PlanError> {
    let (heads, containers) = split_containers(page, heads(page)?);
    let spans: Vec<_> = heads.iter().map(|head| head.span.clone()).collect();
    let (mut draft, seats) = written::frame(page, &spans, |_| false);
    for head in containers.iter().filter(|head| head.level > 1) {
        for field in labelled(page, head.span.clone(), Label::DependsOn) {
            written::dependencies(&mut draft, head.key, page, &field, Basis::Strict);
        }
    }
    let unnumbered = |&at: &usize| {
        page.heading(at)
            .is_some_and(|heading| pattern!(r"(?i)^\W*task\s*[:–—]").is_match(heading.text))
    };
    for line in page.all().filter(unnumbered) {
        draft.warn(
            page.place(line),
            "this heading has no number, so it starts no task",
        );
    }
    let open_box = |&at: &usize| {
        page.prose(at)
            .and_then(checkbox)
            .is_some_and(|found| found.mark == ' ')
    };
    if let Some(line) = (0..heads.first().map_or(0, |head| head.span.start)).find(open_box) {
        draft.warn(
            page.place(line),
            "checkboxes above the first task heading are no tasks; with --format checklist they are",
        );
    }
    let topics = topics(page);
    let mut blocks = page.verbatim.iter().peekable();
    let mut background: Option<(usize, Arc<str>)> = None;
    for (head, seat) in heads.iter().zip(seats) {
        let section = seat.section;
        let mut task = written::task(page, &head.span, seat, head.key, head.title);
        task.groups.extend(head.container.map(str::to_owned));
        let mut text = None;
        while let Some(block) = blocks.next_if(|block| block.lines.start <= head.span.end) {
            let content = page.slice(block.lines.clone());
            match block.name {
                "context" => {
                    draft
                        .context
                        .push(Passage::new("", content.to_owned(), block.lines.start))
                }
                "background" => background = Some((section, content.into())),
                _ if block.lines.start <= head.span.start => {}
                "text" => text = Some(content),
                "acceptance" => task.acceptance = content.to_owned(),
                "requirements" => task.requirements.push(content.into()),
                "note" => task.note = content.into(),
                _ => task.design = Some(content.to_owned()),
            }
        }
        task.background.extend(
            background
                .iter()
                .filter(|(at, _)| *at == section)
                .map(|(_, text)| text.clone()),
        );
        task.converted = text.is_some();
        let given = std::mem::take(&mut task.acceptance);
        let at = draft.push(task, page.place(head.span.start))?;
        let fields = fields(page, head.span.clone());
        // A converted task's title is a copy of words that were read in their own format.
        let prose = head.span.start + usize::from(text.is_some())..head.span.end;
        if written::describe(&mut draft, at, page, prose, &fields, Basis::Strict)? {
            draft.after[at] = None;
        }
        own_fields(&mut draft, at, page, head, &fields, &topics);
        let task = &mut draft.tasks[at];
        if !given.is_empty() {
            task.acceptance = given;
        }
        if let Some(text) = text {
            task.text = with_additions(page, head, &fields, text);
        }
    }
    progress::apply(&mut draft, page);
    Ok(draft)
}

/// The task headings, each with the lines that it governs.
fn heads<'a>(page: &Page<'a>) -> Result<Vec<Head<'a>>, PlanError> {
    let mut heads: Vec<Head> = Vec::new();
    let last = page.all().rfind(|&at| starts_task(page, at));
    // The labels that tasks have had as headings of their own level.
    let mut labels = Vec::new();
    for line in page.all() {
        let only = heads.len() == 1;
        let open = heads.last_mut().filter(|head| head.span.end > line);
        let Some(heading) = page.heading(line) else {
            if let Some(head) = open.filter(|_| starts_closing_words(page, line)) {
                head.span.end = line;
            }
            continue;
        };
        let mut named = task_heading(heading.text);
        if let Some(head) = open {
            // "Task 2 notes" below task 2 is a part of it.
            named = named.filter(|(key, _)| *key != head.key || heading.level <= head.level);
            // Below the last task, "Risks" is the plan's, unless the other tasks have theirs so.
            let mut part = || match Label::of(heading.text) {
                Some(label) if labels.contains(&label) => true,
                Some(label) if only || Some(line) < last => {
                    labels.push(label);
                    true
                }
                _ => is_step(heading.text),
            };
            let beside = heading.level < head.level || heading.level == head.level && !part();
            if named.is_some() || beside || is_phase(heading.text) && next_is_task(page, line) {
                head.span.end = line;
            }
        }
        if let Some((key, title)) = named {
            limits::tasks(heads.len() + 1, page.place(line))?;
            heads.push(Head {
                key,
                title,
                level: heading.level,
                container: None,
                span: line..page.len(),
            });
        }
    }
    heads
        .iter_mut()
        .for_each(|head| head.span = page.trim(head.span.clone()));
    Ok(heads)
}

/// A rule, and then words for whoever runs the plan.
fn starts_closing_words(page: &Page, line: usize) -> bool {
    let next = || {
        (line + 1..page.len())
            .find(|&at| !page.is_blank(at))
            .and_then(|at| page.prose(at))
    };
    page.prose(line).is_some_and(is_rule) && next().is_some_and(is_for_controller)
}

/// Whether a heading is all that stands between here and a task.
fn next_is_task(page: &Page, line: usize) -> bool {
    let next = (line + 1..page.len()).find(|&at| !page.is_blank(at));
    next.is_some_and(|at| starts_task(page, at))
}

/// Splits off the headings that only group the tasks below them: the plan's title, or a `Task 1`
/// with no work of its own above a `Task 1.1`.
fn split_containers<'a>(page: &Page, heads: Vec<Head<'a>>) -> (Vec<Head<'a>>, Vec<Head<'a>>) {
    let (mut tasks, mut containers) = (Vec::new(), Vec::<Head>::new());
    let mut heads = heads.into_iter().peekable();
    while let Some(mut head) = heads.next() {
        let has_work = || {
            let steps = head
                .span
                .clone()
                .filter_map(|at| page.prose(at))
                .any(|line| checkbox(line).is_some());
            steps || !labelled(page, head.span.clone(), Label::Files).is_empty()
        };
        let holds = |next: &Head| {
            next.level > head.level && (head.level == 1 || is_part(next.key, head.key))
        };
        if heads.peek().is_some_and(holds) && !has_work() {
            containers.push(head);
        } else {
            head.container = containers
                .last()
                .map(|outer| outer.key)
                .filter(|key| is_part(head.key, key));
            tasks.push(head);
        }
    }
    (tasks, containers)
}

pub fn is_part(key: &str, whole: &str) -> bool {
    key.strip_prefix(whole)
        .is_some_and(|rest| rest.starts_with(|c: char| !c.is_ascii_digit()))
}

/// Reads the state, and the fields that only this format has.
fn own_fields<'a>(
    draft: &mut Draft<'a>,
    at: usize,
    page: &Page<'a>,
    head: &Head,
    fields: &[Field],
    topics: &[Topic],
) {
    let lines = head.span.clone().filter(|&at| topics[at] != Topic::Given);
    let mut ticks = lines
        .filter_map(|at| checkbox(page.prose(at)?.trim_start_matches('#')))
        .map(|step| step.mark == 'x')
        .peekable();
    let stamp = pattern!(r"(?:✅|[(\[]|\s\p{Pd})[\s*]*(?:DONE|COMPLETED?)[\s*)\]✅]*$");
    let done = match ticks.peek() {
        Some(_) => ticks.all(|tick| tick),
        None => !draft.tasks[at].converted && stamp.is_match(head.title),
    };
    let task = &mut draft.tasks[at];
    if done {
        task.state = TaskState::Done;
    }
    for field in fields.iter().filter(|field| field.formal) {
        let word = field.value.trim_matches(|c: char| !c.is_alphanumeric());
        match field.label {
            Label::Optional => task.optional = word.eq_ignore_ascii_case("yes"),
            Label::Priority => task.priority = word.parse().ok().filter(|it| *it <= 5).unwrap_or(0),
            _ => {}
        }
    }
    written::status(draft, at, page, fields);
    let state = draft.tasks[at].state;
    let called_done = pattern!(
        r"^[#\s]*(?:✅|~~)|(?:✅|\b(?:DONE|COMPLETED?)|\((?i:done|completed?)\))[\s*)\]]*$"
    );
    if state == TaskState::Open && called_done.is_match(page.line(head.span.start)) {
        let text = "the heading looks finished, but the task will run; add `**Status:** done` if it should not";
        draft.warn(page.place(head.span.start), text);
    }
}

/// A converted task's text, and whatever someone has since written around it.
fn with_additions(page: &Page, head: &Head, fields: &[Field], text: &str) -> String {
    let listed = fields
        .iter()
        .filter(|field| field.label != Label::Acceptance);
    let mut known: Vec<usize> = listed
        .flat_map(|field| {
            field
                .entries(page)
                .into_iter()
                .map(|(at, _)| at)
                .chain([field.line])
        })
        .collect();
    known.sort_unstable();
    let added = head.span.clone().skip(1).filter(|at| {
        page.kind(*at) != Kind::Hidden && !page.is_blank(*at) && known.binary_search(at).is_err()
    });
    [text]
        .into_iter()
        .chain(added.map(|at| page.line(at)))
        .collect::<Vec<_>>()
        .join("\n")
}
