//! Checkboxes, and the lines that belong to each.

use std::ops::Range;

use super::{Kind, Page, bullet, indent, is_rule};

#[derive(Clone, Copy)]
pub struct Checkbox<'a> {
    /// What is between the brackets: `x` for any tick, a space for nothing.
    pub mark: char,
    /// A star follows the brackets.
    pub starred: bool,
    pub text: &'a str,
}

pub fn checkbox(line: &str) -> Option<Checkbox<'_>> {
    let line = line.trim_start();
    let inside = bullet(line).unwrap_or(line).strip_prefix('[')?;
    let end = inside.bytes().take(8).position(|byte| byte == b']')?;
    let mark = match inside[..end].trim().trim_end_matches('\u{fe0f}') {
        "" => ' ',
        "x" | "X" | "✓" | "✔" | "✅" => 'x',
        mark @ ("~" | "-" | "/" | "!" | "?" | ">" | "*" | "S" | "s") => mark.chars().next()?,
        _ => return None,
    };
    let rest = &inside[end + 1..];
    let after = rest.trim_start();
    let star = after
        .strip_prefix(r"\*")
        .or(after.strip_prefix('*').filter(|s| s.starts_with(' ')));
    let text = star.unwrap_or(rest).trim();
    let link = rest.starts_with(['(', '[', ':']);
    (!link && !text.is_empty()).then_some(Checkbox {
        mark,
        starred: star.is_some(),
        text,
    })
}

/// Whether the line has a box that [`checkbox`] does not take: an unknown mark, or one in a quote.
pub fn is_odd_checkbox(line: &str) -> bool {
    let odd = pattern!(r"^\s*(?:>[>\s]*[-*+] \[ \]|[-*+] \[[^\]\dPp]\] |(?:[-*+] )?☐)\s*\S");
    odd.is_match(line) && checkbox(line).is_none()
}

/// Whether the line starts a step, as `- [ ] **Step 1: ...**` does.
pub fn is_step(line: &str) -> bool {
    pattern!(r"(?i)^(?:[^\pL\pN]|x\])*step\s*\d").is_match(line)
}

/// A title that its writer broke over several lines, in one piece.
pub fn unwrapped(page: &Page, span: &Range<usize>, title: &str) -> String {
    let wrapped = |&at: &usize| {
        page.prose(at).is_some_and(|line| {
            !line.trim().is_empty() && !line.trim_start().starts_with(['*', '_'])
        }) && !starts_block(page, at)
    };
    let more = (span.start + 1..span.end)
        .take(3)
        .take_while(wrapped)
        .map(|at| page.line(at));
    [title]
        .into_iter()
        .chain(more)
        .collect::<Vec<_>>()
        .join(" ")
}

#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub line: usize,
    pub checkbox: Checkbox<'a>,
    /// The item that it is indented under.
    pub parent: Option<usize>,
}

/// Every checkbox of a page that is not code, in order.
pub fn items<'a>(page: &Page<'a>) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    let mut open: Vec<(usize, usize)> = Vec::new();
    for line in page.all().filter(|&at| !page.is_blank(at)) {
        let Some(text) = page.prose(line) else {
            continue;
        };
        let checkbox = checkbox(text);
        let continues = || line > 0 && !page.is_blank(line - 1) && !starts_block(page, line);
        if checkbox.is_none() && continues() {
            continue;
        }
        let depth = indent(text);
        // One stray space does not nest an item.
        while open.pop_if(|(outer, _)| depth < *outer + 2).is_some() {}
        if let Some(checkbox) = checkbox {
            let parent = open.last().map(|&(_, item)| item);
            open.push((depth, items.len()));
            items.push(Item {
                line,
                checkbox,
                parent,
            });
        }
    }
    items
}

fn starts_block(page: &Page, at: usize) -> bool {
    let line = page.line(at);
    bullet(line).is_some()
        || checkbox(line).is_some()
        || is_odd_checkbox(line)
        || is_rule(line)
        || page.heading(at).is_some()
}

/// Whether plain bullets right below a checkbox, and no deeper than it, are its details.
#[derive(Clone, Copy, PartialEq)]
pub enum FlatBullets {
    Details,
    Siblings,
}

/// The lines of each of the items that start at `starts`. One ends where the next starts, at the
/// latest.
pub fn spans(page: &Page, starts: &[usize], flat: FlatBullets) -> Vec<Range<usize>> {
    let limits = starts.iter().skip(1).copied().chain([page.len()]);
    let span = |(&start, limit)| {
        let depth = indent(page.line(start));
        let belongs = |at: usize| {
            let line = page.line(at);
            let detail = || {
                flat == FlatBullets::Details && checkbox(line).is_none() && !is_odd_checkbox(line)
            };
            page.is_blank(at)
                || page.kind(at) == Kind::Code
                || indent(line) > depth
                || !page.is_blank(at - 1)
                    && indent(line) == depth
                    && !line.trim_start().starts_with("**Checkpoint")
                    && (!starts_block(page, at) || bullet(line).is_some() && detail())
        };
        page.trim(start..(start + 1..limit).find(|&at| !belongs(at)).unwrap_or(limit))
    };
    starts.iter().zip(limits).map(span).collect()
}
