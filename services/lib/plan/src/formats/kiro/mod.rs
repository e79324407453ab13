//! Kiro's `tasks.md`: numbered checkboxes, of which the leaves are the tasks.

mod waves;

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::Arc,
};

use super::{
    companion::{self, Requirements},
    progress, written,
};
use crate::{
    PlanError, TaskState,
    brief::BACKGROUND_BYTES,
    draft::Draft,
    limits,
    order::Basis,
    text::{
        self, Page, clip,
        fields::{Field, Label, entries, fields, labelled},
        items::{FlatBullets, Item, items, spans},
    },
};

pub const COMPANIONS: [&str; 3] = ["requirements.md", "bugfix.md", "design.md"];
/// How many containers above a task have a say in its brief.
const DEPTH: usize = 6;

/// The number and the title in `1.2 Title` or `3. Title`.
fn numbered(text: &str) -> Option<(&str, &str)> {
    let found = pattern!(
        r"^[*_\\ ]*(?:(?i:task)\s*)?(\d{1,9}(?:\.\d{1,9}){0,8}[a-z]?)(?:[.:)]?[*_]*\s|\.[*_]*|$)"
    )
    .captures(text)?;
    Some((found.get(1)?.as_str(), &text[found[0].len()..]))
}

pub fn recognises(page: &Page, items: &[Item], companions: &[Page], task_headings: bool) -> bool {
    let outermost = items.iter().filter(|item| item.parent.is_none()).count();
    let numbers: Vec<_> = items
        .iter()
        .filter_map(|item| numbered(item.checkbox.text))
        .collect();
    if numbers.is_empty() || numbers.len() * 2 < outermost {
        return false;
    }
    let titled = || pattern!(r"(?im)^# implementation plan\b").is_match(page.text);
    let dotted = || numbers.iter().any(|(number, _)| number.contains('.'));
    cites(page)
        || !companions.is_empty() && dotted()
        || !task_headings && (dotted() || titled() || !companions.is_empty())
}

pub fn cites(page: &Page) -> bool {
    !labelled(page, page.all(), Label::Requirements).is_empty()
}

/// Kiro sometimes writes a task's new state on a copy of its line, right above it. Takes those
/// copies out, and returns their lines.
fn drop_copies(page: &Page, items: &mut Vec<Item>) -> Vec<usize> {
    let mut copies = Vec::new();
    items.dedup_by(|item, copy| {
        let same = item.checkbox.text == copy.checkbox.text
            && numbered(item.checkbox.text).is_some()
            && (copy.line + 1..item.line).all(|at| page.is_blank(at));
        if same {
            copies.push(std::mem::replace(&mut copy.line, item.line));
            if item.checkbox.mark == 'x' {
                copy.checkbox.mark = 'x';
            }
        }
        same
    });
    // A parent is known by its index, which has moved if a copy was above it.
    let moved: Vec<usize> = (copies.iter().enumerate())
        .map(|(before, &line)| before + items.partition_point(|item| item.line < line))
        .collect();
    for parent in items.iter_mut().filter_map(|item| item.parent.as_mut()) {
        *parent -= moved.partition_point(|&copy| copy < *parent);
    }
    copies
}

struct Node<'a> {
    key: String,
    title: &'a str,
    parent: Option<usize>,
    is_leaf: bool,
}

/// Nests the checkboxes by their numbers or else by their indentation.
fn tree<'a>(items: &[Item<'a>]) -> Vec<Node<'a>> {
    let labels: Vec<_> = items
        .iter()
        .map(|item| numbered(item.checkbox.text))
        .collect();
    let mut taken: HashSet<String> = labels
        .iter()
        .flatten()
        .map(|(number, _)| number.to_string())
        .collect();
    let mut by_number: HashMap<&str, usize> = HashMap::new();
    let mut counts: HashMap<Option<usize>, usize> = HashMap::new();
    let mut nodes: Vec<Node> = Vec::new();
    for (at, (item, label)) in items.iter().zip(labels).enumerate() {
        let outer =
            label.and_then(|(number, _)| by_number.get(number.rsplit_once('.')?.0).copied());
        let parent = outer.or(item.parent);
        for container in parent.into_iter().chain(item.parent) {
            nodes[container].is_leaf = false;
        }
        let (key, title) = match label {
            Some((number, title)) => {
                by_number.insert(number, at);
                (number.to_owned(), title)
            }
            None => {
                let stem = parent.map(|at| &nodes[at].key).filter(|key| key.len() < 32);
                let stem = stem.map_or(String::new(), |key| format!("{key}."));
                let count = counts
                    .entry(parent.filter(|_| !stem.is_empty()))
                    .or_default();
                let key = loop {
                    *count += 1;
                    let key = format!("{stem}{count}");
                    if taken.insert(key.clone()) {
                        break key;
                    }
                };
                (key, item.checkbox.text)
            }
        };
        nodes.push(Node {
            key,
            title,
            parent,
            is_leaf: true,
        });
    }
    nodes
}

pub fn read<'a>(page: &Page<'a>, companions: &[Page<'a>]) -> Result<Draft<'a>, PlanError> {
    let mut items = items(page);
    // Before the tree is built, so that a list far past the limit is refused at once.
    limits::tasks(items.len() / DEPTH, page.path)?;
    let copies = drop_copies(page, &mut items);
    let nodes = tree(&items);
    limits::tasks(nodes.iter().filter(|node| node.is_leaf).count(), page.path)?;
    let starts: Vec<usize> = items.iter().map(|item| item.line).collect();
    let spans = spans(page, &starts, FlatBullets::Details);
    let (mut draft, seats) = written::frame(page, &spans, |heading| {
        pattern!(r"(?i)requirements? (?:coverage|traceability|mapping)").is_match(heading)
    });
    for line in copies {
        let text =
            "this line is a copy of the next task's, so the two are one task, done if either is";
        draft.warn(page.place(line), text);
    }
    let requirements = read_companions(&mut draft, companions, cites(page));

    // What each container hands down: its own text, and the requirements that it cites.
    let mut handed: HashMap<usize, (Arc<str>, Vec<String>)> = HashMap::new();
    let mut marks = Vec::new();
    let mut unquoted = None;
    for (index, (node, seat)) in nodes.iter().zip(seats).enumerate() {
        let (item, span) = (&items[index], &spans[index]);
        let fields = fields(page, span.clone());
        let mut ids = citations(page, &fields);
        if !node.is_leaf {
            for field in &labelled(page, span.clone(), Label::DependsOn) {
                written::dependencies(&mut draft, &node.key, page, field, Basis::Derived);
            }
            handed.insert(index, (introduction(page, node, span), ids));
            continue;
        }
        let outer = std::iter::successors(node.parent, |&at| nodes[at].parent);
        let outer: Vec<usize> = outer.take(DEPTH).collect();
        let parallel = pattern!(r"(?i)(?:^|\s)\(P\)");
        marks.push(
            parallel
                .is_match(node.title)
                .then_some((seat.section, node.parent)),
        );
        let key = draft.own_key(&node.key, page.place(item.line));
        let mut task = written::task(page, span, seat, &key, &parallel.replace(node.title, ""));
        task.optional = outer
            .iter()
            .chain([&index])
            .any(|&at| items[at].checkbox.starred);
        task.state = match item.checkbox.mark {
            // Kiro's marks for a task that is under way, and for one that is queued.
            '-' | '~' => TaskState::Open,
            _ => written::state(&mut draft, page, item),
        };
        if let (None, Some(&top)) = (&task.phase, outer.last()) {
            task.phase = Some(text::title(&format!(
                "{}. {}",
                nodes[top].key, nodes[top].title
            )));
        }
        for at in outer.iter().rev() {
            task.groups.push(nodes[*at].key.clone());
            if let Some((text, _)) = handed.get(at).filter(|(text, _)| !text.is_empty()) {
                task.background.push(text.clone());
            }
        }
        if ids.is_empty()
            && let Some((_, inherited)) = node.parent.and_then(|at| handed.get(&at))
        {
            ids.clone_from(inherited);
        }
        let at = draft.push(task, page.place(item.line))?;
        written::status(&mut draft, at, page, &fields);
        written::describe(&mut draft, at, page, span.clone(), &fields, Basis::Field)?;
        companion::attach(&mut draft, at, &requirements, &ids);
        if requirements.is_empty() && !ids.is_empty() {
            unquoted.get_or_insert(item.line);
        }
    }
    if let Some(line) = unquoted {
        draft.warn(page.place(line), "no requirements.md with numbered requirements is beside this file, so the briefs go without them");
    }
    written::run_side_by_side(&mut draft, &marks);
    waves::follow(&mut draft, page);
    progress::apply(&mut draft, page);
    Ok(draft)
}

/// A container's details under its title. A title alone needs none: it names the phase.
fn introduction(page: &Page, node: &Node, span: &Range<usize>) -> Arc<str> {
    match page
        .slice(span.start + 1..span.end)
        .trim_start_matches('\n')
    {
        "" => "".into(),
        details => clip(
            &format!("### {}\n\n{details}", text::title(node.title)),
            BACKGROUND_BYTES / 2,
        )
        .into(),
    }
}

fn citations(page: &Page, fields: &[Field]) -> Vec<String> {
    let mut seen = HashSet::new();
    let cited = entries(page, fields, Label::Requirements).into_iter();
    let ids = cited.flat_map(|(_, text)| companion::cited(text));
    ids.take(200).filter(|id| seen.insert(id.clone())).collect()
}

/// Requirements that no task cites are searched like the design.
fn read_companions(draft: &mut Draft, pages: &[Page], cited: bool) -> Requirements {
    let mut requirements = Requirements::default();
    for page in COMPANIONS[..2]
        .iter()
        .filter_map(|name| companion::find(pages, name))
    {
        requirements.add(page);
        companion::absorb(draft, page, |heading| {
            cited
                && (heading.contains(|c: char| c.is_ascii_digit())
                    || heading.to_lowercase().ends_with("requirements"))
        });
    }
    if let Some(design) = companion::find(pages, "design.md") {
        // Kiro calls every plan "Implementation Plan", and names the feature in its design.
        let feature =
            pattern!(r"(?im)\A\s*# design(?: document)?\s*[:–—-] (.+)").captures(design.text);
        if let (Some(title), Some(feature)) = (&mut draft.title, feature)
            && title.eq_ignore_ascii_case("implementation plan")
        {
            *title = format!("{title}: {}", &feature[1]);
        }
        companion::absorb(draft, design, |heading| {
            pattern!(r"(?i)traceability|トレーサビリティ").is_match(heading)
        });
    }
    requirements
}
