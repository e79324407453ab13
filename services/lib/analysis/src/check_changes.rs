//! Which files of a change alter what the check runs, or how its tests are found.
//!
//! This needs whole files, also unchanged ones, so whoever holds the repository calls it and sends only
//! the answer. Whether a task may make such a change is decided with the other risks.

mod cargo;
mod facts;
mod files;
mod make;
mod reach;
mod scripts;
mod settings;
mod shell;
mod sources;

use std::collections::BTreeSet;

use subcrew_proto as pb;

use files::Files;
pub use files::Side;
use reach::Reach;

/// Fills in each edit's `check_change`.
///
/// `base` lists the files before the change. `read` gives a file's text, or for one that is binary or
/// too large any text that holds a NUL and differs where the files do.
pub fn mark_check_changes(
    edits: &mut [pb::FileEdit],
    config: &pb::Config,
    base: BTreeSet<String>,
    read: &dyn Fn(Side, &str) -> Option<String>,
) {
    let files = Files::new(base, edits, read);
    let [before, after] = [Side::Before, Side::After].map(|side| Reach::of(config, &files, side));
    let change = |edit: &pb::FileEdit| {
        let mut paths = BTreeSet::from([&edit.old_path, &edit.path]).into_iter();
        paths.find_map(|path| match files::name(path) {
            "" => None,
            "subcrew.toml" => Some("it changes subcrew's own configuration".into()),
            _ if config.check.is_empty() => None,
            _ => before.change_of(&after, path, edit).or_else(|| {
                let change = settings::change(path, &files, &before);
                change.or_else(|| sources::change(path, edit, &files, &before))
            }),
        })
    };
    let changes: Vec<_> = edits.iter().map(change).collect();
    for (edit, change) in edits.iter_mut().zip(changes) {
        edit.check_change = change.unwrap_or_default();
    }
}
