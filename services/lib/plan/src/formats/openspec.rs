//! An OpenSpec change: `tasks.md`, with `proposal.md`, `design.md` and the requirements in `specs/`.

use std::sync::Arc;

use super::{checklist, companion, kiro, markdown, phases};
use crate::{
    PlanError,
    brief::{Library, Passage, REQUIREMENTS_BYTES},
    draft::Draft,
    text::{
        Page, clip,
        items::items,
        layout::{is_general, sections},
        paragraphs, prose,
    },
};

pub const COMPANIONS: [&str; 2] = ["proposal.md", "design.md"];

pub fn is_spec(path: &str) -> bool {
    path.starts_with("specs/")
}

pub fn recognises(page: &Page, companions: &[Page]) -> bool {
    let has = |name| companion::find(companions, name).is_some();
    let is_delta = |page: &Page| is_spec(page.path) && page.text.contains("# Requirement:");
    has(COMPANIONS[0]) && !has("requirements.md")
        || companions.iter().any(is_delta)
        || companions.is_empty() && is_like_the_template(page)
}

/// Kiro groups its tasks under checkboxes, and cites requirements.
fn is_like_the_template(page: &Page) -> bool {
    pattern!(r"\A\s*(?:# .*\s+)?## 1\. .*\s+[-*] \[.\] 1\.1 ").is_match(page.text)
        && !kiro::cites(page)
}

fn title(proposal: &Page) -> Option<String> {
    let prefix = pattern!(r"(?i)^(?:change|proposal|change proposal)\s*:\s*");
    let first = proposal.all().find_map(|at| proposal.heading(at));
    let named = first.map(|it| it.text).filter(|it| prefix.is_match(it));
    let title = named.or(companion::title(proposal))?;
    (!title.eq_ignore_ascii_case("proposal")).then(|| prefix.replace(title, "").into_owned())
}

/// OpenSpec's template has no title, so this stands in for one.
fn first_change(proposal: &Page) -> Option<String> {
    let listed = pattern!(r"(?im)^#+ what changes\s+[-*] (.+)").captures(proposal.text)?;
    Some(listed[1].into())
}

pub fn read<'a>(page: &Page<'a>, companions: &[Page<'a>]) -> Result<Draft<'a>, PlanError> {
    // OpenSpec asks for numbered checkboxes, but takes any.
    let items = items(page);
    let headings = markdown::recognises(page);
    let mut draft = match () {
        () if kiro::recognises(page, &items, &[], headings) => kiro::read(page, &[]),
        () if headings => markdown::read(page),
        () if items.is_empty() => phases::read(page),
        () => checklist::read(page),
    }?;
    match companion::find(companions, COMPANIONS[0]) {
        Some(proposal) => {
            draft.title = title(proposal)
                .or(draft.title)
                .or_else(|| first_change(proposal));
            let general = pattern!(r"(?i)^\W*(?:why|what changes|intent|motivation|approach)\W*$");
            let is_general = |it: &str| general.is_match(it) || is_general(it);
            companion::absorb_with(&mut draft, proposal, |_| false, is_general);
        }
        None => draft.warn(
            page.place(0),
            "no proposal.md is beside this file, so the briefs go without it",
        ),
    }
    if let Some(design) = companion::find(companions, COMPANIONS[1]) {
        let is_general = |it: &str| it.to_lowercase().contains("non-goals") || is_general(it);
        companion::absorb_with(&mut draft, design, |_| false, is_general);
    }

    let specs = companions.iter().filter(|page| is_spec(page.path));
    let (passages, statements): (Vec<_>, Vec<_>) = specs.flat_map(requirements).unzip();
    let library = Library::new(passages);
    let outline: Arc<str> = clip(&paragraphs(statements), REQUIREMENTS_BYTES / 4).into();
    for task in &mut draft.tasks {
        // A task is one line, which may make sense only under its heading.
        task.topic = task.phase.clone().unwrap_or_default();
        task.requirements = library.find(&format!("{}\n{}", task.topic, task.text));
        if task.requirements.is_empty() && !outline.is_empty() {
            task.requirements.push(outline.clone());
        }
    }
    Ok(draft)
}

/// Each requirement with its scenarios, and in short without them. Its heading says whether the change
/// adds, alters or removes it.
fn requirements(page: &Page) -> Vec<(Passage, String)> {
    let sections = sections(page, &[]);
    let capability = page
        .path
        .trim_start_matches("specs/")
        .trim_end_matches("/spec.md");
    let is_requirement = |title: &str| pattern!(r"(?i)^\W*requirement\b").is_match(title);
    // A spec in other words is quoted section by section.
    let any = sections
        .iter()
        .any(|section| is_requirement(&section.title));
    let mut found = Vec::new();
    for (at, section) in sections.iter().enumerate() {
        let lines = match any {
            true if !is_requirement(&section.title) => continue,
            true => section.body.start..companion::subtree_end(&sections, at, page.len()),
            false => section.body.clone(),
        };
        let change = pattern!(r"^(?:ADDED|MODIFIED|REMOVED|RENAMED)\b");
        let change = change.find(&sections[section.parent].title);
        let change = change.map_or(String::new(), |it| format!(" ({})", it.as_str()));
        let heading = format!("{}{change}", section.title);
        let passage =
            |lines| Passage::new(&heading, prose::join(page, &prose::blocks(page, lines)), 0);
        let mut whole = passage(lines);
        if !whole.text.is_empty() {
            whole.text += &format!("\n\nCapability: {capability}");
            found.push((whole, passage(section.body.clone()).render()));
        }
    }
    found
}
