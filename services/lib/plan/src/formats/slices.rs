//! A folder of slices: one `NNN-slug.md` for each task, and a `prd.md` that is context.

use std::{collections::HashMap, sync::Arc};

use super::{
    companion::{self, Requirements, title},
    written,
};
use crate::{
    PlanError, Task,
    brief::BACKGROUND_BYTES,
    draft::Draft,
    limits,
    order::Basis,
    status::Status,
    text::{
        Page, clip,
        dependencies::{listed, says_none},
        fields::{self, Field, Label, fields},
        front_matter,
        items::items,
        paragraphs,
        references::Span,
    },
};

/// The number and the slug in a slice's path. A date is not a number.
fn name(path: &str) -> Option<(&str, &str)> {
    let file = path.rsplit('/').next()?;
    let found = pattern!(r"(?i)^(\d+[a-z]?)(?:[-_. ]+(.*))?\.md$").captures(file)?;
    let dated = pattern!(r"^\d{4}-\d\d-\d\d").is_match(file);
    let prd = pattern!(r"(?i)^\d+[-_. ]+prd\.md$").is_match(file);
    (!dated && !prd).then_some((
        found.get(1)?.as_str(),
        found.get(2).map_or("", |slug| slug.as_str()),
    ))
}

pub fn is_slice(path: &str) -> bool {
    name(path).is_some()
}

pub fn belongs_to_slices(path: &str) -> bool {
    is_slice(path) || is_prd(path) && !path.contains('/')
}

pub fn is_prd(path: &str) -> bool {
    pattern!(r"(?i)(?:^|[/_-])prd(?:[_-][^/]*)?\.md$").is_match(path) && !is_slice(path)
}

/// `prd.md`, or else the only page that is named much like it.
fn prd<'p, 'a>(pages: &'p [Page<'a>]) -> Option<&'p Page<'a>> {
    let mut named = pages.iter().filter(|page| is_prd(page.path));
    let only = named.next().filter(|_| named.next().is_none());
    companion::find(pages, "prd.md").or(only)
}

/// The PRD that a slice names first, for a folder may serve several features.
fn parent<'p, 'a>(slice: &Page, prds: &HashMap<String, &'p Page<'a>>) -> Option<&'p Page<'a>> {
    if prds.len() < 2 {
        return None;
    }
    let mut names = pattern!(r"(?i)[\w.-]*prd[\w.-]*\.md").find_iter(slice.text);
    names.find_map(|name| prds.get(&name.as_str().to_lowercase()).copied())
}

/// What a PRD gives each of its slices.
#[derive(Default)]
struct Feature {
    stories: Requirements,
    /// Its general sections, if they do not hold for the whole folder.
    background: Option<Arc<str>>,
}

fn feature<'a>(draft: &mut Draft<'a>, prd: &Page<'a>, whole_folder: bool) -> Feature {
    let mut feature = Feature::default();
    feature.stories.add(prd);
    if whole_folder {
        draft.file = prd.path;
        draft.title = title(prd).map(str::to_owned);
    }
    companion::absorb(draft, prd, |heading| {
        heading.to_lowercase().contains("user stor")
    });
    if !whole_folder {
        let name = title(prd).map(|title| format!("### Part of: {title}"));
        let general = draft.context.drain(..).map(|passage| passage.render());
        let text = paragraphs(name.into_iter().chain(general));
        feature.background = Some(clip(&text, BACKGROUND_BYTES).into());
    }
    feature
}

/// Whether the page is a slice that has no other beside it.
pub fn recognises(page: &Page, companions: &[Page]) -> bool {
    let sections = pattern!(r"(?im)^#+\s*(?:what to build|blocked by)");
    is_slice(page.path) && (sections.is_match(page.text) || prd(companions).is_some())
}

pub fn read<'a>(pages: &[Page<'a>]) -> Result<Draft<'a>, PlanError> {
    let mut draft = Draft::new(pages[0].path);
    let mut slices: Vec<_> = pages
        .iter()
        .filter_map(|page| Some((name(page.path)?, page)))
        .collect();
    limits::tasks(slices.len(), draft.file)?;
    slices.sort_by_cached_key(|&((key, _), page)| {
        (
            key.trim_end_matches(char::is_alphabetic)
                .parse::<u64>()
                .ok(),
            key,
            page.path.contains('/'),
        )
    });
    let prds = pages.iter().filter(|page| is_prd(page.path));
    let prds = prds
        .map(|page| (page.name().to_lowercase(), page))
        .collect();
    let usual = prd(pages);
    let parents: Vec<_> = (slices.iter())
        .map(|(_, page)| parent(page, &prds).or(usual))
        .collect();
    let shared =
        (parents.iter()).all(|prd| prd.map(|prd| prd.path) == parents[0].map(|prd| prd.path));
    let mut features = HashMap::new();
    let every = slices
        .first()
        .zip(slices.last())
        .map(|(((first, _), _), ((last, _), _))| Span {
            first: first.to_string(),
            last: Some(last.to_string()),
        });
    for (((number, slug), page), prd) in slices.into_iter().zip(parents) {
        let feature = features.entry(prd.map(|prd| prd.path)).or_insert_with(|| {
            prd.map_or_else(Feature::default, |prd| feature(&mut draft, prd, shared))
        });
        let key = &draft.own_key(number, page.place(0));
        let (blockers, fields): (Vec<_>, Vec<_>) = fields(page, page.all())
            .into_iter()
            .partition(|field| field.label == Label::DependsOn);
        let numbered = pattern!(r"(?i)^(?:issue|slice)?\s*#?\d+[a-z]?\s*[:.–—-]\s+");
        let mut task = Task {
            key: key.to_owned(),
            title: title(page).map_or(slug.replace(['-', '_'], " "), |title| {
                numbered.replace(title, "").into_owned()
            }),
            text: page.slice(page.trim(page.all())).to_owned(),
            background: feature.background.iter().cloned().collect(),
            ..Task::default()
        };
        set_state(&mut task, &mut draft, page, &fields);
        let at = draft.push(task, page.place(0))?;
        let body = 0..blockers.first().map_or(page.len(), |field| field.line);
        written::describe(&mut draft, at, page, body, &fields, Basis::Field)?;
        let mut entries = fields::entries(page, &blockers, Label::DependsOn);
        let names = ["blockedby", "dependson", "dependencies"];
        entries.extend(front_matter::entries(page, &names));
        if blocked_by(&mut draft, key, page, &entries, every.as_slice()) {
            draft.after[at] = None;
        }
        let cited = fields::entries(page, &fields, Label::Stories).into_iter();
        let ids = cited
            .flat_map(|(_, text)| companion::cited(text.split(['(', ':']).next().unwrap_or(text)));
        let ids: Vec<String> = ids
            .take(200)
            .map(|number| format!("US{}", number.trim_start_matches("US")))
            .collect();
        companion::attach(&mut draft, at, &feature.stories, &ids);
    }
    Ok(draft)
}

fn set_state(task: &mut Task, draft: &mut Draft, page: &Page, fields: &[Field]) {
    let folder = page.path.rsplit('/').nth(1).unwrap_or("");
    let field = fields
        .iter()
        .find(|field| field.label == Label::Status)
        .and_then(|field| field.entries(page).first().copied());
    let status = field
        .map(|(_, word)| word)
        .or_else(|| front_matter::word(page, "status"))
        .unwrap_or("");
    let archived = folder
        .to_lowercase()
        .starts_with("archive")
        .then_some("done");
    task.set_status(status);
    // A folder's name need not be a status.
    let folder = archived.unwrap_or(folder);
    match Status::of(folder) {
        None | Some(Status::Open) => {}
        Some(Status::Done | Status::Skipped) => task.set_status(folder),
        Some(_) if task.is_open() => task.set_status(folder),
        Some(_) => {}
    }
    let items = items(page);
    if task.is_open()
        && task.holding_status.is_none()
        && !items.is_empty()
        && items.iter().all(|item| item.checkbox.mark == 'x')
    {
        draft.warn(
            page.place(items[0].line),
            "every box is ticked, but the slice will run; move it to done/ if it should not",
        );
    }
}

/// Links the entries of "Blocked by". Returns whether they say all that the slice waits for.
fn blocked_by<'a>(
    draft: &mut Draft<'a>,
    key: &str,
    page: &Page<'a>,
    entries: &[(usize, &str)],
    every: &[Span],
) -> bool {
    let link = pattern!(r"\[([^\[\]]*)\]\(([^()]*)\)");
    let file =
        pattern!(r"(?:[A-Za-z0-9_.-]+/)*\b(\d+[a-z]?)[-_][A-Za-z0-9_.-]*[A-Za-z][A-Za-z0-9_.-]*");
    let lead = pattern!(r"(?i)^[\s*_]*(?:blocked by|depends on|requires|after)[\s*_:]*");
    let mut understood = !entries.is_empty();
    for &(line, text) in entries {
        let text = lead.replace(text, "");
        if says_none(&text) {
            break;
        }
        let text = link.replace_all(&text, "$1 $2");
        let named = listed(&file.replace_all(&text, "issue $1").replace('`', ""));
        let mut on = named.spans;
        if on.is_empty() && pattern!(r"(?i)\b(?:all|every) other\b").is_match(&text) {
            on = every.to_vec();
        }
        let whole = !on.is_empty() && !named.partial;
        if !on.is_empty() {
            draft.link(key, on, Basis::Field, page.place(line));
        }
        if whole {
            continue;
        }
        let what = if named.partial {
            "a part of this"
        } else {
            "this"
        };
        understood = false;
        draft.warn(
            page.place(line),
            format!("{what} names no slice, so slice {key} waits for all before it"),
        );
    }
    understood
}
