//! Finds the passages of a design that concern a task.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use crate::text::clip;

const PASSAGES: usize = 4;
const PASSAGE_BYTES: usize = 4 << 10;
/// A word in more passages than this tells nothing, and following it would be slow.
const COMMON: usize = 32;

/// Words that any task and any heading may have.
const FILLER: &str = "add all and any are based can change check code component create data design \
    detail each ensure existing file for from has implement implementation interface into new not \
    phase requirement section should step task test testing that the this update use user when with write";

#[derive(Clone, Debug)]
pub struct Passage {
    pub heading: String,
    pub text: String,
    /// The line of its heading, counted from 1.
    pub line: usize,
    /// Every task should know it.
    pub general: bool,
}

impl Passage {
    pub fn new(heading: &str, text: String, line: usize) -> Self {
        Self {
            heading: heading.to_owned(),
            text,
            line,
            general: true,
        }
    }

    pub fn render(&self) -> String {
        self.render_text(&self.text)
    }

    fn render_text(&self, text: &str) -> String {
        match self.heading.as_str() {
            "" => text.to_owned(),
            heading => format!("### {heading}\n\n{text}"),
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Postings {
    headings: Vec<usize>,
    texts: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Library {
    passages: Vec<Arc<str>>,
    index: HashMap<String, Postings>,
}

impl Library {
    pub fn new(passages: Vec<Passage>) -> Self {
        let mut library = Self::default();
        for (at, passage) in passages.iter().enumerate() {
            let note = |list: &mut Vec<usize>| list.extend((list.len() <= COMMON).then_some(at));
            for term in terms(&passage.heading).into_keys() {
                note(&mut library.index.entry(term).or_default().headings);
            }
            for term in terms(&passage.text).into_keys() {
                note(&mut library.index.entry(term).or_default().texts);
            }
            library.passages.push(
                passage
                    .render_text(&clip(&passage.text, PASSAGE_BYTES))
                    .into(),
            );
        }
        library
    }

    /// The best few passages, in their own order. Rare words count most, and more so in a heading
    /// or when they are names from the code.
    pub fn find(&self, text: &str) -> Vec<Arc<str>> {
        if self.passages.is_empty() {
            return Vec::new();
        }
        let rare = (self.passages.len() / 4).clamp(2, COMMON);
        let mut scores: BTreeMap<usize, usize> = BTreeMap::new();
        for (term, is_name) in terms(text) {
            let Some(postings) = self.index.get(&term) else {
                continue;
            };
            for (list, weight) in [
                (&postings.headings, 240),
                (&postings.texts, if is_name { 240 } else { 40 }),
            ] {
                for &passage in list.iter().filter(|_| list.len() <= rare) {
                    *scores.entry(passage).or_default() += weight / list.len();
                }
            }
        }
        let floor = scores.values().max().map_or(0, |best| best / 3).max(120);
        let mut ranked: Vec<_> = scores
            .into_iter()
            .filter(|&(_, score)| score >= floor)
            .collect();
        ranked.sort_by_key(|&(_, score)| std::cmp::Reverse(score));
        let chosen: BTreeSet<usize> = ranked.iter().take(PASSAGES).map(|&(at, _)| at).collect();
        chosen
            .into_iter()
            .map(|at| self.passages[at].clone())
            .collect()
    }
}

/// The text's words in a plain form, each with whether it is a name: an identifier, a file, or the
/// number of a requirement or a property.
fn terms(text: &str) -> BTreeMap<String, bool> {
    let mut terms = BTreeMap::new();
    let word = pattern!(
        r"(?i:property) \d+|[A-Za-z0-9_\p{Latin}\p{Cyrillic}\p{Greek}]+(?:[.-][A-Za-z0-9_]+)*|[\p{Han}\p{Katakana}\p{Hangul}ー]{2,}"
    );
    for found in word.find_iter(text) {
        let word = found.as_str().trim_matches('_');
        if word.starts_with(|c| c >= '\u{2e80}') {
            // These scripts do not set words apart, so pairs of characters stand in for them.
            let pairs = word.chars().zip(word.chars().skip(1));
            terms.extend(pairs.map(|(a, b)| (format!("{a}{b}"), false)));
            continue;
        }
        let camel =
            word.chars().skip(1).any(char::is_uppercase) && word.contains(char::is_lowercase);
        let is_name = camel || word.contains(['_', '.', ' ']);
        let word = word.to_lowercase();
        let stem = word
            .strip_suffix('s')
            .filter(|_| !word.ends_with("ss"))
            .unwrap_or(&word);
        if stem.len() >= 3 && !is_filler(stem) {
            *terms.entry(stem.to_owned()).or_default() |= is_name;
        }
    }
    terms
}

fn is_filler(word: &str) -> bool {
    static WORDS: std::sync::LazyLock<BTreeSet<&str>> = std::sync::LazyLock::new(|| {
        FILLER
            .split_whitespace()
            .flat_map(|w| [w, w.trim_end_matches('s')])
            .collect()
    });
    WORDS.contains(word)
}
