//! The graph of waves that Kiro may add below its tasks.

use std::collections::HashSet;

use crate::{
    draft::Draft,
    order::{Basis, Link},
    text::{Kind, Page, references::Span},
};

/// Follows `{"waves": [{"tasks": [...]}]}`: each wave waits for the one before.
pub fn follow<'a>(draft: &mut Draft<'a>, page: &Page<'a>) {
    let is_code = |at: &usize| page.kind(*at) == Kind::Code;
    let Some(line) = page
        .all()
        .filter(is_code)
        .find(|&at| page.line(at).contains("\"waves\""))
    else {
        return;
    };
    let code = page.slice(
        line..(line..page.len())
            .find(|at| !is_code(at))
            .unwrap_or(page.len()),
    );
    let wave = |found: regex::Captures| -> Vec<Span> {
        let keys = found[1].split(',').map(|key| key.trim().trim_matches('"'));
        keys.filter(|key| !key.is_empty()).map(Span::one).collect()
    };
    let mut waves: Vec<_> = pattern!(r#""tasks"\s*:\s*\[([^\]]*)\]"#)
        .captures_iter(code)
        .map(wave)
        .collect();
    waves.retain(|wave| !wave.is_empty());
    let place = page.place(line);
    for pair in waves.windows(2) {
        draft.links.push(Link {
            tasks: pair[1].clone(),
            on: pair[0].clone(),
            basis: Basis::Derived,
            place,
        });
    }
    // The waves leave out checkpoints, which wait for all above them, and sometimes real work,
    // which the tasks below it still need.
    let listed: HashSet<&str> = waves
        .iter()
        .flatten()
        .map(|span| span.first.as_str())
        .collect();
    let mut unlisted: Option<String> = None;
    for at in 0..draft.tasks.len() {
        let key = draft.tasks[at].key.clone();
        if listed.contains(key.as_str()) {
            draft.after[at] = None;
            draft.link(
                &key,
                unlisted.iter().map(Span::one).collect(),
                Basis::Derived,
                place,
            );
        } else if !draft.tasks[at].title.to_lowercase().contains("checkpoint") {
            unlisted = Some(key);
        }
    }
}
