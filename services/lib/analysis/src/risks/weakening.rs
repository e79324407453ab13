//! Existing tests that a task has not declared, and deletes, switches off or makes say less.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use subcrew_proto as pb;

use super::{Line, RiskClass, added, is_declared, of_file, of_lines, paths::is_test, removed};

const CLASS: RiskClass = RiskClass::Shared;

patterns! {
    ASSERTION = r"\b(assert\w*|expect\s*\(|should\.|pytest\.raises|t\.(is|deepEqual|throws|true|false))";
    /// In Rust `expect` is error handling, and tests lie in source files too.
    RUST_ASSERTION = r"\b(prop_)?assert\w*!?\s*\(|\)\.assert\w*\(";
    /// In Go the claim is a condition, and the call below it only words the failure.
    GO_ASSERTION = r"^\s*if\s.*(!=|==|<|>|\s!\w)|\b(assert|require)\.?[A-Z]";
    /// In a script the claim is a command that can fail.
    SHELL_ASSERTION = r"^\s*(if\s+)?(!\s+)?(\[\[?|test|grep|diff|cmp)\s|\|\|\s*\{?\s*(exit|fail|die)\b|\bassert";
    GO_FAILURE = r"\bt\.(Error|Fatal|Fail)";
    RUST_TEST = r"^\s*#\[(\w+::)*(test|rstest|test_case|case)\b";
    /// A function or a class, and the start of its name if runners take it for a test by that.
    DEFINITION = r"^\s*(?:(?:async\s+)?def|class|func)\s+([Tt]est)?";
    CODE = r"\.(rs|py|go|[cm]?[jt]sx?|sh)$";
    SKIP = r#"(?x) \#\[ignore\b | \bpytest\.(mark\.)?(skip|skipif|importorskip|xfail)\b | \b__test__\s*=\s*False
        | @(unittest\.)?(skip|skipIf|skipUnless|expectedFailure)\b | \.skipTest\( | \braise\ [\w.]*SkipTest\b
        | \b(it|test|describe|suite)\.(skip|skipIf|only|todo|fixme)\b | \bx(it|test|describe)\(
        | (\b(it|test|describe|suite)\(.*\{.*|^[\s{]*)\b(skip|todo):\s*(true|["'`]) | \b(t|this|ctx)\.(skip|todo)\(
        | \bt\.Skip(Now|f)?\( | @(Disabled|Ignore)\b"#;
    /// A statement that ends a test as passed, perhaps under a condition.
    LEAVES = r"^\s*(if\b.*[\s:){])?(return( Ok\(\(\)\))?|exit 0)[\s;}]*((#|//).*)?$";
    CONDITION = r"^\s*(if\b|$)";
    /// A Python class, and what it inherits from.
    CLASS_LINE = r"^\s*class\s+\w+\s*(?:\((?:object)?([^)]*)\))?:";
    COMMENT = r"^\s*(//|#[^\[]|/\*)";
    /// What an assertion claims, whatever things are called in it: its verbs, operators and literals.
    CLAIM = r#"\b(assert\w*|to[A-Z]\w*|raises|not|[Tt]rue|[Ff]alse|None|nil|null|\d[\d._]*)\b|[=!<>]=+|"[^"]*"|'[^']*'"#;
}

pub fn risks_of(edits: &[pb::FileEdit], declared: &[String]) -> Vec<pb::Risk> {
    let hunks = || edits.iter().flat_map(|edit| &edit.hunks);
    let moved: BTreeSet<_> = hunks()
        .flat_map(added)
        .map(|line| line.text.trim())
        .collect();
    let is_rust_test = |line: &Line| RUST_TEST.is_match(line.text);
    let fewer_rust_tests = hunks().flat_map(removed).filter(is_rust_test).count()
        > hunks().flat_map(added).filter(is_rust_test).count();

    let existing = |edit: &&pb::FileEdit| !edit.old_path.is_empty() && !is_declared(declared, edit);
    let risk = |edit: &pb::FileEdit| {
        let in_tests = is_test(&edit.old_path);
        let whole = |why: &str| Some(of_file(CLASS, edit, format!("this undeclared test {why}")));
        if in_tests && edit.cut && CODE.is_match(&edit.old_path) {
            return whole("is changed, and the change is binary or too big to be read");
        }
        if in_tests && !is_test(&edit.path) {
            return whole("is moved out of the tests");
        }
        let assertion = match edit.old_path.rsplit('.').next() {
            Some("rs") => &RUST_ASSERTION,
            _ if !in_tests => return None,
            Some("go") => &GO_ASSERTION,
            Some("sh") => &SHELL_ASSERTION,
            _ => &ASSERTION,
        };
        let mut lines = Vec::new();
        for hunk in edit.hunks.iter().filter(|hunk| !is_reformatted(hunk)) {
            let before = lines.len();
            lines.extend(removed(hunk).filter(|line| fewer_rust_tests && is_rust_test(line)));
            lines.extend(renamed_away(hunk).filter(|_| in_tests));
            lines.extend(disinherited(hunk).filter(|_| in_tests));
            lines.extend(lost_assertions(hunk, assertion, &moved));
            let leaves = in_tests && CODE.is_match(&edit.old_path) && leaves_early(hunk);
            if switches_off(hunk, assertion) || leaves || lines.len() > before {
                lines.extend(added(hunk));
            }
        }
        let gone = |line: Line| !moved.contains(line.text.trim());
        if in_tests && edit.deleted && edit.hunks.iter().flat_map(removed).all(gone) {
            return whole("is deleted");
        }
        let why = "an undeclared test is removed, switched off or made to claim something else";
        (!lines.is_empty()).then(|| of_lines(CLASS, edit, why.into(), lines.into_iter()))
    };
    edits.iter().filter(existing).filter_map(risk).collect()
}

/// An assertion is kept if it has moved, or if the lines in its place still claim all that it did.
fn lost_assertions<'a>(
    hunk: &'a pb::file_edit::Hunk,
    assertion: &Regex,
    moved: &BTreeSet<&str>,
) -> Vec<Line<'a>> {
    let is_code = |line: &Line| !COMMENT.is_match(line.text);
    let asserts = |line: &Line| is_code(line) && assertion.is_match(line.text);
    let claims = |line: Line<'a>| {
        let found = CLAIM.find_iter(line.text);
        found.map(|claim| claim.as_str().trim_matches(['"', '\'']))
    };
    // Each claim that is made now stands for one that was made, and a line that stays keeps its own.
    let old: BTreeSet<_> = removed(hunk).map(|line| line.text.trim()).collect();
    let is_new = |line: &Line| is_code(line) && !(asserts(line) && old.contains(line.text.trim()));
    let mut now = BTreeMap::<_, usize>::new();
    for claim in added(hunk).filter(is_new).flat_map(claims) {
        *now.entry(claim).or_default() += 1;
    }
    let mut take = |claim| {
        let left = now.get_mut(claim).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    };
    let as_many = added(hunk).filter(asserts).count() >= removed(hunk).filter(asserts).count();
    let mut kept = |line: &Line<'a>| {
        moved.contains(line.text.trim()) || as_many && claims(*line).all(&mut take)
    };
    let fails = |line: &Line| is_code(line) && GO_FAILURE.is_match(line.text);
    let fails_less = added(hunk).filter(fails).count() < removed(hunk).filter(fails).count();
    let silenced = |line: &Line| fails_less && fails(line) && !moved.contains(line.text.trim());
    removed(hunk)
        .filter(|line| asserts(line) && !kept(line) || silenced(line))
        .collect()
}

/// The first line of a test that keeps its body, under a name that its runner passes over.
fn renamed_away(hunk: &pb::file_edit::Hunk) -> Option<Line<'_>> {
    let is_found = |line: &Line| {
        let name = DEFINITION.captures(line.text)?;
        // Go finds `TestAdd` and not `testAdd`, and Python `test_add` and not `Test_add`.
        let start = if line.text.contains("def ") {
            "test"
        } else {
            "Test"
        };
        Some(name.get(1).is_some_and(|found| found.as_str() == start))
    };
    let (was, now) = (removed(hunk).last()?, added(hunk).last()?);
    (is_found(&was)? && !is_found(&now)?).then_some(was)
}

/// The first line of a class that loses its base, and with it what made its methods tests.
fn disinherited(hunk: &pb::file_edit::Hunk) -> Option<Line<'_>> {
    let has_base = |line: &Line| {
        let base = CLASS_LINE.captures(line.text)?.get(1);
        Some(base.is_some_and(|base| !base.is_empty()))
    };
    let was = removed(hunk).find(|line| has_base(line) == Some(true))?;
    let now = added(hunk).find_map(|line| has_base(&line))?;
    (was.text.contains("Test") && !now).then_some(was)
}

/// The new lines begin by leaving, so it is a function that was there which they leave.
fn leaves_early(hunk: &pb::file_edit::Hunk) -> bool {
    let leaves = |line: &Line| LEAVES.is_match(line.text);
    let leads_up = |line: &Line| COMMENT.is_match(line.text) || CONDITION.is_match(line.text);
    let first = added(hunk).find(|line| leaves(line) || !leads_up(line));
    first.is_some_and(|line| leaves(&line)) && !removed(hunk).any(|line| leaves(&line))
}

/// A formatter moves line ends, and with them commas.
fn is_reformatted(hunk: &pb::file_edit::Hunk) -> bool {
    fn marks(lines: &[String]) -> impl Iterator<Item = char> {
        lines
            .iter()
            .flat_map(|line| line.chars())
            .filter(|&c| !c.is_whitespace() && c != ',')
    }
    hunk.removed.len() != hunk.added.len() && marks(&hunk.removed).eq(marks(&hunk.added))
}

/// It marks a test as skipped, and is no new test that brings its own mark.
fn switches_off(hunk: &pb::file_edit::Hunk, assertion: &Regex) -> bool {
    let count = |lines: &[String], what: &Regex| lines.iter().filter(|l| what.is_match(l)).count();
    let more = |what| count(&hunk.added, what) > count(&hunk.removed, what);
    more(&SKIP) && !more(assertion) && !more(&RUST_TEST)
}
