//! The documents beside a plan: requirements to quote by their ids, and design text.

use std::{collections::HashMap, ops::Range, sync::Arc};

use crate::{
    brief::{Passage, REQUIREMENTS_BYTES},
    draft::Draft,
    text::{
        Page, bullet, clip, file_name, front_matter, indent,
        items::checkbox,
        layout::{Section, is_general, is_phase, lineage, sections},
        prose,
    },
};

/// The most of one general section that every brief gets.
const GENERAL_BYTES: usize = 3 << 10;
/// A longer section is searched piece by piece.
const PIECE_BYTES: usize = 2 << 10;

pub fn find<'p, 'a>(pages: &'p [Page<'a>], name: &str) -> Option<&'p Page<'a>> {
    pages
        .iter()
        .find(|page| page.name().eq_ignore_ascii_case(name))
}

pub fn title<'a>(page: &Page<'a>) -> Option<&'a str> {
    let heading = page
        .all()
        .find_map(|at| page.heading(at))
        .filter(|heading| heading.level == 1);
    heading
        .map(|heading| heading.text)
        .or_else(|| front_matter::word(page, "title"))
}

/// Gives every brief the page's general sections, and the library its others. `quoted` tells the
/// headings of sections that briefs get by reference or not at all.
pub fn absorb(draft: &mut Draft, page: &Page, quoted: impl Fn(&str) -> bool) {
    absorb_with(draft, page, quoted, is_general);
}

/// The same, for a document whose general sections have headings of their own.
pub fn absorb_with(
    draft: &mut Draft,
    page: &Page,
    quoted: impl Fn(&str) -> bool,
    is_general: impl Fn(&str) -> bool,
) {
    let sections = sections(page, &[]);
    let mut left_out = vec![false; sections.len()];
    let plan = file_name(draft.file);
    // A document that is not cut into sections is general as a whole.
    let is_uncut = sections.len() <= 2 && sections.iter().all(|it| it.level <= 1);
    for (at, section) in sections.iter().enumerate().skip(usize::from(!is_uncut)) {
        left_out[at] = left_out[section.parent] || section.level > 1 && quoted(&section.title);
        if left_out[at] {
            continue;
        }
        let blocks = prose::for_implementer(page, section.body.clone());
        let text = |blocks: &[Range<usize>]| prose::without_name(&prose::join(page, blocks), plan);
        let passage = |text: String| Passage::new(&section.title, text, 0);
        let stack = pattern!(r"(?i)^\PL*tech(?:nology|nical)? stack\b").is_match(&section.title);
        if (section.level <= 2 && is_general(&section.title) || stack || is_uncut)
            && !blocks.is_empty()
        {
            let text = text(&blocks);
            draft
                .context
                .push(passage(clip(&text, GENERAL_BYTES).into_owned()));
            if text.len() <= GENERAL_BYTES {
                continue;
            }
        }
        let mut size = 0;
        let pieces = blocks.chunk_by(|block, _| {
            size += page.slice(block.clone()).len();
            let fits = size < PIECE_BYTES;
            size *= usize::from(fits);
            fits
        });
        draft
            .design
            .extend(pieces.map(|piece| passage(text(piece))));
    }
}

/// A requirement, a user story or one of their criteria.
struct Entry {
    /// What it cannot be read without: the heading and the story above a criterion.
    lead: Option<Arc<str>>,
    text: Arc<str>,
}

/// Requirements by their ids: `2` and `2.1`, `FR-001`, `US1`.
#[derive(Default)]
pub struct Requirements(HashMap<String, Entry>);

/// `REQ-02` and `2` are one id.
fn id(text: &str) -> String {
    pattern!(r"^(?:REQ|R)-0*|[ -]0*")
        .replace_all(&text.to_uppercase(), "")
        .into_owned()
}

/// The id of the user story that a heading starts. In any language, spec-kit's has a number after
/// its first words and ends with a priority.
pub fn story(heading: &str) -> Option<String> {
    let story = pattern!(
        r"^\W*(?:(?i:user story|story|US)[ #-]*0*(\d+)|\pL[\pL\pM' -]{1,30}?(\d+)\s*[:：\p{Pd}].*[(（][^()]*\bP\d[)）])"
    );
    let found = story.captures(heading).filter(|_| !is_phase(heading))?;
    Some(format!("US{}", found.get(1).or(found.get(2))?.as_str()))
}

impl Requirements {
    pub fn add(&mut self, page: &Page) {
        let sections = sections(page, &[]);
        let numbered = pattern!(r"^[^\d]{0,24}?\b((?:[A-Z]{1,5}-)?\d+(?:\.\d+)*)");
        // Where headings say which numbers are requirements, other numbers are not.
        let explicit = pattern!(
            r"(?i)^\W*(?:requirement|req|要件|需求|요구사항|requisito|требование)[\s-]*\d"
        );
        let any_explicit = sections
            .iter()
            .any(|section| explicit.is_match(&section.title));
        let mut flat = Vec::new();
        // The requirement that each section is in: its id, and what leads its criteria.
        let mut within: Vec<Option<(String, Arc<str>)>> = vec![None; sections.len()];
        for (at, section) in sections.iter().enumerate() {
            let blocks = prose::blocks(page, section.body.clone());
            let number = numbered
                .captures(&section.title)
                .map(|found| found[1].to_owned());
            let number = number.filter(|number| {
                !any_explicit || explicit.is_match(&section.title) || number.contains(['.', '-'])
            });
            let own = story(&section.title).or(number);
            within[at] = within[section.parent].clone();
            if let Some(own) = own.filter(|_| section.level > 1) {
                let whole = prose::blocks(
                    page,
                    section.body.start..subtree_end(&sections, at, page.len()),
                );
                self.insert(&own, None, &titled(page, section, &whole));
                let lead = blocks
                    .iter()
                    .take_while(|block| item_number(page, block).is_none())
                    .count();
                within[at] = Some((
                    own,
                    clip(&titled(page, section, &blocks[..lead]), GENERAL_BYTES).into(),
                ));
            }
            let stories = lineage(&sections, at)
                .any(|at| sections[at].title.to_lowercase().contains("user stories"));
            for block in blocks {
                let Some(number) = item_number(page, &block) else {
                    continue;
                };
                let text = page.slice(block);
                let lead = within[at].as_ref().map(|(_, lead)| lead.clone());
                match &within[at] {
                    _ if number.contains(['.', '-']) => self.insert(number, lead, text),
                    Some((outer, _)) if !stories || outer.starts_with("US") => {
                        self.insert(&format!("{outer}.{number}"), lead, text)
                    }
                    _ if stories => self.insert(&format!("US{number}"), None, text),
                    _ => flat.push((number, text)),
                }
            }
        }
        // A short document is one numbered list, most often its last.
        for (number, text) in flat.into_iter().rev().filter(|_| !any_explicit) {
            self.insert(number, None, text);
        }
    }

    fn insert(&mut self, name: &str, lead: Option<Arc<str>>, text: &str) {
        let text = clip(text, REQUIREMENTS_BYTES / 2).into();
        self.0.entry(id(name)).or_insert(Entry { lead, text });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text of each id, and the ids that have none or no room.
    pub fn quote<'i>(&self, ids: &'i [String]) -> (Vec<Arc<str>>, Vec<&'i str>) {
        let (mut texts, mut missing, mut size) = (Vec::<Arc<str>>::new(), Vec::new(), 0);
        for name in ids {
            let Some(entry) = self.0.get(&id(name)).filter(|_| size < REQUIREMENTS_BYTES) else {
                missing.push(name.as_str());
                continue;
            };
            for text in entry.lead.iter().chain([&entry.text]) {
                if !texts.iter().any(|known| Arc::ptr_eq(known, text)) {
                    size += text.len();
                    texts.push(text.clone());
                }
            }
        }
        (texts, missing)
    }
}

pub fn subtree_end(sections: &[Section], at: usize, end: usize) -> usize {
    let next = sections[at + 1..]
        .iter()
        .find(|next| next.level <= sections[at].level);
    next.map_or(end, |next| next.body.start - 1)
}

fn titled(page: &Page, section: &Section, blocks: &[Range<usize>]) -> String {
    format!("### {}\n\n{}", section.title, prose::join(page, blocks))
        .trim_end()
        .to_owned()
}

/// The number of `2. WHEN ...`, `2.1 WHEN ...` or `- **FR-001**: ...`.
fn item_number<'a>(page: &Page<'a>, block: &Range<usize>) -> Option<&'a str> {
    let line = page
        .prose(block.start)
        .filter(|line| indent(line) < 4)?
        .trim_start();
    let named = pattern!(r"^[*_]*((?:[A-Z][A-Z0-9]{0,9}-\d+[a-z]?|\d+\.\d+)(?:\.\d+)*)\b");
    let found = named
        .captures(
            checkbox(line)
                .map(|it| it.text)
                .or(bullet(line))
                .unwrap_or(line),
        )
        .or_else(|| pattern!(r"^(\d+)[.)]\s").captures(line))?;
    Some(found.get(1)?.as_str())
}

/// The ids in a list such as `1.1, 2.3-2.5, FR-004`, with ranges spelled out.
pub fn cited(text: &str) -> Vec<String> {
    const LONGEST_RANGE: u32 = 100;
    let list = pattern!(
        r"\b((?:[A-Z]{1,5}-)?(?:\d+\.)*)(\d+)([a-z]?)(?:\s*(?:[–—~〜-]|to|through)\s*((?:[A-Z]{1,5}-)?(?:\d+\.)*)(\d+))?"
    );
    let mut ids = Vec::new();
    for found in list.captures_iter(text).take(LONGEST_RANGE as usize) {
        let (stem, first) = (&found[1], &found[2]);
        ids.push(format!("{stem}{first}{}", &found[3]));
        let (Some(last_stem), Some(last)) = (found.get(4), found.get(5)) else {
            continue;
        };
        match (first.parse::<u32>(), last.as_str().parse::<u32>()) {
            (Ok(from), Ok(to))
                if (last_stem.is_empty() || last_stem.as_str() == stem)
                    && to.abs_diff(from) < LONGEST_RANGE =>
            {
                let width = first.len();
                ids.extend(
                    (from..=to)
                        .skip(1)
                        .map(|number| format!("{stem}{number:0width$}")),
                );
            }
            _ => ids.push(format!("{}{}", last_stem.as_str(), last.as_str())),
        }
    }
    ids
}

/// Quotes the requirements that a task cites, and warns of those that its brief goes without.
pub fn attach(draft: &mut Draft, at: usize, requirements: &Requirements, ids: &[String]) {
    let (texts, missing) = requirements.quote(ids);
    draft.tasks[at].requirements = texts;
    if !missing.is_empty() && !requirements.is_empty() {
        let text = format!(
            "the brief goes without requirement {}: not found, or no room",
            missing.join(", ")
        );
        draft.warn(draft.places[at], text);
    }
}
