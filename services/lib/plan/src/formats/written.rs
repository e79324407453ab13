//! What the formats that are written in Markdown share: the text around the tasks, the fields
//! within them, and sentences about order.

use std::ops::Range;

use subcrew_analysis::risks::RiskClass;

use crate::{
    PlanError, Task, TaskState,
    draft::Draft,
    error::Place,
    order::{Basis, Link},
    status::Status,
    text::{
        Page, bullet,
        dependencies::{Listed, listed, says_none},
        fields::{Field, Label},
        front_matter,
        items::{Item, is_odd_checkbox, is_step},
        layout::{Layout, Seat, outside},
        paragraphs, paths,
        references::Span,
        statements::{Statement, Tables, statements},
    },
};

/// Starts a draft from all but the tasks, which take up `spans`, and says where each sits.
pub fn frame<'a>(
    page: &Page<'a>,
    spans: &[Range<usize>],
    unwanted: fn(&str) -> bool,
) -> (Draft<'a>, Vec<Seat>) {
    let mut draft = Draft::new(page.path);
    let layout = Layout::new(page, spans, unwanted);
    draft.title = layout
        .title
        .or_else(|| front_matter::word(page, "title").map(str::to_owned));
    draft.context = layout.context;
    draft.spans = spans.to_vec();
    let mut warn = |line, text: &str| draft.warn(page.place(line), text);
    for &line in &page.unclosed {
        warn(
            line,
            "nothing closes this fence or comment, so what follows is read as text",
        );
    }
    if let Some(line) = page
        .all()
        .find(|&at| page.prose(at).is_some_and(|line| line.contains('\u{1b}')))
    {
        warn(
            line,
            "terminal colour codes here, and in any line below, can hide a task or a heading; remove them",
        );
    }
    for line in layout.clipped {
        warn(
            line,
            "this section's text outside its tasks is too long, so briefs get only its start",
        );
    }
    let mut tables = Tables::default();
    for line in outside(page.all(), spans).into_iter().flatten() {
        sentences(&mut draft, page, line, None);
        if let Some(statement) = tables.row(page.prose(line).unwrap_or("")) {
            state_order(&mut draft, statement, "", page.place(line));
        }
        if page.prose(line).is_some_and(is_odd_checkbox) {
            draft.warn(
                page.place(line),
                "this line is no task; if it should be one, start it with `- [ ]` or `- [x]`",
            );
        }
    }
    (draft, layout.seats)
}

/// A task with what its place on the page gives it.
pub fn task(page: &Page, span: &Range<usize>, seat: Seat, key: &str, title: &str) -> Task {
    let number = seat.phase.as_deref().and_then(|phase| phases(phase).next());
    Task {
        key: key.to_owned(),
        title: title.to_owned(),
        text: page.slice(span.clone()).to_owned(),
        groups: number.into_iter().collect(),
        phase: seat.phase,
        background: seat.background,
        ..Task::default()
    }
}

/// The phases that a text names, each as `phase 2`.
fn phases(text: &str) -> impl Iterator<Item = String> {
    let phase = pattern!(r"(?i)\b(phase|chunk)\s+(\d+(?:\.\d+)*[a-z]?|[a-z])\b");
    phase
        .captures_iter(text)
        .map(|found| format!("{} {}", &found[1], &found[2]).to_lowercase())
}

/// The state of a task's checkbox. Any mark but a tick leaves the task open.
pub fn state(draft: &mut Draft, page: &Page, item: &Item) -> TaskState {
    let mut warn = |text: &str| draft.warn(page.place(item.line), text);
    match item.checkbox.mark {
        'x' => TaskState::Done,
        _ if item.checkbox.text.starts_with("~~") => {
            warn("this task is struck through, so it is skipped");
            TaskState::Skipped
        }
        ' ' => TaskState::Open,
        mark => {
            warn(&format!("[{mark}] is not a tick, so this task will run"));
            TaskState::Open
        }
    }
}

/// Takes in the `Status` fields of the task at `at`. Only a heading or a bold label decides: a plain `status:`
/// may describe the data that the task is about.
pub fn status(draft: &mut Draft, at: usize, page: &Page, fields: &[Field]) {
    for field in fields.iter().filter(|field| field.label == Label::Status) {
        let line = page.line(field.line);
        let label = bullet(line).unwrap_or(line).trim_start_matches(['>', ' ']);
        let is_heading = page.heading(field.line).is_some();
        let below = field.entries(page).first().map(|it| it.1);
        let value = below.filter(|_| is_heading).unwrap_or(field.value);
        let (task, stated) = (&mut draft.tasks[at], Status::of(value));
        let is_code = pattern!(r"^\W*\d{3}(?:$|[^0-9%])").is_match(value);
        let is_boxed = page.heading(draft.places[at].line - 1).is_none();
        match stated {
            _ if is_code || is_boxed && !task.is_open() => {}
            Some(Status::Open | Status::Done | Status::Skipped) if field.formal => {
                task.set_status(value);
            }
            _ if !task.is_open() => {}
            Some(_) if is_heading || label.starts_with("**") => task.set_status(value),
            None if field.formal => task.set_status(value),
            Some(Status::Open) => {}
            None if !pattern!(r"^\**Status\W+[\pL -]{3,30}$").is_match(label) => {}
            _ => draft.warn(
                page.place(field.line),
                "this status does not stop the task from running; write `**Status:** done` or `**Status:** skipped` if it should",
            ),
        }
    }
}

/// Takes the files, criteria, risks and dependencies of the task at `at` from its fields and its
/// sentences. Returns whether a field says what it waits for.
pub fn describe<'a>(
    draft: &mut Draft<'a>,
    at: usize,
    page: &Page<'a>,
    span: Range<usize>,
    fields: &[Field<'a>],
    basis: Basis,
) -> Result<bool, PlanError> {
    let key = draft.tasks[at].key.clone();
    let (mut stated, mut vague) = (false, false);
    let mut taken = Vec::new();
    let mut criteria = Vec::new();
    for field in fields {
        match field.label {
            Label::Files => files(draft, at, page, field),
            Label::DependsOn => {
                let understood = dependencies(draft, &key, page, field, basis);
                (stated, vague) = (true, vague || !understood);
                // "None, but run it after Task 1" is left to be read as a sentence.
                let entries = field.entries(page).into_iter();
                taken.extend(
                    entries
                        .filter(|(_, text)| !says_none(text))
                        .map(|(line, _)| line),
                );
            }
            Label::Risk => risks(draft, at, page, field, basis)?,
            Label::Kind => {
                let is_known = draft.tasks[at].set_kind(field.value);
                if !is_known && field.formal && basis == Basis::Strict {
                    let text = format!(
                        "the kind {:?} is not \"research\" or \"manual\", so this is an ordinary task",
                        field.value.to_lowercase()
                    );
                    draft.warn(page.place(field.line), text);
                }
            }
            Label::Acceptance => {
                criteria.extend([
                    field.value,
                    page.slice(field.below.clone()).trim_start_matches('\n'),
                ]);
            }
            _ => {}
        }
    }
    draft.tasks[at].acceptance = paragraphs(criteria);
    for line in span.filter(|line| taken.binary_search(line).is_err()) {
        sentences(draft, page, line, Some(&key));
    }
    Ok(stated && !vague)
}

fn files<'a>(draft: &mut Draft<'a>, at: usize, page: &Page<'a>, field: &Field<'a>) {
    for (line, text) in field.entries(page) {
        match paths::entry(text) {
            Some(paths)
                if paths.is_empty()
                    && (line == field.line || bullet(page.line(line)).is_some()) =>
            {
                draft.warn(page.place(line), "this entry names no path inside the project, so it is not among the task's files");
            }
            Some(paths) => draft.tasks[at].files.extend(paths),
            None => {}
        }
    }
}

/// Links what the field names. Returns whether all of it was understood; if not, the written order
/// should stand as well.
pub fn dependencies<'a>(
    draft: &mut Draft<'a>,
    key: &str,
    page: &Page<'a>,
    field: &Field<'a>,
    basis: Basis,
) -> bool {
    let entries = field.entries(page);
    // "Dependencies: none" may speak of packages, so it frees no task.
    let of_tasks = pattern!(r"(?i)depends|blocked").is_match(page.line(field.line));
    let mut understood = entries
        .first()
        .is_some_and(|(_, text)| of_tasks || !says_none(text));
    for (line, text) in entries.into_iter().take_while(|(_, text)| !says_none(text)) {
        let Listed {
            spans: mut on,
            partial,
        } = listed(text);
        // The field may also say what waits for this task.
        for statement in statements(text)
            .into_iter()
            .filter(|found| found.on.is_empty())
        {
            state_order(draft, statement, key, page.place(line));
        }
        let misspelt = pattern!(r"(?:^|,|\band)\s*(?i:task) ([A-Za-z]{2,})\s*(?:$|[,.(])");
        on.extend(
            misspelt
                .captures_iter(text)
                .map(|found| Span::one(&found[1])),
        );
        let all = pattern!(r"(?i)\b(?:all|every(?:thing)?|previous|preceding|prior|above)\b")
            .is_match(text);
        if on.is_empty() || partial {
            understood = false;
            let what = if partial { "a part of this" } else { "this" };
            if !all {
                draft.warn(page.place(line), format!("{what} dependency names no task, so task {key} keeps its place in the written order"));
            }
        }
        if !on.is_empty() {
            draft.link(key, on, basis, page.place(line));
        }
    }
    understood
}

fn risks(
    draft: &mut Draft,
    at: usize,
    page: &Page,
    field: &Field,
    basis: Basis,
) -> Result<(), PlanError> {
    // Elsewhere, and under "Risks", writers muse in prose.
    let strict = basis == Basis::Strict
        && field.formal
        && !page.line(field.line).to_lowercase().contains("risks");
    for (line, text) in field
        .entries(page)
        .into_iter()
        .filter(|(_, text)| !says_none(text))
    {
        let text = pattern!(r"\([^()]*\)|\s[–—-]\s.*")
            .replace_all(text, "")
            .to_lowercase();
        let words = pattern!(r"[,;/]|\sand\s")
            .split(&text)
            .map(|word| word.trim_matches([' ', '\t', '`', '*', '.']));
        let classes = words
            .filter(|word| !word.is_empty())
            .map(|word| word.replace([' ', '_', '–', '—'], "-"));
        let (known, unknown): (Vec<_>, Vec<_>) =
            classes.partition(|class| RiskClass::names().contains(&class.as_str()));
        draft.tasks[at].risks.extend(known);
        let Some(word) = unknown.first() else {
            continue;
        };
        let cause = format!("{word:?} is not a risk class");
        if strict {
            return Err(page.place(line).error(
                cause,
                format!("use {} or none", RiskClass::names().join(", ")),
            ));
        }
        if line == field.line {
            draft.warn(page.place(line), format!("{cause}, so it raises no gate"));
        }
    }
    Ok(())
}

/// Links what a line of prose says about order. `within` is the task that the line is in.
fn sentences<'a>(draft: &mut Draft<'a>, page: &Page<'a>, line: usize, within: Option<&str>) {
    for statement in page.prose(line).map(statements).unwrap_or_default() {
        let own = statement.tasks.is_empty() || statement.on.is_empty();
        // When one step is due says nothing of the whole task.
        let key = within.filter(|_| !is_step(page.line(line)));
        if key.is_some() || !own {
            state_order(draft, statement, key.unwrap_or(""), page.place(line));
        }
    }
}

/// Links a statement that is made within the task `key`.
fn state_order<'a>(draft: &mut Draft<'a>, statement: Statement, key: &str, place: Place<'a>) {
    let [tasks, on] = [statement.tasks, statement.on].map(|side| match side[..] {
        [] => vec![Span::one(key)],
        _ => side,
    });
    draft.links.push(Link {
        tasks,
        on,
        basis: Basis::Prose,
        place,
    });
}

/// Lets each run of tasks that are marked as parallel start together. A mark holds the task's
/// section and the item that it is under, since a run ends with either.
pub fn run_side_by_side(draft: &mut Draft, marks: &[Option<(usize, Option<usize>)>]) {
    for at in 1..marks.len() {
        if marks[at].is_some() && marks[at] == marks[at - 1] {
            draft.after[at] = draft.after[at - 1];
        }
    }
}
