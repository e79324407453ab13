//! Which tasks may run side by side, by the files that they declare.

use std::borrow::Cow;

use crate::glob;

/// Both declare files, and no file can belong to both.
pub fn disjoint(ours: &[String], theirs: &[String]) -> bool {
    !ours.is_empty() && !theirs.is_empty() && !overlap(ours, theirs)
}

/// Some file could belong to both. In doubt, globs overlap.
pub fn overlap(ours: &[String], theirs: &[String]) -> bool {
    let meet = |one, other| glob::may_meet(glob::parts(one), glob::parts(other));
    ours.iter()
        .any(|one| theirs.iter().any(|other| meet(one, other)))
}

/// All that `file` stands for is among `files`. Those who declare none own all.
pub fn holds(files: &[String], file: &str) -> bool {
    files.is_empty() || files.iter().any(|own| glob::includes(own, file))
}

/// One of `files` is `file`, a folder above it, or a glob that matches it.
pub fn names(files: &[String], file: &str) -> bool {
    files.iter().any(|own| glob::covers(own, file))
}

/// Declared files as paths from the repository's root. Where the project lies in a folder, its plan
/// may write them from either place, so each stands for both.
pub fn from_root<'a>(directory: &str, files: &'a [String]) -> Cow<'a, [String]> {
    if directory.is_empty() {
        return files.into();
    }
    let inside = |file: &String| {
        let slash = if file.ends_with('/') { "/" } else { "" };
        Some(glob::join(directory, file)? + slash)
    };
    let inside = files.iter().filter_map(inside);
    files.iter().cloned().chain(inside).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_declared_files_that_cannot_meet_are_disjoint() {
        let cases = [
            ("src/a.py", "src/b.py", true),
            ("src/a.py", "src/a.pyi", true),
            ("src/*.py", "tests/a.py", true),
            ("src/a.py", "./src/a.py", false),
            ("src/a.py", "SRC/A.py", false),
            ("src/ä.py", "src/Ä.py", false),
            ("src/", "src/deep/a.py", false),
            ("src/*.py", "src/a.py", false),
            ("src/*.py", "src/*.ts", true),
            ("src/a*", "src/*.ts", false),
            ("**/a.py", "tests/deep/a.py", false),
        ];
        for (one, other, expected) in cases {
            let (one, other) = ([one.to_owned()], [other.to_owned()]);
            assert_eq!(disjoint(&one, &other), expected, "{one:?} {other:?}");
            assert_eq!(disjoint(&other, &one), expected, "{other:?} {one:?}");
        }
        assert!(!disjoint(&[], &["src/a.py".into()]));
    }
}
