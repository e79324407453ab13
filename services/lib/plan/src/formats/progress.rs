//! What a Markdown plan says of a task's state outside the task's own fields and boxes: in a heading
//! above it, or in a table or a list of the tasks.

use std::{collections::HashMap, ops::Range};

use super::phases;
use crate::{
    draft::Draft,
    status::Status,
    text::{
        Page, bullet,
        fields::{Label, labelled},
        items::checkbox,
        layout::{Section, is_phase, outside, seat_of, sections},
        references::task_heading,
        stamps::{put_off, shelved, stamp},
        title,
    },
};

/// Gives that state to each open task that has no status of its own.
pub fn apply(draft: &mut Draft, page: &Page) {
    let sections = sections(page, &draft.spans);
    let mut inherited: Vec<Option<&str>> = vec![None; sections.len()];
    for (at, section) in sections.iter().enumerate().skip(1) {
        inherited[at] = of_section(page, section, &draft.spans).or(inherited[section.parent]);
    }
    let index = index(page, &draft.spans, &sections);
    for (task, place) in draft.tasks.iter_mut().zip(&draft.places) {
        if !task.is_open() || task.has_status || task.converted {
            continue;
        }
        let line = place.line - 1;
        let names = [format!("task {}", task.key.to_lowercase())];
        let mut names = names.iter().chain(task.groups.iter().rev());
        let stated = put_off(page.line(line))
            .or_else(|| names.find_map(|name| index.get(name).copied()))
            .or_else(|| inherited[seat_of(page, &sections, line)]);
        match stated {
            Some(words) if page.heading(line).is_some() => task.set_status(words),
            // An empty box says more of its task than the words around it do.
            Some(words) if !matches!(Status::of(words), Some(Status::Open | Status::Done)) => {
                let text = "will run; strike it through if it should not";
                let (key, words) = (&task.key, title(words));
                draft.warnings.push(format!(
                    "{place}: task {key} is marked {words:?}, but {text}"
                ));
            }
            _ => {}
        }
    }
}

/// The section's lines above its first task.
fn top(section: &Section, spans: &[Range<usize>]) -> Range<usize> {
    let Range { start, end } = section.body;
    let first = spans.get(spans.partition_point(|it| it.start < start));
    start..first.map_or(end, |it| it.start.min(end))
}

/// The status in a section's heading, or in a line above its tasks.
fn of_section<'s>(
    page: &Page<'s>,
    section: &'s Section,
    spans: &[Range<usize>],
) -> Option<&'s str> {
    let is_phase = is_phase(&section.title);
    if section.level == 1 && !is_phase {
        return shelved(&section.title);
    }
    let above = top(section, spans);
    let first_box = above.clone().find(|&at| checkbox(page.line(at)).is_some());
    let above = above.start..first_box.unwrap_or(above.end);
    let field = labelled(page, above, Label::Status)
        .into_iter()
        .find(|it| it.formal);
    let words = (field.map(|it| it.value))
        .or_else(|| stamp(page.line(section.body.start - 1)))
        .or_else(|| shelved(&section.title))?;
    // In other headings a tick may be an ornament, and a status may be that of something else.
    (is_phase || !matches!(Status::of(words), None | Some(Status::Done))).then_some(words)
}

/// The statuses that stand outside the tasks, by names such as `phase 2` and `task 3`.
fn index<'a>(
    page: &Page<'a>,
    spans: &[Range<usize>],
    sections: &[Section],
) -> HashMap<String, &'a str> {
    let mut index = HashMap::new();
    let mut table = None;
    for at in outside(page.all(), spans).into_iter().flatten() {
        let line = page.prose(at).unwrap_or("");
        index.extend(row(&mut table, line).or_else(|| entry(line)));
    }
    let is_kept = pattern!(r"(?i)checklist|progress|overview|summary");
    for section in sections
        .iter()
        .filter(|it| is_kept.is_match(&sections[it.parent].title))
    {
        let Some(name) = phases::label(&section.title) else {
            continue;
        };
        let lines = top(section, spans);
        let mut boxes = lines.filter_map(|at| checkbox(page.prose(at)?)).peekable();
        let is_ticked = boxes.peek().is_some() && boxes.all(|it| it.mark == 'x');
        let words = stamp(page.line(section.body.start - 1)).or(is_ticked.then_some("done"));
        index.extend(words.map(|words| (name, words)));
    }
    index
}

fn name(text: &str) -> Option<String> {
    let task = task_heading(text).map(|(key, _)| format!("task {}", key.to_lowercase()));
    task.or_else(|| phases::label(text))
}

/// A line such as `- [x] Phase 1: Storage`, `- ✅ Phase 1` or `- Phase 1: done`.
fn entry(line: &str) -> Option<(String, &str)> {
    if let Some(found) = checkbox(line) {
        return Some((
            phases::label(found.text).filter(|_| found.mark == 'x')?,
            "done",
        ));
    }
    let text = bullet(line)?;
    let name = phases::label(text)?;
    let bare = pattern!(r"(?i)^[^:]*:[*\s]*(done|completed?)\W*$").captures(text);
    Some((name, bare.map(|_| "done").or_else(|| stamp(text))?))
}

/// A table with a column of statuses.
struct Table<'a> {
    /// What a bare number in its first column counts, such as `Phase`.
    counts: &'a str,
    column: usize,
}

fn row<'a>(table: &mut Option<Table<'a>>, line: &'a str) -> Option<(String, &'a str)> {
    let Some(cells) = line.trim_start().strip_prefix('|') else {
        *table = None;
        return None;
    };
    let cells = Vec::from_iter(cells.split('|').map(|it| it.trim_matches([' ', '*'])));
    let Some(Table { counts, column }) = *table else {
        let is_unit = pattern!(r"(?i)^(?:task|phase|step|stage|milestone)$");
        let counts = cells.iter().find(|it| !matches!(**it, "#" | "ID" | "No."));
        let column = cells
            .iter()
            .position(|it| Label::of(it) == Some(Label::Status));
        *table = (counts.filter(|it| is_unit.is_match(it)).zip(column))
            .map(|(counts, column)| Table { counts, column });
        return None;
    };
    let name = name(cells[0]).or_else(|| name(&format!("{counts} {}", cells[0])))?;
    Some((name, cells.get(column).filter(|it| !it.is_empty())?))
}
