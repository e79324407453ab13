//! A plan's text for a reader that knows only CommonMark.

use super::{Kind, Page, fences::Fences, normalize};

/// The text with its code where a plan's reader finds it: a fence is longer than those nested in it, and
/// a line of HTML such as `<task>` does not swallow the Markdown around it.
pub fn to_commonmark(text: &str) -> String {
    let text = normalize(text);
    let page = Page::new("", &text);
    let fences = Fences::new(&page);
    let (mut strict, mut at) = (String::new(), 0);
    while at < page.len() {
        let line = page.line(at);
        let end = (page.kind(at) == Kind::Code).then(|| fences.end(&page, at));
        if let Some(end) = end.flatten() {
            let inner = page.slice(at + 1..end);
            let lengthen = |line: &str| lengthened(line, inner);
            let opening = [lengthen(line)].into_iter();
            let code = (at + 1..end).map(|at| page.line(at).to_owned());
            let lines = opening.chain(code).chain([lengthen(page.line(end))]);
            strict.extend(lines.map(|line| line + "\n"));
            at = end;
        } else if page.kind(at) == Kind::Prose
            && pattern!(r"^</?[\w-]+[^<>]*>\s*$|^<summary>").is_match(line)
        {
            strict.extend(["\n", line, "\n\n"]);
        } else {
            strict.extend([line, "\n"]);
        }
        at += 1;
    }
    strict
}

/// A fence's line, with more marks than any line of `code` starts with.
fn lengthened(fence: &str, code: &str) -> String {
    let Some(start) = fence.find(['`', '~']) else {
        return fence.into();
    };
    let mark = &fence[start..=start];
    let marks = |line: &str| line.len() - line.trim_start_matches(mark).len();
    let longest = code.lines().map(|line| marks(line.trim_start())).max();
    let lacking = (longest.unwrap_or(0) + 1).saturating_sub(marks(&fence[start..]));
    [&fence[..start], &mark.repeat(lacking), &fence[start..]].concat()
}
