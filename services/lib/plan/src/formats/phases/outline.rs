//! Which of a document's numbered headings are its units of work.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use crate::{
    formats::markdown::is_part,
    text::{self, Page, stamps::shelved, topics::Topic},
};

/// The parts of a heading such as `Phase 2: Storage`.
#[derive(Clone)]
pub struct Name<'a> {
    /// In lower case. Empty for a bare number.
    word: String,
    number: &'a str,
    pub title: &'a str,
    /// The word is one that plans use for work, where `Part` or `Session` may be anything.
    pub is_sure: bool,
    /// A colon or a dash follows the number, or nothing does. `Phase 2 results` may be a remark.
    is_set_off: bool,
}

impl<'a> Name<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let found = pattern!(
            r"^[^\pL\pN]*(?:[xX]\]\s*[*_]*)?(?:\d[0-9.]*\s+)?(?:(?i:implementation )?(?i:(phase|step|stage|milestone|fase|etapa|étape|paso|passo|schritt|фаза|этап|шаг|阶段|階段|步骤|步驟|フェーズ|ステップ|단계)|(part|chunk|wave|sprint|batch|slice|story|session|iteration|day|week|commit|pr|workstream))(?:\s*#?(\d+(?:[.-]\d+)*[A-Za-z]?)\b|\s+([A-Z]\d*(?:\.\d+)*|[IVX]+|(?i:one|two|three|four|five|six|seven|eight|nine|ten))\b|([一二三四五六七八九十]+))|第?\s*([0-9一二三四五六七八九十]+)\s*(阶段|階段|步|단계))"
        )
        .captures(text)?;
        let first = |groups: &[usize]| groups.iter().find_map(|&at| found.get(at));
        let rest = &text[found[0].len()..];
        let separator = pattern!(r"^[*_~]*\s*(?:[:：)|·]|[.–—−-]+(?:\s|$)|[–—]|$)").find(rest);
        let remark = pattern!(r"^\s*[^\pL\pN\s'’]").is_match(rest);
        Some(Self {
            word: first(&[1, 2, 7])?.as_str().to_lowercase(),
            number: first(&[3, 4, 5, 6])?.as_str(),
            title: rest[separator.map_or(0, |it| it.end())..].trim(),
            is_sure: found.get(2).is_none(),
            is_set_off: separator.is_some() || remark,
        })
    }

    /// `3. Title`, which counts below a heading such as "Steps".
    fn bare(text: &'a str) -> Option<Self> {
        let found = pattern!(r"^[*_]*(\d{1,6}[a-z]?)[.):]\s+").captures(text)?;
        Some(Self {
            word: String::new(),
            number: found.get(1)?.as_str(),
            title: &text[found[0].len()..],
            is_sure: true,
            is_set_off: true,
        })
    }

    /// As in `phase 2`.
    pub fn label(&self) -> String {
        format!("{} {}", self.word, self.number.to_lowercase())
    }

    fn count(&self) -> Option<u64> {
        self.number.parse().ok()
    }
}

#[derive(Clone)]
pub struct Unit<'a> {
    pub key: String,
    pub name: Name<'a>,
    pub span: Range<usize>,
    /// The heading of the phase that it is a step of.
    pub container: Option<usize>,
    level: usize,
    /// The units right below it.
    children: Vec<usize>,
    /// The heading above it says that work follows.
    is_announced: bool,
    /// The line of the heading above it.
    parent: Option<usize>,
}

pub struct Outline<'a> {
    pub units: Vec<Unit<'a>>,
    /// Each with its line.
    pub doubts: Vec<(usize, String)>,
}

impl<'a> Outline<'a> {
    pub fn new(page: &Page<'a>, topics: &[Topic]) -> Self {
        let (all, outermost) = headings(page, topics);
        let mut outline = Self {
            units: Vec::new(),
            doubts: Vec::new(),
        };
        let mut series: Vec<Unit> = outermost.iter().map(|&at| all[at].clone()).collect();
        // A document may be called "Phase 4: Search", and hold that phase's steps.
        if let [title] = &series[..]
            && title.level == 1
            && !(title.children.is_empty() && has_only_criteria(page, topics))
        {
            series = title.children.iter().map(|&at| all[at].clone()).collect();
        }
        // Numbered chapters may hold the phases.
        let within = series
            .iter()
            .flat_map(|it| &it.children)
            .map(|&at| &all[at]);
        let within =
            Vec::from_iter(within.filter(|it| it.name.is_sure && !it.name.word.is_empty()));
        if within.len() > 1 && are_numbered_chapters(page, &series) {
            series = within.into_iter().cloned().collect();
        }
        let series = outline.choose(page, series);
        for unit in with_sections_between(page, series) {
            outline.add(page, topics, &all, unit);
        }
        for unit in &mut outline.units {
            unit.span = page.trim(unit.span.clone());
        }
        outline
    }

    /// Of the headings that use different words, those that are most likely the work.
    fn choose(&mut self, page: &Page, mut units: Vec<Unit<'a>>) -> Vec<Unit<'a>> {
        let size = |unit: &Unit| page.slice(unit.span.clone()).len();
        let set_off = units.iter().filter(|unit| unit.name.is_set_off);
        let taken: HashSet<String> = set_off.map(|unit| unit.name.label()).collect();
        units.retain(|unit| unit.name.is_set_off || !taken.contains(&unit.name.label()));
        drop_repeats(page, &mut units);

        let mut sizes: HashMap<&str, usize> = HashMap::new();
        for unit in &units {
            *sizes.entry(&unit.name.word).or_default() += size(unit);
        }
        let rank = |unit: &&Unit| {
            let name = &unit.name;
            let is_named = name.is_sure && !name.word.is_empty();
            (is_named, unit.is_announced, sizes[&*name.word])
        };
        let Some(word) = units.iter().max_by_key(rank).map(|it| it.name.word.clone()) else {
            return units;
        };
        let (units, others): (Vec<_>, Vec<_>) =
            units.into_iter().partition(|it| it.name.word == word);
        let mut doubt = |unit: &Unit, text: &str| self.doubts.push((unit.span.start, text.into()));
        if let Some(other) = others.iter().find(|unit| unit.name.is_sure) {
            doubt(
                other,
                "this heading starts a second list of work, which is left out",
            );
        }
        let mut seen = HashSet::new();
        let skips = |pair: &&[Unit]| {
            (pair[0].name.count().zip(pair[1].name.count()))
                .is_some_and(|(a, b)| b.saturating_sub(a) > 1)
        };
        if let Some(again) = units.iter().find(|unit| !seen.insert(unit.name.number)) {
            doubt(
                again,
                "the numbers start again here, and both lists are read as tasks",
            );
        } else if let Some(pair) = units.windows(2).find(skips) {
            doubt(
                &pair[1],
                "the number before this one has no heading, so a task may be missing",
            );
        } else if !units[0].name.is_sure && !units[0].is_announced && units[0].children.is_empty()
            || are_numbered_chapters(page, &units)
        {
            doubt(
                &units[0],
                "headings such as this one are read as tasks, but may be chapters",
            );
        } else if units.len() == 1 && units[0].name.count().is_none_or(|count| count > 1) {
            doubt(&units[0], "this is the only heading that is read as a task");
        }
        units
    }

    /// A phase that is little but its steps gives a task for each. One with criteria of its own is
    /// one task, since those hold only once all its steps are done.
    fn add(&mut self, page: &Page, topics: &[Topic], all: &[Unit<'a>], unit: Unit<'a>) {
        let steps = unit.children.iter().map(|&at| &all[at]);
        let steps: Vec<_> = steps
            .filter(|it| it.name.is_sure && !it.name.word.is_empty())
            .collect();
        let spans: Vec<_> = steps.iter().map(|step| step.span.clone()).collect();
        let own = text::layout::outside(unit.span.clone(), &spans);
        let bytes = |runs: &[Range<usize>]| -> usize {
            runs.iter().map(|run| page.slice(run.clone()).len()).sum()
        };
        let has_criteria = own
            .iter()
            .flat_map(Range::clone)
            .any(|at| topics[at].is_criteria());
        if steps.is_empty() || unit.name.is_sure && (has_criteria || bytes(&own) > bytes(&spans)) {
            return self.units.push(unit);
        }
        for step in steps {
            let key = match is_part(step.name.number, unit.name.number) || !unit.name.is_sure {
                true => step.key.clone(),
                false => format!("{}.{}", unit.key, step.key),
            };
            let container = Some(unit.span.start);
            self.add(
                page,
                topics,
                all,
                Unit {
                    key,
                    container,
                    ..step.clone()
                },
            );
        }
    }
}

fn has_only_criteria(page: &Page, topics: &[Topic]) -> bool {
    let boxes = text::items::items(page);
    let any = |is: fn(Topic) -> bool| boxes.iter().any(|it| is(topics[it.line]));
    any(Topic::is_criteria) && !any(Topic::may_be_work)
}

/// A title such as "Plan" announces all of the document's numbered sections, whatever they hold.
fn are_numbered_chapters(page: &Page, units: &[Unit]) -> bool {
    let is_section = |unit: &Unit| {
        let above = unit.parent.and_then(|at| page.heading(at));
        unit.name.word.is_empty() && above.is_some_and(|it| it.level == 1)
    };
    units.iter().all(is_section) && units.iter().any(|it| super::is_chapter(it.name.title))
}

/// An overview or a checklist may name the phases once more. Steps under two other headings are two
/// lists, even where their titles are the same.
fn drop_repeats(page: &Page, units: &mut Vec<Unit>) {
    let is_about = |unit: &Unit| {
        let about = pattern!(
            r"(?i)\b(?:checklist|progress|overview|summary|timeline|estimates?|testing|(?:by|per) (?:phase|step))\b"
        );
        (unit.parent.and_then(|at| page.heading(at)))
            .is_some_and(|it| it.level > 1 && about.is_match(it.text))
    };
    let rank = |unit: &Unit| (page.slice(unit.span.clone()).len(), unit.span.start);
    let name = |unit: &Unit| {
        let is_step = matches!(&*unit.name.word, "step" | "");
        (
            unit.name.label(),
            text::title(unit.name.title).to_lowercase(),
            unit.parent.filter(|_| is_step),
        )
    };
    let (mut by_label, mut by_name) = (HashMap::new(), HashMap::new());
    for unit in units.iter() {
        for longest in [
            by_label.entry(unit.name.label()).or_default(),
            by_name.entry(name(unit)).or_default(),
        ] {
            *longest = rank(unit).max(*longest);
        }
    }
    units.retain(|unit| match is_about(unit) {
        true => by_label[&unit.name.label()] == rank(unit),
        false => by_name[&name(unit)] == rank(unit) || unit.name.title.is_empty(),
    });
}

/// Every numbered heading with the lines below it, and the indexes of those that are in no other.
fn headings<'a>(page: &Page<'a>, topics: &[Topic]) -> (Vec<Unit<'a>>, Vec<usize>) {
    let (mut all, mut outermost) = (Vec::<Unit>::new(), Vec::new());
    // The headings around the line: the level of each, its line, and its unit if it is one.
    let mut around: Vec<(usize, usize, Option<usize>)> = Vec::new();
    for (line, heading) in page.all().filter_map(|at| Some((at, page.heading(at)?))) {
        let named = Name::of(heading.text);
        // A writer may give the next phase a deeper heading by mistake.
        let is_next = |unit: &Unit| {
            named.as_ref().is_some_and(|name| {
                let next = unit.name.count().map(|count| count.saturating_add(1));
                name.is_set_off
                    && name.word == unit.name.word
                    && next.is_some()
                    && name.count() == next
            })
        };
        let ended = around.iter().position(|&(level, _, unit)| {
            level >= heading.level || unit.is_some_and(|at| is_next(&all[at]))
        });
        for (_, _, unit) in around.split_off(ended.unwrap_or(around.len())) {
            unit.into_iter().for_each(|at| all[at].span.end = line);
        }
        let parent = around.last().map(|it| it.1);
        let above = parent.and_then(|at| page.heading(at));
        let topic = above
            .as_ref()
            .map_or(Topic::Unknown, |it| Topic::of(it.text));
        let is_announced = topic == Topic::Work;
        let name = named.or_else(|| Name::bare(heading.text).filter(|_| is_announced));
        let is_a_check = topic.is_criteria() && topics[line].is_criteria();
        let is_a_how_to = above.is_some_and(|it| {
            it.level > 1 && pattern!(r"(?i)^\PL*(?:rollback|roll back|(?:how|steps) to (?:reproduce|use|roll back)|reproduc|usage)").is_match(it.text)
        });
        let unit = name.filter(|_| !is_a_check && !is_a_how_to).map(|name| {
            let at = all.len();
            match around.iter().rev().find_map(|it| it.2) {
                Some(outer) => all[outer].children.push(at),
                None => outermost.push(at),
            }
            all.push(Unit {
                key: name.number.into(),
                name,
                span: line..page.len(),
                container: None,
                level: heading.level,
                children: Vec::new(),
                is_announced,
                parent,
            });
            at
        });
        around.push((heading.level, line, unit));
    }
    (all, outermost)
}

/// A section of a unit's own level that stands before the next unit is a part of it. After the last,
/// only one is whose heading the others have had too.
fn with_sections_between<'a>(page: &Page, mut units: Vec<Unit<'a>>) -> Vec<Unit<'a>> {
    let limits: Vec<usize> = units.iter().skip(1).map(|it| it.span.start).collect();
    let starts: HashSet<_> = units.iter().map(|it| it.parent).collect();
    let mut usual = HashSet::new();
    for (at, unit) in units.iter_mut().enumerate() {
        let limit = limits.get(at).copied();
        let mut ends = |line: &usize| {
            page.heading(*line).is_some_and(|heading| match limit {
                _ if heading.level != unit.level => heading.level < unit.level,
                _ if shelved(heading.text).is_some() && starts.contains(&Some(*line)) => true,
                Some(_) => {
                    usual.insert(heading.text);
                    false
                }
                None => !usual.remove(heading.text),
            })
        };
        let limit = limit.unwrap_or(page.len());
        unit.span.end = (unit.span.end..limit).find(&mut ends).unwrap_or(limit);
    }
    units
}
