//! Which parts of a change are tests and which are code, so that each can be run without the other.

mod additions;
mod division;
mod rust;

use subcrew_proto as pb;

pub use additions::{has_new_tests, only_adds_tests};
pub use division::{Content, Division};

use crate::risks::is_test;

patterns! {
    /// The usual names beyond those that gates know.
    TEST = r"(?x) (^|/) (spec | __snapshots__ | __mocks__ | __fixtures__ | test[-_]data | cypress | (unit|integration)[-_]?tests
        | androidTest | [^/]+\.Tests?) / | [._-](test|spec|unittest)s?\.[a-z]+(\.snap)?$ | \.(bats|snap|feature)$
        | (^|/) test[-_][^/]*\.[a-z]+$ | [a-z0-9](Test|Tests|IT|Spec)\.(java|kt|scala|cs|php|swift|groovy)$";
    PROSE = r"(?xi) \.(md|mdx|markdown|rst|adoc)$ | ^(docs?|\.github|\.changeset|changelog\.d|newsfragments)/
        | (^|/)(readme|changelog|changes|news|history|authors|license|\.gitignore|subcrew\.toml)(\.txt)?$";
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    /// A test, its data, or a setting of how tests are found and run.
    Test,
    Code,
    /// Code that may hold tests too.
    Rust,
    /// Documentation and the like, which no test is expected to need.
    Prose,
}

/// The part of one of the edit's paths. A renamed file has two, which may differ.
fn part(path: &str, edit: &pb::FileEdit) -> Part {
    match () {
        () if PROSE.is_match(path) && !is_test(path) => Part::Prose,
        () if is_test(path) || TEST.is_match(path) => Part::Test,
        () if path.ends_with(".rs") => Part::Rust,
        () if !edit.check_change.is_empty() => Part::Test,
        () => Part::Code,
    }
}

/// The paths that an edit has before and after, each once.
fn paths(edit: &pb::FileEdit) -> impl Iterator<Item = &str> {
    let old = Some(&edit.old_path).filter(|old| !old.is_empty() && **old != edit.path);
    old.into_iter().chain([&edit.path]).map(String::as_str)
}

pub fn is_test_file(path: &str) -> bool {
    part(path, &pb::FileEdit::default()) == Part::Test
}

pub fn may_touch_tests(edits: &[pb::FileEdit]) -> bool {
    let touches =
        |edit| paths(edit).any(|path| matches!(part(path, edit), Part::Test | Part::Rust));
    edits.iter().any(touches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_tests_from_code_and_prose() {
        let cases = [
            (
                Part::Test,
                "tests/a.py pkg/a_test.go a.spec.ts spec/a_spec.rb src/test/java/A.java",
            ),
            (
                Part::Test,
                "src/CartTest.kt __snapshots__/a.snap src/tests.rs tests/data/page.md",
            ),
            (
                Part::Code,
                "src/testing.py latest.js contest.c package.json Latest.java",
            ),
            (Part::Rust, "src/lib.rs"),
            (
                Part::Prose,
                "README.md CHANGES docs/conf.py .github/workflows/test-all.yml",
            ),
        ];
        for (expected, paths) in cases {
            for path in paths.split(' ') {
                assert_eq!(part(path, &pb::FileEdit::default()), expected, "{path}");
            }
        }
    }
}
