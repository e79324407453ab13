//! Which tasks may run side by side, by the files that they declare.

use std::path::Path;

/// Both declare files, and no file can belong to both.
pub fn disjoint(ours: &[String], theirs: &[String]) -> bool {
    !ours.is_empty() && !theirs.is_empty() && !overlap(ours, theirs)
}

/// Some file could belong to both. A path also stands for all that lies below it, and letter case is
/// ignored, as some file systems do. In doubt, globs overlap.
pub fn overlap(ours: &[String], theirs: &[String]) -> bool {
    ours.iter()
        .any(|one| theirs.iter().any(|other| may_meet(one, other)))
}

/// `file` is one of `files`, or lies below one or may match it. Those who declare none own all.
pub fn holds(files: &[String], file: &str) -> bool {
    let as_deep = |own: &str| own.contains("**") || parts(own).count() <= parts(file).count();
    files.is_empty() || files.iter().any(|own| as_deep(own) && may_meet(own, file))
}

/// One of `files` is `file`, a folder above it, or a glob that really matches it.
pub fn names(files: &[String], file: &str) -> bool {
    let file = file.to_lowercase();
    files.iter().any(|own| {
        let own = parts(own).collect::<Vec<_>>().join("/").to_lowercase();
        let glob = || globset::Glob::new(&own).is_ok_and(|g| g.compile_matcher().is_match(&file));
        Path::new(&file).starts_with(&own) || is_glob(&own) && glob()
    })
}

fn may_meet(one: &str, other: &str) -> bool {
    for (one, other) in parts(one).zip(parts(other)) {
        if is_glob(one) || is_glob(other) {
            if one.contains("**") || other.contains("**") {
                return true;
            }
        } else if !is_same_name(one, other) {
            return false;
        }
    }
    true
}

/// Admission compares each waiting task with each running one, so most names are not copied for it.
fn is_same_name(one: &str, other: &str) -> bool {
    match one.is_ascii() && other.is_ascii() {
        true => one.eq_ignore_ascii_case(other),
        false => one.to_lowercase() == other.to_lowercase(),
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

fn is_glob(part: &str) -> bool {
    let is_special = |byte| matches!(byte, b'*' | b'?' | b'{' | b'}' | b'[');
    part.bytes().any(is_special)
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
