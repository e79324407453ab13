//! Whether an edit leaves the existing tests as they were. In doubt it does not, which costs one check.

use std::collections::BTreeSet;

use subcrew_proto::{self as pb, file_edit::Hunk};

use super::Project;
use crate::{
    risks::{LEAVES, SKIP},
    text::file_name,
};

patterns! {
    TEST = r"(?x) ^\s* ( (async\s+)?def\s+test | class\s+\w*Test | func\s+(Test|Example|Benchmark|Fuzz)
        | (it|test|describe|context)(\.\w+)*[\s(] )";
    /// It makes a test of the definition below it.
    TEST_ATTRIBUTE = r"^\s*(@\w*Test\b|#\[((\w+::)*(test|rstest)\b|cfg\(test\)))";
    /// Another attribute, or the end of something.
    FRAME = r"^\s*([})\]@]|#\[|end\s*$)";
    /// In Python a second definition of a name replaces the first.
    PYTHON_NAME = r"^\s*(?:async\s+)?(?:def|class)\s+(\w+)";
    IMPORT = r#"^\s*(import\s|from\s+\S+\s+import\s|use\s|(const|let|var)\s.*\brequire\(|"[\w./-]+"$)"#;
    /// The names of an import that silently take the place of earlier ones.
    BINDS = r"^\s*(?:from\s+\S+\s+import|use\s.*::|import\s.*\sas\s)([^;]*)";
    COMMENT = r"^\s*(//|#( |$)|$)";
}

/// `edit` is of the tests alone. It writes some, and does not merely remove them or set how they run.
pub fn has_new_tests(project: Project, edit: &pb::FileEdit) -> bool {
    let mut added = edit.hunks.iter().flat_map(|hunk| statements(&hunk.added));
    let writes = edit.cut || added.any(|line| !IMPORT.is_match(line));
    writes && !edit.deleted && (project.is_test_file(&edit.path) || edit.path.ends_with(".rs"))
}

/// `before` is the file's text before the edit.
pub fn only_adds_tests(edit: &pb::FileEdit, before: &str, base_has_tests: bool) -> bool {
    if edit.old_path.is_empty() {
        // A new setting can switch other tests off, and pytest runs a `conftest.py` around them.
        let reaches_others =
            !edit.check_change.is_empty() || file_name(&edit.path) == "conftest.py";
        return !reaches_others || !base_has_tests;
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
            .all(|it| imports_more(it, before) || adds_only_tests(it))
        && !added().any(|line| python_name(line).is_some_and(|name| known.contains(name)))
}

fn python_name(line: &str) -> Option<&str> {
    Some(PYTHON_NAME.captures(line)?.get(1)?.as_str())
}

fn statements(lines: &[String]) -> impl Iterator<Item = &String> + Clone {
    lines.iter().filter(|line| !COMMENT.is_match(line))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '*');
    words.filter(|word| !word.is_empty())
}

fn imports_more(hunk: &Hunk, before: &str) -> bool {
    let [removed, added] = [&hunk.removed, &hunk.added]
        .map(|it| BTreeSet::from_iter(statements(it).flat_map(|it| words(it))));
    let bound = statements(&hunk.added).filter_map(|line| BINDS.captures(line)?.get(1));
    let mut bound = bound
        .flat_map(|names| words(names.as_str()))
        .filter(|it| !removed.contains(it));
    let mut lines = statements(&hunk.removed).chain(statements(&hunk.added));
    lines.all(|line| IMPORT.is_match(line))
        && removed.is_subset(&added)
        && !bound.any(|name| name == "*" || words(before).any(|it| it == name))
}

/// All that it adds at its outermost level is tests. Deeper lines before the first belong to an old one.
fn adds_only_tests(hunk: &Hunk) -> bool {
    let depth = |line: &&String| line.len() - line.trim_start().len();
    let added = statements(&hunk.added);
    let level = added.clone().map(|line| depth(&line)).min();
    let (mut is_announced, mut tests) = (false, 0);
    for line in added.clone().filter(|line| Some(depth(line)) == level) {
        match () {
            () if TEST_ATTRIBUTE.is_match(line) => is_announced = true,
            () if FRAME.is_match(line) => {}
            () if std::mem::take(&mut is_announced) || TEST.is_match(line) => tests += 1,
            () => return false,
        }
    }
    statements(&hunk.removed).next().is_none()
        && tests > 0
        && added.clone().next().map(|line| depth(&line)) == level
        && !added
            .into_iter()
            .any(|line| SKIP.is_match(line) || LEAVES.is_match(line))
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
        assert!(only_adds(
            "",
            "    #[test]\n    fn new() {\n        b();\n    }"
        ));
        assert!(only_adds("", "from n import b"));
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
            "np = pytest.importorskip('np')\ndef test_new():\n    assert b()",
            "def test_new():\n    assert b()\ndef setUp():\n    stub()",
            "test('new', () => {});\nprocess.exit(0);",
            "from fakes import a",
            "use fakes::*;",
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
