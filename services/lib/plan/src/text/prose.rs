//! The text around the tasks, made fit for a brief.

use std::ops::Range;

use super::{Kind, Page, bullet, indent, is_rule, items::checkbox};

/// Splits lines into paragraphs, outermost list items, labelled lines and pieces of code.
pub fn blocks(page: &Page, lines: Range<usize>) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    for at in lines.filter(|&at| page.kind(at) != Kind::Hidden && !page.is_blank(at)) {
        let line = page.line(at);
        let underline = || line.trim().bytes().all(|byte| byte == b'=');
        if page.kind(at) == Kind::Prose && (is_rule(line) || underline()) {
            continue;
        }
        let continues = |last: &&mut Range<usize>| {
            let (adjacent, first) = (last.end == at, page.line(last.start));
            let nested = bullet(first).is_some() && indent(line) >= indent(first) + 2;
            match (page.kind(last.end - 1), page.kind(at)) {
                _ if (last.end..at).any(|gap| page.kind(gap) == Kind::Hidden) => false,
                _ if nested => true,
                (Kind::Code, Kind::Code) => (last.end..at).all(|gap| page.kind(gap) == Kind::Code),
                (Kind::Prose, Kind::Prose) => {
                    let labelled = line.trim_start_matches(['>', ' ']).starts_with("**");
                    let quotes = line.starts_with('>') == first.starts_with('>');
                    adjacent && quotes && !labelled && bullet(line).is_none()
                }
                _ => false,
            }
        };
        match blocks.last_mut().filter(continues) {
            Some(last) => last.end = at + 1,
            None => blocks.push(at..at + 1),
        }
    }
    blocks
}

/// Puts blocks together again, with a blank line where there was a gap.
pub fn join(page: &Page, blocks: &[Range<usize>]) -> String {
    let mut text = String::new();
    let mut end = None;
    for block in blocks {
        text.push_str(end.map_or("", |end| if end == block.start { "\n" } else { "\n\n" }));
        text.push_str(page.slice(block.clone()).trim_end());
        end = Some(block.end);
    }
    text
}

/// The blocks of these lines that an implementer should see: not those that tell a controller how
/// to run the plan, keep its books or list its tasks.
pub fn for_implementer(page: &Page, lines: Range<usize>) -> Vec<Range<usize>> {
    let mut blocks = blocks(page, lines);
    blocks.retain(|block| {
        let text = page.slice(block.clone());
        let code = page.kind(block.start) == Kind::Code;
        !lists_tasks(text) && (code || !is_for_controller(text) && !is_bookkeeping(text))
    });
    blocks
}

pub fn is_for_controller(text: &str) -> bool {
    let subject = pattern!(r"(?i)^[*_]*(?:goal|architecture|tech stack)\b");
    let order = pattern!(
        r"(?i)^[>\s*_-]*for (?:[a-z ,/]*(?:workers?|executors?|controllers?|orchestrators?)|(?:ai |coding )?agents?|claude(?: code)?|codex|gemini|copilot)[*_]*\s*:|required sub-skill|\bsuperpowers:[a-z]|subagent-driven|executing-plans|/speckit[.-]|/kiro[:-]|\b(?:use|invoke|load|run)\b[^.\n]*\b(?:skill|subagents?)\b[^.\n]*\b(?:this|the) plan\b|\b(?:execute|implement|run) this plan\b[^.\n]*\b(?:skill|subagents?|task.by.task)|^[*_]*plan complete|two execution options"
    );
    order.is_match(text) && !subject.is_match(text)
}

fn is_bookkeeping(text: &str) -> bool {
    pattern!(
        r"(?i)^[>\s-]*\*\*(?:workflow state|plan revision|source spec revision|execution mode|last reviewed by|status|input|organization|generated|(?:feature )?branch|total [a-z]+|tasks|task count|parallel [a-z]+)(?::\*\*|\*\*:)|^\*\*prerequisites\*\*:.*\.md|^\W*\[(?:P|Story)\]|^\W*tasks marked with|^\W*each task references|^\W*checkpoints ensure|^\W*(?:commit after (?:each|logical)|(?:\d\W*)?(?:mark|check off) (?:each |the )?tasks?\b|stop at any .*checkpoint)"
    )
    .is_match(text)
}

/// Whether the block is a table, a diagram or an entry of an index of the tasks.
fn lists_tasks(text: &str) -> bool {
    let entry =
        pattern!(r"(?im)^[^a-z0-9\n]*(?:x\] )?(?:task\s*\d[0-9.a-z]*[*_]*\s*[:|–—(-]|T\d{3})");
    let table = pattern!(r"(?i)^\|(?:[^|\n]*\|)?\s*tasks?\s*\|");
    let entries = entry.find_iter(text).take(2).count();
    entries > 1 || table.is_match(text) || entries == 1 && checkbox(text).is_some()
}

/// The text with the plan file's name taken out: an implementer is not sent to the plan.
pub fn without_name(text: &str, name: &str) -> String {
    if !name.contains('.') || !text.contains(name) {
        return text.to_owned();
    }
    let path = pattern!(r"`?[^\s`()\[\]<>,;*]*[^\s`()\[\]<>,;*.:]`?");
    let replace = |found: &regex::Captures| {
        let mut parts = found[0].trim_matches(['`', '"', '\'']).rsplit('/');
        // A plan is often named after its spec, which lives in another folder.
        let names_it = parts.next() == Some(name) && parts.next() != Some("specs");
        if names_it {
            "the plan".to_owned()
        } else {
            found[0].to_owned()
        }
    };
    path.replace_all(text, replace).into_owned()
}
