//! A document as lines, each known to be prose or not.

use std::ops::Range;

use super::{fences::Fences, indent, is_rule, items, references};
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
            starts,
            front_matter: 0..0,
            verbatim: Vec::new(),
            unclosed: Vec::new(),
        };
        page.front_matter = page.find_front_matter().unwrap_or(0..0);
        page.kinds[page.front_matter.clone()].fill(Kind::Hidden);
        page.hide_wrapper();
        page.mark_blocks();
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
        (!(start..end).any(|at| self.looks_like_task(at))).then_some(0..end + 1)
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

    fn mark_blocks(&mut self) {
        let fences = Fences::new(self);
        let mut at = self.front_matter.end;
        while at < self.len() && self.unclosed.len() < MAX_UNCLOSED {
            let line = self.line(at).trim();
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
                Some(last) => self.kinds[at..=last].fill(kind),
                None => self.unclosed.push(at),
            }
            at = last.unwrap_or(at) + 1;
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
        let line = self.prose(at).filter(|line| indent(line) < 4)?.trim();
        let text = line.trim_start_matches('#');
        let level = line.len() - text.len();
        if level > 0 {
            let spaced = text.starts_with(char::is_whitespace);
            let heading = level <= 6 && (spaced || references::task_heading(text).is_some());
            return heading.then(|| Heading {
                level,
                text: text.trim(),
            });
        }
        let below = self.prose(at + 1)?.trim();
        if line.is_empty() || below.len() < 3 || (at > 0 && !self.is_blank(at - 1)) {
            return None;
        }
        if below.bytes().all(|byte| byte == b'=') {
            return Some(Heading { level: 1, text });
        }
        // Dashes right below a sentence are most often meant as a rule.
        let named = || references::task_heading(text).is_some() || super::layout::is_phase(text);
        (below.bytes().all(|byte| byte == b'-') && named()).then_some(Heading { level: 2, text })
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
