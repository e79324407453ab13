//! A document as lines, each known to be prose or not.

use std::ops::Range;

use super::{
    bullet,
    commonmark::{self, Block},
    fences::Fences,
    indent, is_rule, items, references,
};
use crate::error::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Prose,
    Code,
    /// Front matter, a comment, or a verbatim block.
    Hidden,
}

pub struct Heading<'a> {
    pub level: usize,
    pub text: &'a str,
}

/// Lines between `<!-- begin NAME -->` and `<!-- end NAME -->`, in which nothing is markup.
pub struct Verbatim<'a> {
    pub name: &'a str,
    pub lines: Range<usize>,
}

/// Lines are counted from 0 here, and from 1 in a [`Place`].
pub struct Page<'a> {
    pub path: &'a str,
    pub text: &'a str,
    /// Where each line starts, and where one more would.
    starts: Vec<usize>,
    kinds: Vec<Kind>,
    /// For each line, the level of its heading, or 0.
    levels: Vec<u8>,
    pub front_matter: Range<usize>,
    pub verbatim: Vec<Verbatim<'a>>,
    /// Lines that open a fence, a comment or a verbatim block that nothing closes.
    pub unclosed: Vec<usize>,
}

/// Each search for an end that is not there reads the rest of the page, so there are only so many.
const MAX_UNCLOSED: usize = 50;

impl<'a> Page<'a> {
    pub fn new(path: &'a str, text: &'a str) -> Self {
        let mut starts = vec![0];
        starts.extend(text.match_indices('\n').map(|(at, _)| at + 1));
        starts.push(text.len() + 1);
        let mut page = Self {
            path,
            text,
            kinds: vec![Kind::Prose; starts.len() - 1],
            levels: vec![0; starts.len() - 1],
            starts,
            front_matter: 0..0,
            verbatim: Vec::new(),
            unclosed: Vec::new(),
        };
        if crate::formats::json::is_named(path) && crate::formats::json::starts(text) {
            return page;
        }
        page.front_matter = page.find_front_matter().unwrap_or(0..0);
        page.kinds[page.front_matter.clone()].fill(Kind::Hidden);
        page.hide_wrapper();
        let withheld = page.mend();
        page.mark_blocks(&withheld);
        page
    }

    fn find_front_matter(&self) -> Option<Range<usize>> {
        let mut filled = self.all().filter(|&at| !self.is_blank(at));
        let start = filled.next()?;
        let mark = self.line(start).trim_end();
        if !matches!(mark, "---" | "+++") {
            return None;
        }
        let first = filled.find(|&at| !self.line(at).starts_with('#'))?;
        if !pattern!(r"^[A-Za-z_][A-Za-z0-9_ -]*[:=]").is_match(self.line(first)) {
            return None;
        }
        let end = filled.find(|&at| [mark, "..."].contains(&self.line(at).trim_end()))?;
        let is_task = |at| self.looks_like_task(at) && indent(self.line(at)) == 0;
        (!(start..end).any(is_task)).then_some(0..end + 1)
    }

    /// An agent often puts a whole plan in one Markdown fence, which does not make it code.
    fn hide_wrapper(&mut self) {
        let mut filled = self.all().filter(|&at| !self.is_blank(at));
        let (Some(first), Some(last)) = (filled.next(), filled.next_back()) else {
            return;
        };
        let opens = pattern!(r"(?i)^`{3,}(?:markdown|md)\s*$").is_match(self.line(first));
        let closes = pattern!(r"^`{3,}\s*$").is_match(self.line(last));
        // A fence that ends sooner is an example at the top of a plan.
        if opens
            && closes
            && Fences::new(self)
                .end(self, first)
                .is_none_or(|end| end == last)
        {
            (self.kinds[first], self.kinds[last]) = (Kind::Hidden, Kind::Hidden);
        }
    }

    /// Marks the fences and comments that CommonMark would end in the wrong place: those that are nested,
    /// never closed or badly indented. Returns the lines that must be kept from it, which include other
    /// HTML: a plan's `<details>` or `<task>` holds Markdown, with or without a blank line.
    fn mend(&mut self) -> Vec<bool> {
        let fences = Fences::new(self);
        let opens =
            |at| self.line(at).trim_start().starts_with(['<', '`', '~']) || fences.is_at(at);
        let mut withheld = Vec::from_iter(self.all().map(opens));
        let mut at = self.front_matter.end;
        while at < self.len() && self.unclosed.len() < MAX_UNCLOSED {
            let (line, verbatim) = (self.line(at).trim(), self.verbatim.len());
            let (kind, last) = if fences.is_at(at) && self.kind(at) == Kind::Prose {
                (Kind::Code, fences.end(self, at))
            } else if line.starts_with("<!--") {
                (Kind::Hidden, self.comment_end(at))
            } else {
                at += 1;
                continue;
            };
            match last {
                // Text after a comment on its line is still text.
                Some(last) if last == at && !line.ends_with("-->") => {}
                Some(last)
                    if self.verbatim.len() == verbatim
                        && self.is_aligned(at, last)
                        && !(at + 1..last).any(|inner| fences.is_at(inner)) =>
                {
                    withheld[at..=last].fill(false);
                }
                Some(last) => self.kinds[at..=last].fill(kind),
                None => self.unclosed.push(at),
            }
            at = last.unwrap_or(at) + 1;
        }
        withheld
    }

    /// Whether a block starts and ends in one column near the margin, and no line of it lies further left.
    fn is_aligned(&self, first: usize, last: usize) -> bool {
        let spaces = |at| {
            self.line(at)
                .bytes()
                .take_while(|&byte| byte == b' ')
                .count()
        };
        let is_edge = |at| {
            let text = &self.line(at)[spaces(at)..];
            spaces(at) == spaces(first)
                && self.kind(at) == Kind::Prose
                && text.starts_with(['<', '`', '~', '-'])
                && bullet(text).is_none()
                && text.trim_end() == text.trim_end_matches(' ')
        };
        let is_within = |at| spaces(at) >= spaces(first) || self.line(at).is_empty();
        spaces(first) < 4 && is_edge(first) && is_edge(last) && (first..last).all(is_within)
    }

    fn mark_blocks(&mut self, withheld: &[bool]) {
        let shown = self.all().map(|at| match self.kind(at) {
            Kind::Prose if withheld[at] => "text",
            Kind::Prose => self.line(at),
            _ => "",
        });
        for (block, lines) in commonmark::blocks(shown) {
            let first = self.line(lines.start).trim_start();
            let kind = match block {
                Block::Fenced => Kind::Code,
                // Writers indent lists and fields without meaning code.
                Block::Indented if !lines.clone().any(|at| self.is_list_or_label(at)) => Kind::Code,
                Block::Html if first.starts_with("<!--") => Kind::Hidden,
                Block::Heading(level) if self.is_meant_as_heading(&lines) => {
                    self.levels[lines.start] = level as u8;
                    continue;
                }
                _ => continue,
            };
            for known in self.kinds[lines]
                .iter_mut()
                .filter(|it| **it == Kind::Prose)
            {
                *known = kind;
            }
        }
    }

    fn is_list_or_label(&self, at: usize) -> bool {
        let line = self.line(at).trim_start();
        bullet(line).is_some() || items::checkbox(line).is_some() || line.starts_with(['*', '_'])
    }

    /// One in a quote or a list's item is not the plan's own, and `---` below a sentence is most often a rule.
    fn is_meant_as_heading(&self, lines: &Range<usize>) -> bool {
        let (text, below) = (self.line(lines.start), self.line(lines.start + 1).trim());
        let named = || {
            references::task_heading(text).is_some()
                || super::layout::is_phase(text)
                || items::is_step(text)
        };
        indent(text) < 4
            && match lines.len() {
                1 => text.trim_start().starts_with('#'),
                2 if bullet(text).is_some()
                    || items::checkbox(text).is_some()
                    || below.len() < 3 =>
                {
                    false
                }
                2 => {
                    below.starts_with('=') || below.starts_with('-') && (below.len() > 3 || named())
                }
                _ => false,
            }
    }

    fn comment_end(&mut self, start: usize) -> Option<usize> {
        let begin = pattern!(
            r"^<!-- begin ((context|background|text|acceptance|requirements|design|note)(?: \d+)?) -->\s*$"
        );
        let Some(found) = begin.captures(self.line(start)) else {
            return (start..self.len()).find(|&at| self.line(at).contains("-->"));
        };
        let mark = format!("<!-- end {} -->", &found[1]);
        let end = (start..self.len()).find(|&at| self.line(at).trim_end() == mark)?;
        let name = found.get(2)?.as_str();
        self.verbatim.push(Verbatim {
            name,
            lines: start + 1..end,
        });
        Some(end)
    }

    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn all(&self) -> Range<usize> {
        0..self.len()
    }

    /// The file's name without its folders.
    pub fn name(&self) -> &'a str {
        super::file_name(self.path)
    }

    /// The line, or nothing past the end.
    pub fn line(&self, at: usize) -> &'a str {
        if at < self.len() {
            self.slice(at..at + 1)
        } else {
            ""
        }
    }

    /// The lines as they are written, without the last line end.
    pub fn slice(&self, lines: Range<usize>) -> &'a str {
        if lines.is_empty() {
            return "";
        }
        &self.text[self.starts[lines.start]..self.starts[lines.end] - 1]
    }

    pub fn kind(&self, at: usize) -> Kind {
        self.kinds[at]
    }

    /// The line, unless it is code or hidden.
    pub fn prose(&self, at: usize) -> Option<&'a str> {
        (self.kinds.get(at) == Some(&Kind::Prose)).then(|| self.line(at))
    }

    pub fn is_blank(&self, at: usize) -> bool {
        self.line(at).trim_start().is_empty()
    }

    pub fn place(&self, at: usize) -> Place<'a> {
        Place {
            file: self.path,
            line: at + 1,
        }
    }

    /// The lines without the blank ones and the rules at their end.
    pub fn trim(&self, mut lines: Range<usize>) -> Range<usize> {
        let wrapper = |at| {
            self.kind(at) == Kind::Hidden
                && self.line(at).trim_end().bytes().all(|byte| byte == b'`')
        };
        let filler = |at| self.is_blank(at) || self.prose(at).is_some_and(is_rule) || wrapper(at);
        while !lines.is_empty() && filler(lines.end - 1) {
            lines.end -= 1;
        }
        lines
    }

    pub fn heading(&self, at: usize) -> Option<Heading<'a>> {
        let line = self.prose(at)?;
        let text = line.trim().trim_start_matches('#');
        let level = match usize::from(self.levels[at]) {
            // CommonMark wants a plain space after the marks, which `###Task 1` and pasted text lack.
            0 => Some(line.trim().len() - text.len()).filter(|marks| {
                (1..=6).contains(marks)
                    && indent(line) < 4
                    && (text.starts_with(char::is_whitespace)
                        || references::task_heading(text).is_some()
                        || super::layout::is_phase(text)
                        || items::is_step(text))
            })?,
            level => level,
        };
        let text = text.trim();
        (!text.is_empty()).then_some(Heading { level, text })
    }

    /// Whether the line would start a task or a step, were it prose.
    pub(super) fn looks_like_task(&self, at: usize) -> bool {
        self.looks_like_task_heading(at) || items::checkbox(self.line(at)).is_some()
    }

    pub(super) fn looks_like_task_heading(&self, at: usize) -> bool {
        let line = self.line(at);
        line.starts_with("##") && references::task_heading(line.trim_start_matches('#')).is_some()
    }
}
