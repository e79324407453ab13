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
    TEST = r"(?x) ^spec/ | (^|/) (__snapshots__ | __mocks__ | __fixtures__ | test[-_]data | cypress | (unit|integration)[-_]?tests
        | androidTest | [^/]+\.Tests?) / | [._-](test|spec|unittest)s?\.[a-z]+(\.snap)?$ | \.(bats|snap|feature)$
        | (^|/) test[-_][^/]*\.[a-z]+$ | [a-z0-9](Test|Tests|IT|Spec)\.(java|kt|scala|cs|php|swift|groovy)$";
    PROSE = r"(?xi) \.(md|mdx|markdown|rst|adoc)$ | ^(docs?|\.github|\.changeset|changelog\.d|newsfragments)/
        | (^|/)(readme|changelog|changes|news|history|authors|license|subcrew\.toml)(\.txt)?$";
    /// The settings of editors, linters and git.
    HIDDEN = r"(^|/)\.[^/]+$";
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

/// A project's folder, from the repository's root. Its own name says nothing of the files in it.
#[derive(Clone, Copy, Default)]
pub struct Project<'a>(pub &'a str);

impl Project<'_> {
    /// The part of one of the edit's paths. A renamed file has two, which may differ.
    fn part(self, path: &str, edit: &pb::FileEdit) -> Part {
        let inside = path
            .strip_prefix(self.0)
            .and_then(|rest| rest.strip_prefix('/'));
        let path = inside.unwrap_or(path);
        match () {
            () if PROSE.is_match(path) && !is_test(path) => Part::Prose,
            () if is_test(path) || TEST.is_match(path) => Part::Test,
            () if path.ends_with(".rs") => Part::Rust,
            () if !edit.check_change.is_empty() => Part::Test,
            () if HIDDEN.is_match(path) => Part::Prose,
            () => Part::Code,
        }
    }

    pub fn is_test_file(self, path: &str) -> bool {
        self.part(path, &pb::FileEdit::default()) == Part::Test
    }

    pub fn may_touch_tests(self, edits: &[pb::FileEdit]) -> bool {
        let touches = |edit| {
            paths(edit).any(|path| matches!(self.part(path, edit), Part::Test | Part::Rust))
                || changes_a_doctest(edit)
        };
        edits.iter().any(touches)
    }
}

fn changes_a_doctest(edit: &pb::FileEdit) -> bool {
    let example = regex::regex!(r"^\s*(>>> |//[/!].*(```|\bassert))");
    let mut removed = edit.hunks.iter().flat_map(|hunk| &hunk.removed);
    !PROSE.is_match(&edit.path) && removed.any(|line| example.is_match(line))
}

/// The paths that an edit has before and after, each once.
fn paths(edit: &pb::FileEdit) -> impl Iterator<Item = &str> {
    let old = Some(&edit.old_path).filter(|old| !old.is_empty() && **old != edit.path);
    old.into_iter().chain([&edit.path]).map(String::as_str)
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
                "src/testing.py latest.js contest.c package.json Latest.java app/spec/parser.py",
            ),
            (Part::Rust, "src/lib.rs"),
            (
                Part::Prose,
                "README.md .gitattributes CHANGES docs/conf.py .github/workflows/test-all.yml",
            ),
        ];
        for (expected, paths) in cases {
            for path in paths.split(' ') {
                for (folder, path) in [("", path.into()), ("e2e", format!("e2e/{path}"))] {
                    assert_eq!(
                        Project(folder).part(&path, &pb::FileEdit::default()),
                        expected,
                        "{path}"
                    );
                }
            }
        }
    }
}
