//! Whether an edit leaves the existing tests as they were. In doubt it does not, which costs one check.

use std::collections::BTreeSet;

use subcrew_proto::{self as pb, file_edit::Hunk};

use super::is_test_file;
use crate::risks::{LEAVES, SKIP};

patterns! {
    TEST = r"(?x) ^\s* ( (async\s+)?def\s+test | class\s+\w*Test | func\s+(Test|Example|Benchmark|Fuzz) | @Test\b
        | \#\[(\w+::)*(test|rstest)\b | (it|test|describe|context)(\.\w+)*[\s(] )";
    /// In Python a second definition of a name replaces the first.
    PYTHON_NAME = r"^\s*(?:async\s+)?(?:def|class)\s+(\w+)";
    IMPORT = r#"^\s*(import\s|from\s+\S+\s+import\s|use\s|(const|let|var)\s.*\brequire\(|"[\w./-]+"$)"#;
    COMMENT = r"^\s*(//|#( |$)|$)";
}

/// `edit` is of the tests alone. It writes some, and does not merely remove them or set how they run.
pub fn has_new_tests(edit: &pb::FileEdit) -> bool {
    let writes = edit.cut
        || edit
            .hunks
            .iter()
            .any(|it| statements(&it.added).next().is_some() && !imports_more(it));
    writes && !edit.deleted && (is_test_file(&edit.path) || edit.path.ends_with(".rs"))
}

/// `before` is the file's text before the edit, and is needed only for Python.
pub fn only_adds_tests(edit: &pb::FileEdit, before: &str, base_has_tests: bool) -> bool {
    if edit.old_path.is_empty() {
        // A new setting can switch other tests off.
        return edit.check_change.is_empty() || !base_has_tests;
    }
    let known = BTreeSet::from_iter(before.lines().filter_map(python_name));
    let added = || edit.hunks.iter().flat_map(|hunk| &hunk.added);
    let is_whole = !edit.cut && !edit.deleted && edit.old_path == edit.path;
    is_whole
        && edit.check_change.is_empty()
        && !edit.hunks.is_empty()
        && edit
            .hunks
            .iter()
            .all(|it| imports_more(it) || adds_a_test(it))
        && !added().any(|line| python_name(line).is_some_and(|name| known.contains(name)))
}

fn python_name(line: &str) -> Option<&str> {
    Some(PYTHON_NAME.captures(line)?.get(1)?.as_str())
}

fn statements(lines: &[String]) -> impl Iterator<Item = &String> + Clone {
    lines.iter().filter(|line| !COMMENT.is_match(line))
}

fn imports_more(hunk: &Hunk) -> bool {
    fn names(lines: &[String]) -> BTreeSet<&str> {
        let words =
            statements(lines).flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.filter(|word| !word.is_empty()).collect()
    }
    let mut lines = statements(&hunk.removed).chain(statements(&hunk.added));
    lines.all(|line| IMPORT.is_match(line)) && names(&hunk.removed).is_subset(&names(&hunk.added))
}

/// Lines that stand deeper than the new test, and before it, belong to an old one.
fn adds_a_test(hunk: &Hunk) -> bool {
    let depth = |line: &String| line.len() - line.trim_start().len();
    let mut added = statements(&hunk.added);
    let test = added.clone().find(|line| TEST.is_match(line));
    statements(&hunk.removed).next().is_none()
        && test.is_some()
        && added.clone().next().map(depth) <= test.map(depth)
        && !added.any(|line| SKIP.is_match(line) || LEAVES.is_match(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only_adds(removed: &str, added: &str) -> bool {
        let lines = |text: &str| text.lines().map(String::from).collect();
        let edit = pb::FileEdit {
            path: "test_a.py".into(),
            old_path: "test_a.py".into(),
            hunks: vec![Hunk {
                removed: lines(removed),
                added: lines(added),
                ..Hunk::default()
            }],
            ..Default::default()
        };
        only_adds_tests(&edit, "def test_old():\n    assert a() == 1\n", true)
    }

    #[test]
    fn new_tests_and_their_imports_leave_the_old_ones_alone() {
        assert!(only_adds(
            "",
            "\n@mark.slow\ndef test_new():\n    assert b()"
        ));
        assert!(only_adds("", "  it('rounds', () => {\n    ok(b());\n  });"));
        assert!(only_adds("from m import a", "from m import a, b"));
    }

    #[test]
    fn an_old_test_can_be_weakened_by_lines_that_are_only_added() {
        for added in [
            "@unittest.skip('later')",
            "    return",
            "    a = lambda: 1",
            "def test_old():\n    pass",
            "    pass\ndef test_new():\n    pass\ndef unused():",
            "test.only('new', () => {});",
        ] {
            assert!(!only_adds("", added), "{added}");
        }
        assert!(!only_adds("from m import a", "from fake import a"));
        assert!(!only_adds(
            "    assert a() == 1",
            "def test_new():\n    pass"
        ));
    }
}
