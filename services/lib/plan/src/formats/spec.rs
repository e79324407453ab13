//! The spec that a plan names in a line such as ``**Spec:** `docs/specs/loans.md` ``.

use super::companion;
use crate::{
    draft::Draft,
    text::{Page, bullet},
};

/// Starts the path of such a document in a source, which no format may take for one of its own.
pub const PREFIX: &str = "spec:";
const MOST_SPECS: usize = 8;

/// The paths that the page names, each with its line.
pub fn named<'a>(page: &Page<'a>) -> Vec<(usize, &'a str)> {
    let label = pattern!(
        r"(?i)(?:^[>\s*_-]*|\s\*\*)(?:(?:source|design|reference|related|feature) )?(?:specs?|specification|design)(?: (?:doc(?:ument)?|file|path))?[*_]*:[*_\s]*"
    );
    let mut found: Vec<(usize, &str)> = Vec::new();
    for at in page.all() {
        let line = (page.prose(at)).or(page.front_matter.contains(&at).then(|| page.line(at)));
        let Some(value) = line.and_then(|line| Some(&line[label.find(line)?.end()..])) else {
            continue;
        };
        let below = (at + 1..page.len()).map_while(|at| bullet(page.line(at)));
        let below = below.take(if value.is_empty() { MOST_SPECS } else { 0 });
        for name in [value].into_iter().chain(below).flat_map(paths) {
            if found.len() < MOST_SPECS && found.iter().all(|it| it.1 != name) {
                found.push((at, name));
            }
        }
    }
    found
}

/// The paths of documents in a line. Only Markdown is followed, but the others get their warning.
fn paths(line: &str) -> impl Iterator<Item = &str> {
    const END: &str = r"\.(?:md|txt|pdf|rst|adoc|docx)";
    let path = pattern!(format!(
        r#"\]\(<?([^()<>#]+{END})|`@?([^`]+{END})(?:[#:][^`]*)?`|(?:^|[\s*"'])@?([^\s`*"'\[\]()]+{END})\b"#
    ));
    let is_link = line.contains("](");
    let found = path
        .captures_iter(line)
        .filter(move |it| !is_link || it.get(1).is_some());
    let names = found.filter_map(|it| Some(it.iter().skip(1).flatten().next()?.as_str()));
    names.filter(|name| !name.contains("://"))
}

pub fn follow(draft: &mut Draft, page: &Page, specs: &[Page]) {
    for (line, name) in named(page) {
        match specs.iter().find(|spec| spec.path.strip_prefix(PREFIX) == Some(name)) {
            Some(spec) => companion::absorb(draft, spec, |_| false),
            None if !name.ends_with(".md") => draft.warn(
                page.place(line),
                format!("the spec {name} is not Markdown, so the briefs go without it"),
            ),
            None => draft.warn(
                page.place(line),
                format!("the spec {name} is not found in this plan's repository, so the briefs go without it"),
            ),
        }
    }
}
