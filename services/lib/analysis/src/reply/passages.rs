//! The pieces of a reply that a label stands for: a line with all that hangs from it, or each item
//! under a heading.

use std::ops::Range;

use super::lines::Line;

/// What a line says by itself.
pub enum Label<T> {
    /// It begins a passage.
    Statement(T),
    /// It speaks of the lines around it, as `Severity: high` does.
    Field(T),
    /// It speaks of each item below it.
    Heading(T),
    /// It says that there is nothing.
    Nothing,
}

pub struct Passage<T> {
    pub value: T,
    /// By their numbers.
    pub lines: Range<usize>,
    /// Only its heading gives it the value.
    pub is_inherited: bool,
}

/// `item` gives the value of a line under a heading, or none if the line says that there is nothing.
pub fn of<T: Clone>(
    lines: &[Line],
    label: impl Fn(&Line) -> Option<Label<T>>,
    item: impl Fn(&T, &Line) -> Option<T>,
) -> Vec<Passage<T>> {
    let mut passages: Vec<Passage<T>> = Vec::new();
    let (mut section, mut head, mut after_blank) = (None::<Section<T>>, None::<usize>, false);
    for (at, line) in lines.iter().enumerate() {
        if line.body.is_empty() {
            after_blank = true;
            continue;
        }
        let was_blank = std::mem::take(&mut after_blank);
        let open = passages
            .last_mut()
            .filter(|last| Some(last.lines.start) == head);
        let is_claimed = open.is_some();
        let block = head.filter(|&head| continues(lines, head, at, was_blank, is_claimed));
        let own = label(line);
        // A bare label right below a place, with nothing below itself, is that place's.
        let above =
            head.filter(|&head| !was_blank && !is_claimed && lines[head].first_place.is_some());
        let is_last = || {
            lines[at + 1..]
                .iter()
                .find(|it| !it.body.is_empty())
                .is_none_or(is_apart)
        };
        let (own, block) = match own {
            Some(Label::Heading(value)) if above.is_some() && line.heading == 0 && is_last() => {
                (Some(Label::Field(value)), above)
            }
            own => (own, block),
        };
        if let (Some(open), Some(_), None) = (open, block, &own) {
            open.lines.end = at + 1;
            continue;
        }
        section.take_if(|section| section.ends_at(line, was_blank));
        let hangs_from_an_item = block.is_some_and(|head| lines[head].is_item()) && !line.is_item();
        let (value, is_inherited, start) = match (own, &mut section) {
            (Some(Label::Heading(value)), _) if !hangs_from_an_item || is_claimed => {
                (section, head) = (Some(Section::new(value, line)), None);
                continue;
            }
            (Some(Label::Field(value) | Label::Heading(value)), _) => {
                (Some(value), false, block.filter(|_| !is_claimed))
            }
            (Some(Label::Statement(value)), Some(section)) if line.is_item() => {
                (section.take(line, &item).or(Some(value)), false, None)
            }
            (Some(Label::Statement(value)), _) => (Some(value), false, None),
            (None, Some(section)) if line.has_words() => (section.take(line, &item), true, None),
            (Some(Label::Nothing), _) if !line.is_item() => {
                section = None;
                (None, false, None)
            }
            _ => (None, false, block.filter(|_| !is_claimed)),
        };
        let start = start.unwrap_or(at);
        head = Some(start);
        passages.extend(value.map(|value| Passage {
            value,
            lines: start..at + 1,
            is_inherited,
        }));
    }
    passages
}

/// The reply's own bytes, from where the first line's bullet ends.
pub fn text<'a>(reply: &'a str, lines: &[Line]) -> &'a str {
    let [first, ..] = lines else { return "" };
    let start = first.span.start + first.indent + first.body.len() - first.content.len();
    let end = lines.last().map_or(start, |last| last.span.end);
    reply[start..end].trim_end()
}

fn is_apart(line: &Line) -> bool {
    line.is_labelled("verdict status")
}

/// Whether a line belongs to the block that begins at `head`. A block is claimed once it is a passage.
fn continues(lines: &[Line], head: usize, at: usize, after_blank: bool, is_claimed: bool) -> bool {
    let (first, line) = (&lines[head], &lines[at]);
    let is_another_item = line.is_item() && first.is_item() && !first.is_field();
    match () {
        () if is_apart(line) => false,
        () if is_claimed && line.fence.is_some_and(|opened| opened > head) => true,
        () if line.heading > 0 || line.body == "{" => false,
        () if first.heading > 0 => is_claimed || line.is_field(),
        () if line.indent > first.indent => is_claimed || !line.is_item() || line.is_field(),
        () if first.body == "{" => line.body.starts_with('}'),
        () => line.is_field() && !after_blank && !is_another_item,
    }
}

struct Section<T> {
    value: T,
    /// Of its heading: how many `#` it has, and its indentation.
    depth: usize,
    indent: usize,
    has_list: bool,
    has_items: bool,
    says_nothing: bool,
}

impl<T> Section<T> {
    fn new(value: T, heading: &Line) -> Self {
        Self {
            value,
            depth: heading.heading,
            indent: heading.indent,
            has_list: false,
            has_items: false,
            says_nothing: false,
        }
    }

    fn ends_at(&self, line: &Line, after_blank: bool) -> bool {
        let is_listed = line.is_item() || line.is_row() || line.indent > self.indent;
        let is_title = line.body.trim_end_matches('*').ends_with(':');
        match () {
            () if is_apart(line) || line.body.starts_with(']') => true,
            () if line.heading > self.depth && self.depth > 0 => self.says_nothing || self.has_list,
            () if line.heading > 0 => true,
            () if !line.has_words() => false,
            () if self.says_nothing && !self.has_items => after_blank || !is_listed,
            () if is_listed => false,
            () => line.is_labelled("risk") || self.has_items && (self.depth == 0 || is_title),
        }
    }

    fn take(&mut self, line: &Line, item: impl Fn(&T, &Line) -> Option<T>) -> Option<T> {
        // A paragraph after the list is no item of it.
        if self.has_list && !line.is_item() && line.heading == 0 {
            return None;
        }
        let value = item(&self.value, line);
        self.has_list |= line.is_item() && value.is_some();
        self.has_items |= value.is_some();
        self.says_nothing |= value.is_none();
        value
    }
}
