//! The spec that a plan names in a line such as ``**Spec:** `docs/specs/loans.md` ``.

use super::companion;
use crate::{draft::Draft, text::Page};

/// Starts the path of such a document in a source, which no format may take for one of its own.
pub const PREFIX: &str = "spec:";
const MOST_SPECS: usize = 8;

/// The paths that the page names, each with its line.
pub fn named<'a>(page: &Page<'a>) -> Vec<(usize, &'a str)> {
    let label = pattern!(
        r"(?i)^[>\s*_-]*(?:(?:source|design) )?(?:specs?|specification|design doc(?:ument)?)[*_]*:"
    );
    let path = pattern!(
        r"\]\(<?([^()<>#]+\.md)|`@?([^`]+\.md)(?:[#:][^`]*)?`|(?:^|[\s*])@?([^\s`*\[\]()]+\.md)\b"
    );
    let mut found: Vec<(usize, &str)> = Vec::new();
    for at in page.all() {
        let Some(line) = page.prose(at).filter(|line| label.is_match(line)) else {
            continue;
        };
        let is_link = line.contains("](");
        for named in path
            .captures_iter(line)
            .filter(|it| !is_link || it.get(1).is_some())
        {
            let name = named
                .iter()
                .skip(1)
                .flatten()
                .next()
                .map_or("", |it| it.as_str());
            if found.len() < MOST_SPECS
                && !name.contains("://")
                && found.iter().all(|it| it.1 != name)
            {
                found.push((at, name));
            }
        }
    }
    found
}

pub fn follow(draft: &mut Draft, page: &Page, specs: &[Page]) {
    for (line, name) in named(page) {
        match specs.iter().find(|spec| spec.path.strip_prefix(PREFIX) == Some(name)) {
            Some(spec) => companion::absorb(draft, spec, |_| false),
            None => draft.warn(
                page.place(line),
                format!("the spec {name} is not found in this plan's repository, so the briefs go without it"),
            ),
        }
    }
}
