//! What a page's headings make of the text around its tasks: a title, phases, the introductions
//! that some tasks share, and the context that all do.

use std::{ops::Range, sync::Arc};

use super::{Page, clip, paragraphs, prose, title};
use crate::brief::{BACKGROUND_BYTES, Passage};

pub struct Section {
    pub level: usize,
    pub title: String,
    /// Its own lines: below the heading and above the next, of any level.
    pub body: Range<usize>,
    /// The first section has the lines above any heading. It contains all, and is its own parent.
    pub parent: usize,
}

/// The page's sections. Headings within `tasks` are the tasks' own.
pub fn sections(page: &Page, tasks: &[Range<usize>]) -> Vec<Section> {
    let mut sections = vec![Section {
        level: 0,
        title: String::new(),
        body: page.all(),
        parent: 0,
    }];
    for line in outside(page.all(), tasks).into_iter().flatten() {
        let Some(heading) = page.heading(line) else {
            continue;
        };
        let mut parent = sections.len() - 1;
        sections[parent].body.end = line;
        while sections[parent].level >= heading.level {
            parent = sections[parent].parent;
        }
        let (level, title) = (heading.level, title(heading.text));
        sections.push(Section {
            level,
            title,
            body: line + 1..page.len(),
            parent,
        });
    }
    sections
}

/// The runs of `lines` that are in none of `tasks`, which are sorted.
pub fn outside(lines: Range<usize>, tasks: &[Range<usize>]) -> Vec<Range<usize>> {
    let first = tasks.partition_point(|task| task.end <= lines.start);
    let mut start = lines.start;
    let mut runs = Vec::new();
    for task in tasks[first..]
        .iter()
        .take_while(|task| task.start < lines.end)
    {
        runs.push(start..task.start);
        start = task.end;
    }
    runs.push(start..lines.end);
    runs.retain(|run| !run.is_empty());
    runs
}

/// The section and those around it, innermost first, without the one that contains all.
pub fn lineage(sections: &[Section], section: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(section), |&at| Some(sections[at].parent)).take_while(|&at| at > 0)
}

pub fn is_phase(heading: &str) -> bool {
    pattern!(
        r"^[^\pL\pN]*(?i:phase|chunk|stage|milestone|wave|sprint|batch|part|fase|etapa|фаза|этап|阶段|階段|フェーズ|단계)(?:\s*[:：\d]|\s+(?:[A-Z]\d*|[a-z]$|[IVX]+|(?i:one|two|three|four|five))\b)"
    )
    .is_match(heading)
}

/// Whether a heading announces what every task must know.
pub fn is_general(heading: &str) -> bool {
    pattern!(
        r"(?i)^[^\pL]*(?:(?:global|project|general|key|executive|technical|implementation|path|planned|plan|tech)[ -])?(?:goals?|overview|summary|introduction|background|context|architecture|constraints|conventions|rules|notes|stack|scope|non-goals|out of scope|not in scope|problem(?: statement)?|solution|file (?:structure|map)|概要|導入|概述)[^\pL]*$"
    )
    .is_match(heading)
}

/// Whether a heading announces how to run the plan or to keep its books.
fn is_procedural(heading: &str) -> bool {
    pattern!(
        r"(?i)^[^\pL]*(?:execution (?:hand-?off|options?|order|mode|strategy)|(?:plan )?self-review|table of contents|contents$|progress(?: tracking)?$|document history|format: |(?:task|phase|user story) (?:summary|dependenc|count|overview|format)|dependenc(?:y graph|y order|ies (?:&|and) execution)|parallel (?:examples?|execution|opportunities)|(?:for|instructions for) agentic)"
    )
    .is_match(heading)
}

/// Where a task sits.
#[derive(Clone, Default)]
pub struct Seat {
    pub section: usize,
    pub phase: Option<String>,
    pub background: Vec<Arc<str>>,
}

pub struct Layout {
    pub title: Option<String>,
    /// One for each task.
    pub seats: Vec<Seat>,
    pub context: Vec<Passage>,
    /// The lines of introductions that are too long for a brief.
    pub clipped: Vec<usize>,
}

impl Layout {
    /// `unwanted` tells the headings of sections that the format keeps for its own tool.
    pub fn new(page: &Page, tasks: &[Range<usize>], unwanted: fn(&str) -> bool) -> Self {
        let sections = sections(page, tasks);
        let homes: Vec<usize> = tasks
            .iter()
            .map(|task| seat_of(page, &sections, task.start))
            .collect();
        let first = homes.first().copied().unwrap_or(sections.len());
        let top =
            (sections.iter().take(first + 1)).position(|s| s.level == 1 && !is_phase(&s.title));

        let mut held = vec![0; sections.len()];
        for section in homes.iter().flat_map(|&home| lineage(&sections, home)) {
            held[section] += 1;
        }
        let named: Vec<bool> = sections
            .iter()
            .map(|section| is_phase(&section.title))
            .collect();
        // A section introduces its tasks, unless it holds them all or speaks for the whole plan.
        let introduces: Vec<bool> = (sections.iter().enumerate())
            .map(|(at, section)| {
                let some = held[at] < tasks.len() && Some(at) != top && !is_general(&section.title);
                held[at] > 0 && (named[at] || some)
            })
            .collect();

        let mut intros = vec![Vec::new(); sections.len()];
        let mut context = Vec::new();
        let mut dropped = vec![false; sections.len()];
        for (at, section) in sections.iter().enumerate() {
            let procedural = || is_procedural(&section.title) || unwanted(&section.title);
            dropped[at] =
                held[at] == 0 && Some(at) != top && (dropped[section.parent] || procedural());
            let runs = outside(section.body.clone(), tasks)
                .into_iter()
                .filter(|_| !dropped[at]);
            let blocks: Vec<_> = runs
                .flat_map(|run| prose::for_implementer(page, run))
                .collect();
            if blocks.is_empty() {
                continue;
            }
            let text = prose::without_name(&prose::join(page, &blocks), page.name());
            let owner = lineage(&sections, at).find(|&outer| introduces[outer]);
            let plain = at == 0 || Some(at) == top || owner == Some(at) && named[at];
            let heading = if plain { "" } else { &section.title };
            let mut passage = Passage::new(heading, text, section.body.start);
            passage.general =
                plain || lineage(&sections, at).any(|at| is_general(&sections[at].title));
            match owner {
                Some(owner) => intros[owner].push(passage.render()),
                None => context.push(passage),
            }
        }

        let mut clipped = Vec::new();
        let intros: Vec<Arc<str>> = (intros.iter().zip(&sections))
            .map(|(parts, section)| {
                let text = paragraphs(parts);
                if text.len() > BACKGROUND_BYTES {
                    clipped.push(section.body.start.saturating_sub(1));
                }
                Arc::from(clip(&text, BACKGROUND_BYTES))
            })
            .collect();
        let seat = |&section: &usize| {
            let around = || lineage(&sections, section).filter(|&at| introduces[at]);
            let listing = |at: usize| sections[at].title.eq_ignore_ascii_case("tasks");
            let phase = around()
                .find(|&at| named[at])
                .or(around().find(|&at| !listing(at)));
            // A heading with no text of its own may be all that says what its tasks are about.
            let introduction = |at: usize| match &*intros[at] {
                "" if Some(at) != phase && !listing(at) => {
                    format!("### {}", sections[at].title).into()
                }
                _ => intros[at].clone(),
            };
            let mut background: Vec<Arc<str>> = around().map(introduction).collect();
            background.retain(|intro| !intro.is_empty());
            background.reverse();
            Seat {
                section,
                phase: phase.map(|at| phase_name(&sections[at].title)),
                background,
            }
        };
        let title = top.map(|at| sections[at].title.clone());
        Self {
            title,
            seats: homes.iter().map(seat).collect(),
            context,
            clipped,
        }
    }
}

/// The section of the task that starts at `line`. One that has a heading is beside, not in, a section
/// of its own level, unless that is a phase.
pub fn seat_of(page: &Page, sections: &[Section], line: usize) -> usize {
    let above = sections.partition_point(|it| it.body.start <= line) - 1;
    let Some(heading) = page.heading(line) else {
        return above;
    };
    let holds = |&at: &usize| {
        sections[at].level < heading.level
            || is_phase(&sections[at].title) && !is_phase(heading.text)
    };
    lineage(sections, above).find(holds).unwrap_or(0)
}

/// `Phase: Setup` names the phase `Setup`; `Phase 1: Setup` is a name as it stands.
fn phase_name(heading: &str) -> String {
    heading
        .strip_prefix("Phase: ")
        .unwrap_or(heading)
        .to_owned()
}
