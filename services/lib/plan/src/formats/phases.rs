//! A plan whose work stands under headings such as `Phase 1` or `Step 1`, with no `Task` headings.

mod outline;

use std::{collections::HashMap, ops::Range};

use super::written;
use crate::{
    PlanError, Task, TaskState,
    draft::Draft,
    limits,
    order::Basis,
    text::{
        Page,
        dependencies::{listed, says_none},
        fields::{Field, Label, entries, fields},
        items::{Item, checkbox},
        layout::outside,
        paragraphs,
        topics::{Topic, topics},
    },
};
use outline::{Name, Outline, Unit};

const STAMPS: &str = "done|completed?|finished|implemented|shipped|skipped|cancell?ed|deferred|blocked|future|later|on hold|postponed";
const FOR_A_PERSON: &str = "The manual checks are for a person, later. Build so that they will \
    pass, but do not carry them out or wait for them.";

/// Whether the text is a line such as `Phase 1: Storage` in a list of the plan's phases.
pub fn is_index_entry(text: &str) -> bool {
    Name::of(text).is_some()
}

/// Whether the heading starts a phase or a step that is neither done nor put off.
pub fn is_due(heading: &str) -> bool {
    Name::of(heading).is_some_and(|name| name.is_sure) && stamp(heading).is_none()
}

/// Under such headings, checkboxes may be the work itself. The plan is then a checklist.
pub fn recognises(page: &Page, items: &[Item]) -> bool {
    let topics = topics(page);
    let Outline { units, doubts } = Outline::new(page, &topics);
    let spans: Vec<_> = units.iter().map(|unit| unit.span.clone()).collect();
    let (mut with_work, mut with_criteria, mut labelled, mut listed) = (0, 0, 0, 0);
    for span in &spans {
        let boxes = || span.clone().filter(|&at| box_at(page, at).is_some());
        with_work += usize::from(boxes().any(|at| topics[at].may_be_work()));
        with_criteria += usize::from(boxes().any(|at| topics[at].is_criteria()));
        labelled += usize::from(boxes().any(|at| topics[at] == Topic::Work));
        listed += boxes().map(|at| page.line(at).len()).sum::<usize>();
    }
    let elsewhere = items.iter().filter(|item| {
        topics[item.line].may_be_work()
            && !is_index_entry(item.checkbox.text)
            && !outside(item.line..item.line + 1, &spans).is_empty()
    });
    let unlisted = |&at: &usize| !page.line(at).starts_with([' ', '\t', '#']);
    let lines = spans.iter().flat_map(Range::clone).filter(unlisted);
    let written: usize = lines.map(|at| page.line(at).len()).sum();
    let most = |count: usize| count * 2 > spans.len();
    let is_told_in_prose = !most(labelled) && written > 4 * listed + 500;
    let is_a_list = elsewhere.count() > 1
        || with_work > 0 && !doubts.is_empty()
        || most(with_work) && !is_told_in_prose;
    !spans.is_empty() && (most(with_criteria) || !is_a_list)
}

/// Whether the line's checkbox is ticked, if it has one.
fn box_at(page: &Page, line: usize) -> Option<bool> {
    Some(checkbox(page.prose(line)?.trim_start_matches('#'))?.mark == 'x')
}

pub fn read<'a>(page: &Page<'a>) -> Result<Draft<'a>, PlanError> {
    let topics = topics(page);
    let Outline { units, doubts } = Outline::new(page, &topics);
    limits::tasks(units.len(), page.path)?;
    let spans: Vec<_> = units.iter().map(|unit| unit.span.clone()).collect();
    let (mut draft, seats) = written::frame(page, &spans, |_| false);
    for (line, text) in doubts {
        draft.doubt(page.place(line), text);
    }
    // A list of the phases may be where their progress is kept.
    let index = outside(page.all(), &spans).into_iter().flatten();
    let index: HashMap<String, bool> = index
        .filter_map(|at| checkbox(page.prose(at)?))
        .filter_map(|entry| Some((Name::of(entry.text)?.label(), entry.mark == 'x')))
        .collect();
    for (unit, seat) in units.iter().zip(seats) {
        let place = page.place(unit.span.start);
        let key = draft.own_key(&unit.key, place);
        let mut task = written::task(page, &unit.span, seat, &key, unit.name.title);
        task.groups.push(unit.name.label());
        if unit.name.title.is_empty() {
            task.title = page.line(unit.span.start).trim_matches(['#', ' ']).into();
        }
        task.optional = pattern!(r"(?i)[(\[]optional\b").is_match(page.line(unit.span.start));
        let at = draft.push(task, place)?;
        let (waits, fields): (Vec<_>, Vec<_>) = fields(page, unit.span.clone())
            .into_iter()
            .partition(|field| field.label == Label::DependsOn);
        written::describe(
            &mut draft,
            at,
            page,
            unit.span.clone(),
            &fields,
            Basis::Field,
        )?;
        link(&mut draft, &key, page, &waits);

        let is_ticked = |label: &String| index.get(label) == Some(&true);
        let task = &mut draft.tasks[at];
        let only_checks_left = progress(task, page, unit, &topics);
        if task.groups.iter().any(is_ticked) {
            task.state = TaskState::Done;
        }
        written::status(&mut draft, at, page, &fields);
        let task = &mut draft.tasks[at];
        if only_checks_left && task.is_open() && !task.for_an_agent {
            task.manual = true;
            let text = "has only manual checks left, so a person is asked to make them";
            draft.warn(place, format!("task {key} {text}"));
        } else if unit
            .span
            .clone()
            .any(|at| topics[at] == Topic::ManualChecks)
        {
            let whole = "All that the task's text asks for is done, and nothing else.";
            let own = Some(&*task.acceptance).filter(|it| !it.is_empty());
            task.acceptance = paragraphs([own.unwrap_or(whole), FOR_A_PERSON]);
        }
    }
    Ok(draft)
}

/// The status that a heading is stamped with, as in `✅`, `(done)`, `— DEFERRED` or `~~Title~~`. Titles
/// such as "Show a ✅ on each row" and "Mark a task as DONE" have none.
fn stamp(heading: &str) -> Option<&str> {
    let stamped = pattern!(format!(
        r"[(\[][^\pL()\[\]]*(?i:({STAMPS}))(?:\W*[)\]]|\s*[,:;—–]| \d)|[:.].*\S\s\p{{Pd}}[^\pL]+(?i:({STAMPS}))\W*$|([\pL]*)[^\pL]+({})\W*$",
        STAMPS.to_uppercase()
    ));
    let word = stamped.captures(heading).and_then(|found| {
        let before = found.get(3).map_or("", |it| it.as_str());
        let is_title = pattern!(r"^(?:as|to|is|when|on|if|or|and)$").is_match(before);
        [1, 2, 4]
            .iter()
            .find_map(|&at| found.get(at))
            .filter(|_| !is_title)
    });
    let ticked =
        pattern!(r"^[^\pL]*[✅✔✓]|\d\W*[✅✔✓]|[✅✔✓](?:[^\pL]*$|\W*\(|\W*(?i:done|complete))");
    let struck = pattern!(r"(?:^[^\pL]*|[:—–-]\s*)~~.*~~");
    (word.map(|it| it.as_str()))
        .or(ticked.is_match(heading).then_some("done"))
        .or(struck.is_match(heading).then_some("skipped"))
}

/// Takes the state from the stamps or the boxes. Returns whether only manual checks are left.
fn progress(task: &mut Task, page: &Page, unit: &Unit, topics: &[Topic]) -> bool {
    let mut headings = [unit.span.start].into_iter().chain(unit.container);
    if let Some(word) = headings.find_map(|at| stamp(page.line(at))) {
        task.set_status(word);
        return false;
    }
    let boxes = (unit.span.clone()).filter_map(|at| Some((topics[at], box_at(page, at)?)));
    let (manual, others): (Vec<_>, Vec<_>) = boxes.partition(|it| it.0 == Topic::ManualChecks);
    let ticked = |boxes: &[(Topic, bool)]| boxes.iter().all(|it| it.1);
    if ticked(&manual) && ticked(&others) && manual.len() + others.len() > 0 {
        task.state = TaskState::Done;
    }
    !others.is_empty() && ticked(&others) && !ticked(&manual)
}

/// Phases build on each other, so what one says that it depends on only adds to the written order.
fn link<'a>(draft: &mut Draft<'a>, key: &str, page: &Page<'a>, fields: &[Field<'a>]) {
    for (line, text) in entries(page, fields, Label::DependsOn) {
        let as_tasks = pattern!(r"(?i)\b(?:step|stage|milestone)").replace_all(text, "task");
        let on = listed(&as_tasks).spans;
        if !on.is_empty() && !says_none(text) {
            draft.link(key, on, Basis::Prose, page.place(line));
        }
    }
}
