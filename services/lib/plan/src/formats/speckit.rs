//! GitHub spec-kit's `tasks.md`: `- [ ] T012 [P] [US1] Create the model in src/model.py`.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use super::{
    companion::{self, Requirements},
    progress, written,
};
use crate::{
    MAX_TASKS, PlanError, Task, TaskState,
    draft::Draft,
    limits,
    order::Basis,
    text::{
        Page, bullet,
        fields::fields,
        file_name, indent, is_rule,
        items::{Checkbox, FlatBullets, Item, items, spans, unwrapped},
        layout::outside,
        paths,
    },
};

pub const COMPANIONS: [&str; 4] = ["spec.md", "plan.md", "data-model.md", "research.md"];

/// A task's first line.
struct Line<'a> {
    key: String,
    /// The marks in brackets around the key.
    marks: String,
    title: &'a str,
}

fn line(text: &str) -> Option<Line<'_>> {
    let found = pattern!(
        r"^[*_~`]*((?:\[[A-Za-z0-9]{1,5}\]\s*)*?)[*_`\[]*[Tt](-?\d+(?:\.\d+)*[A-Za-z]{0,2}\d?(?:-[A-Za-z0-9]+)?)\b[*_`\]:.]*((?:\s*[*`]*\[[^\]]{1,24}\][*`]*(?:\s|$)|\s*\[[^\]]{1,24}\]\[[^\]]{1,24}\])*)\s*(?:[:–—-]\s)?"
    )
    .captures(text)?;
    // `[P]` may also end the line.
    let last = pattern!(r"(?i)\[P\](?:\s*\[x\])?[\s*]*$")
        .find(text)
        .map_or("", |found| found.as_str());
    let marks = format!("{}{}{last}", &found[1], &found[3]).to_uppercase();
    Some(Line {
        key: format!("T{}", &found[2]),
        marks,
        title: &text[found[0].len()..],
    })
}

pub fn recognises(items: &[Item]) -> bool {
    // Spec-kit's tasks may be outnumbered by its lists of checks. A short `T1` tells less: other
    // lists number their tests so.
    let weight = |line: Line| if line.key.len() > 3 { 12 } else { 5 };
    let numbered = items.iter().filter_map(|item| line(item.checkbox.text));
    let weight: usize = numbered.map(weight).sum();
    weight > 0 && weight >= 4 * items.iter().filter(|item| item.parent.is_none()).count()
}

/// Whether the page has tasks as early versions often wrote them, with no checkbox.
pub fn recognises_unboxed(page: &Page) -> bool {
    unboxed(page).len() > 1
}

/// Lines such as `T001. Title [X]`. One that names a task again is a remark on order.
fn unboxed<'a>(page: &Page<'a>) -> Vec<(Item<'a>, Line<'a>)> {
    let mut seen = HashSet::new();
    let task = |at| {
        let text = page.prose(at).filter(|text| indent(text) == 0)?;
        let text = bullet(text).unwrap_or(text);
        let line = line(text).filter(|line| line.key.len() > 3 && !line.key.contains('-'))?;
        let is_ticked = text.contains("[X]") || text.contains("[x]");
        let mark = if is_ticked { 'x' } else { ' ' };
        let checkbox = Checkbox {
            mark,
            starred: false,
            text,
        };
        Some((
            Item {
                line: at,
                checkbox,
                parent: None,
            },
            line,
        ))
    };
    page.all()
        .filter_map(task)
        .filter(|(_, line)| seen.insert(line.key.clone()))
        .collect()
}

/// A task with no checkbox has all up to the next task, heading or rule.
fn open_spans(page: &Page, starts: &[usize]) -> Vec<Range<usize>> {
    let limits = starts.iter().skip(1).copied().chain([page.len()]);
    let ends = |&at: &usize| page.heading(at).is_some() || page.prose(at).is_some_and(is_rule);
    let span = |(&start, limit)| page.trim(start..(start + 1..limit).find(ends).unwrap_or(limit));
    starts.iter().zip(limits).map(span).collect()
}

pub fn read<'a>(page: &Page<'a>, companions: &[Page<'a>]) -> Result<Draft<'a>, PlanError> {
    let items = items(page);
    let mut tasks: Vec<_> = items
        .iter()
        .filter_map(|&item| Some((item, line(item.checkbox.text)?)))
        .take(MAX_TASKS + 1)
        .collect();
    let boxed = !tasks.is_empty();
    if !boxed {
        tasks = unboxed(page);
    }
    limits::tasks(tasks.len(), page.path)?;
    let starts: Vec<usize> = tasks.iter().map(|(item, _)| item.line).collect();
    let spans = if boxed {
        spans(page, &starts, FlatBullets::Details)
    } else {
        open_spans(page, &starts)
    };
    let (mut draft, seats) = written::frame(page, &spans, |heading| {
        pattern!(r"(?i)^\W*(?:dependencies|implementation strategy|summary|execution flow|task generation|validation checklist|parallel|mvp)").is_match(heading)
    });
    let requirements = read_companions(&mut draft, companions);

    let mut marks = Vec::new();
    let mut unquoted = None;
    for (((item, line), span), seat) in tasks.iter().zip(&spans).zip(seats) {
        marks.push(
            line.marks
                .contains("[P]")
                .then_some((seat.section, item.parent)),
        );
        let key = draft.own_key(&line.key, page.place(item.line));
        let mut task = written::task(page, span, seat, &key, &unwrapped(page, span, line.title));
        task.state = match item.checkbox.mark {
            '~' => TaskState::Skipped,
            _ => written::state(&mut draft, page, item),
        };
        if task.is_open() && pattern!(r"(?i)[(\[]\W*(?:skipped|deferred)\b").is_match(line.title) {
            let text = format!(
                "task {} is called skipped or deferred, but will run; mark it [~] if it should not",
                line.key
            );
            draft.warn(page.place(item.line), text);
        }
        let mut ids = stories(&line.marks);
        if ids.is_empty() {
            let phase = task.phase.as_deref().unwrap_or("");
            ids = stories(phase);
            let name = phase.split_once([':', '：']).filter(|_| ids.is_empty());
            ids.extend(name.and_then(|(_, name)| companion::story(name)));
        }
        task.groups.extend(ids.clone());
        let cites =
            pattern!(r"\b(?:N?FR|SC)-\d+[a-z]?(?:\s*(?:[–-]|to|through)\s*(?:N?FR|SC)-\d+)?");
        ids.extend(
            cites
                .find_iter(&task.text)
                .take(100)
                .flat_map(|found| companion::cited(found.as_str())),
        );
        // The format puts a task's files in its sentence. Its own documents are there to be read.
        let sentences = span.clone().filter_map(|at| page.prose(at));
        // A path on its writer's machine may be any file here, so such a task declares none.
        if !sentences.clone().any(paths::names_machine_path) {
            task.files = sentences
                .flat_map(paths::in_sentence)
                .filter(|path| !is_own_document(path))
                .collect();
        }

        let at = draft.push(task, page.place(item.line))?;
        let fields = fields(page, span.clone());
        written::status(&mut draft, at, page, &fields);
        written::describe(&mut draft, at, page, span.clone(), &fields, Basis::Field)?;
        companion::attach(&mut draft, at, &requirements, &ids);
        if requirements.is_empty() && !ids.is_empty() {
            unquoted.get_or_insert(item.line);
        }
    }
    if let Some(line) = unquoted {
        draft.warn(
            page.place(line),
            "no spec.md with user stories is beside this file, so the briefs go without them",
        );
    }
    let mut strays = items
        .iter()
        .filter(|item| item.parent.is_none() && item.checkbox.mark == ' ');
    if let Some(stray) = strays.find(|item| !outside(item.line..item.line + 1, &spans).is_empty()) {
        draft.warn(
            page.place(stray.line),
            "this checkbox has no number such as T001, so neither it nor any like it is a task",
        );
    }
    spell_out_names(&mut draft.tasks);
    written::run_side_by_side(&mut draft, &marks);
    progress::apply(&mut draft, page);
    Ok(draft)
}

/// A file is often given in full once and by its name from then on. Such a name gets that path as
/// well, or the two would pass for different files.
fn spell_out_names(tasks: &mut [Task]) {
    let mut known: HashMap<String, String> = HashMap::new();
    for task in tasks {
        let meant: Vec<String> = task
            .files
            .iter()
            .filter(|name| !name.ends_with(".md"))
            .filter_map(|name| known.get(name).cloned())
            .collect();
        for path in task.files.iter().filter(|path| path.contains('/')) {
            known.insert(file_name(path).into(), path.clone());
        }
        task.files.extend(meant);
    }
}

fn stories(text: &str) -> Vec<String> {
    let story = pattern!(r"(?i)\b(?:US|user story|story)[ -]?(\d+)");
    story
        .captures_iter(text)
        .take(20)
        .map(|found| format!("US{}", &found[1]))
        .collect()
}

fn is_own_document(path: &str) -> bool {
    COMPANIONS.contains(&path)
        || ["quickstart.md", "constitution.md"].contains(&path)
        || file_name(path) == "tasks.md"
}

fn read_companions(draft: &mut Draft, pages: &[Page]) -> Requirements {
    let mut requirements = Requirements::default();
    if let Some(spec) = companion::find(pages, "spec.md") {
        requirements.add(spec);
        companion::absorb(draft, spec, |heading| {
            companion::story(heading).is_some()
                || pattern!(r"(?i)^\W*(?:user story|execution|review|.*guidelines)")
                    .is_match(heading)
        });
    }
    for page in COMPANIONS[1..]
        .iter()
        .filter_map(|name| companion::find(pages, name))
    {
        let general = draft.context.len();
        companion::absorb(draft, page, |heading| {
            pattern!(r"(?i)constitution|complexity tracking|progress tracking|execution flow|^phase \d|^documentation \(|next steps").is_match(heading)
        });
        // Only the plan speaks for the whole feature.
        if !page.name().eq_ignore_ascii_case("plan.md") {
            draft.design.extend(draft.context.drain(general..));
        }
    }
    requirements
}
