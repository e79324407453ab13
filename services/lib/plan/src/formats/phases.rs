//! A plan whose work stands under headings such as `Phase 1` or `Step 1`, with no `Task` headings.

mod outline;

use std::ops::Range;

use super::{progress, written};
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
        layout::{is_general, outside},
        paragraphs,
        stamps::{shelved, stamp},
        topics::{Topic, topics},
    },
};
use outline::{Name, Outline, Unit};

const FOR_A_PERSON: &str = "The manual checks are for a person, later. Build so that they will \
    pass, but do not carry them out or wait for them.";

/// The phase or the step that the text starts with, as `phase 1` for `Phase 1: Storage`.
pub fn label(text: &str) -> Option<String> {
    Name::of(text).map(|name| name.label())
}

/// Whether the heading starts a phase or a step that is neither done nor put off.
pub fn is_due(heading: &str) -> bool {
    Name::of(heading).is_some_and(|name| name.is_sure) && stamp(heading).is_none()
}

/// Whether a heading announces something else than work.
pub fn is_chapter(heading: &str) -> bool {
    let other =
        pattern!(r"(?i)^\PL*(?:do not|don.t|references|dependencies|edge cases)\b|\bsummary\W*$");
    !Topic::of(heading).may_be_work()
        || is_general(heading)
        || other.is_match(heading)
        || shelved(heading).is_some()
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
            && label(item.checkbox.text).is_none()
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
        take_state(&mut draft.tasks[at], page, unit, &topics);
        written::status(&mut draft, at, page, &fields);
    }
    progress::apply(&mut draft, page);
    for (at, unit) in units.iter().enumerate() {
        let (task, place) = (&mut draft.tasks[at], draft.places[at]);
        let (manual, others) = ticks(page, unit, &topics);
        let only_checks_left = (manual, others) == (Some(false), Some(true));
        if only_checks_left && task.is_open() && !task.for_an_agent {
            task.manual = true;
            let text = "has only manual checks left, so a person is asked to make them";
            let text = format!("task {} {text}", task.key);
            draft.warn(place, text);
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

/// Takes the state from the stamps or the boxes.
fn take_state(task: &mut Task, page: &Page, unit: &Unit, topics: &[Topic]) {
    let mut headings = [unit.span.start].into_iter().chain(unit.container);
    if let Some(word) = headings.find_map(|at| stamp(page.line(at))) {
        task.set_status(word);
    } else if matches!(
        ticks(page, unit, topics),
        (Some(true) | None, Some(true)) | (Some(true), None)
    ) {
        task.state = TaskState::Done;
    }
}

/// Whether all the manual checks are ticked, and all the other boxes. None where there are none.
fn ticks(page: &Page, unit: &Unit, topics: &[Topic]) -> (Option<bool>, Option<bool>) {
    let all = |manual: bool| {
        let is_meant = |&at: &usize| {
            topics[at] != Topic::Given && (topics[at] == Topic::ManualChecks) == manual
        };
        let boxes = unit
            .span
            .clone()
            .filter(is_meant)
            .filter_map(|at| box_at(page, at));
        boxes.reduce(|all, tick| all && tick)
    };
    (all(true), all(false))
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
