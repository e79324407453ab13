//! The blocks that CommonMark finds in a document, by line.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

pub enum Block {
    Fenced,
    Indented,
    Html,
    Heading(usize),
}

pub fn blocks<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<(Block, Range<usize>)> {
    let (mut text, mut starts) = (String::new(), Vec::new());
    for line in lines {
        starts.push(text.len());
        text.extend([line, "\n"]);
    }
    let line = |offset: usize| starts.partition_point(|&start| start <= offset) - 1;
    let block = |(event, bytes): (Event, Range<usize>)| {
        let block = match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => Block::Indented,
            Event::Start(Tag::CodeBlock(_)) => Block::Fenced,
            Event::Start(Tag::HtmlBlock) => Block::Html,
            Event::Start(Tag::Heading { level, .. }) => Block::Heading(level as usize),
            _ => return None,
        };
        let last = bytes.start + text[bytes.clone()].trim_end().len().saturating_sub(1);
        Some((block, line(bytes.start)..line(last) + 1))
    };
    let events = Parser::new(&text).into_offset_iter();
    events.filter_map(block).collect()
}
