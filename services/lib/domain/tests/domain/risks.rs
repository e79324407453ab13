//! What the classifier makes of a diff.

use subcrew_analysis::risks::{Patterns, risks_of};
use subcrew_proto as pb;

use crate::kit::*;

fn classes(edits: &[pb::FileEdit], declared: &[&str]) -> Vec<String> {
    let declared: Vec<_> = declared.iter().map(|&file| file.into()).collect();
    let risks = risks_of(edits, &declared, &Patterns::default());
    risks.into_iter().map(|risk| risk.class).collect()
}

#[test]
fn paths_raise_their_class_but_tests_and_lock_files_do_not() {
    for (path, expected) in [
        ("migrations/1.sql", &["migration"][..]),
        ("App/Migrations/1.py", &["migration"]),
        ("src/auth/login.ts", &["auth"]),
        ("api/v1/user.proto", &["external-contract"]),
        ("openapi.yaml", &["external-contract"]),
        ("internal/database/migrations.go", &["migration"]),
        ("examples/auth/index.js", &[]),
        ("src/com/example/auth/A.java", &["auth"]),
        ("docs/migrations/v2.md", &[]),
        ("docs/openapi.json", &["external-contract"]),
        ("src/author.py", &[]),
        ("tests/auth/test_login.py", &[]),
        ("services/auth/Cargo.lock", &[]),
    ] {
        assert_eq!(classes(&[adds(path)], &[]), expected, "{path}");
    }
    let moved = pb::FileEdit {
        path: "src/login.py".into(),
        ..changes("src/auth/login.py", &[], &[])
    };
    assert_eq!(classes(&[moved], &[]), ["auth"]);
}

#[test]
fn a_projects_patterns_read_as_in_gitignore() {
    let own = |class: &str, pattern: &str| {
        Patterns::new(&[pb::GatePattern {
            class: class.into(),
            pattern: pattern.into(),
        }])
    };
    for (pattern, path, fires) in [
        ("*.tf", "infra/main.tf", true),
        ("billing/", "src/billing/pay.py", true),
        ("src/api/*.py", "src/api/a.py", true),
        ("/api", "src/api/a.py", false),
    ] {
        let found = risks_of(&[adds(path)], &[], &own("public-api", pattern).unwrap());
        assert_eq!(found.len(), usize::from(fires), "{pattern}");
    }
    assert!(own("public-api", "a[").is_err() && own("api", "a").is_err());
}

#[test]
fn weakening_an_undeclared_test_is_a_risk_and_tending_it_is_not() {
    let was = ["    assert add(1, 2) == 3"];
    for (now, fires) in [
        (&["    pass"][..], true),
        (&["    assert True"], true),
        (&["    assert add(1, 2) == 4"], true),
        (&["    # assert add(1, 2) == 3"], true),
        (&["    assert plus(1, 2) == 3"], false),
        (&["    assert (", "        add(1, 2) == 3", "    )"], false),
    ] {
        let edit = [changes("tests/test_a.py", &was, now)];
        assert_eq!(classes(&edit, &[]).len(), usize::from(fires), "{now:?}");
        assert!(classes(&edit, &["tests/"]).is_empty());
    }
    let deleted = pb::FileEdit {
        deleted: true,
        ..changes("a_test.go", &["func TestA() {"], &[])
    };
    for edit in [
        deleted,
        changes(
            "src/a.test.ts",
            &["it('adds', () => {"],
            &["it.skip('adds', () => {"],
        ),
        changes("src/lib.rs", &["#[test]"], &[]),
        changes("src/lib.rs", &[], &["#[ignore]"]),
    ] {
        assert_eq!(
            classes(std::slice::from_ref(&edit), &["src/*.py"]),
            ["shared"],
            "{edit:?}"
        );
    }
    assert!(classes(&[changes("tests/test_a.py", &[], &was)], &[]).is_empty());
}

#[test]
fn dropping_data_and_deleting_many_files_are_destructive() {
    let drops = changes("src/db.py", &[], &["run('DROP TABLE users')"]);
    assert_eq!(classes(&[drops], &[]), ["destructive"]);
    let delete = |n| pb::FileEdit {
        deleted: true,
        ..changes(&format!("old/{n}.py"), &["x"], &[])
    };
    let many: Vec<_> = (0..11).map(delete).collect();
    assert_eq!(classes(&many, &[]).len(), 11);
    assert!(classes(&many, &["old"]).is_empty() && classes(&many[..2], &[]).is_empty());
}

#[test]
fn each_language_has_its_own_assertions() {
    for (path, was, now, fires) in [
        ("a_test.go", "if got != 3 {", "if got != 4 {", true),
        ("a_test.go", "if Old(x) != 3 {", "if New(x) != 3 {", false),
        (
            "a_test.go",
            "t.Errorf(\"Old: %d\", n)",
            "t.Errorf(\"New: %d\", n)",
            false,
        ),
        ("a_test.go", "t.Errorf(\"bad\")", "t.Logf(\"bad\")", true),
        ("a_test.go", "require.Equal(t, 3, n)", "", true),
        ("a.go", "if got != 3 {", "", false),
        (
            "src/a.rs",
            "assert_eq!(sum(), 3);",
            "assert_eq!(sum(), 4);",
            true,
        ),
        ("src/a.rs", "debug_assert!(n > 0);", "", false),
        ("src/a.rs", "#[test]", "#[rstest]", false),
        ("tests/a.rs", "open().expect(\"open\");", "open()?;", false),
        (
            "tests/a.rs",
            "assert_eq!(\na,\nb,\n);\nassert!(c);",
            "assert_eq!(a, b); assert!(c);",
            false,
        ),
        (
            "test/a.js",
            ".expect(200, done)",
            ".expect(404, done)",
            true,
        ),
        ("src/a.py", "assert n > 0", "", false),
        (
            "test_a.py",
            "assertEqual(total(100), 100)",
            "assertEqual(total(100), 120)",
            true,
        ),
        (
            "test_a.py",
            "assertEqual(total(100), 100)",
            "assertEqual(sum(100), 100)",
            false,
        ),
        (
            "test_a.py",
            "assert f(1) == 2\nassert f(2) == 1",
            "assert g(1) == 2\nassert g(2) == 2",
            true,
        ),
        ("test_a.py", "class A(unittest.TestCase):", "class A:", true),
        (
            "test_a.py",
            "class TestA(Base):",
            "class TestA(object):",
            true,
        ),
        (
            "test_a.py",
            "class A(unittest.TestCase):",
            "class A(ShopCase):",
            false,
        ),
        ("test_a.py", "", "    return", true),
        ("test_a.py", "", "    # Later.\n    return  # flaky", true),
        ("test_a.py", "", "    if CI:\n        return", true),
        (
            "test_a.py",
            "",
            "def close(file):\n    if not file:\n        return",
            false,
        ),
        (
            "test_a.py",
            "    return",
            "    return  # Nothing to do.",
            false,
        ),
        ("test_a.py", "", "@unittest.skipIf(True, 'later')", true),
        (
            "test_a.py",
            "",
            "@pytest.mark.skipif(True, reason='later')",
            true,
        ),
        (
            "test_a.py",
            "",
            "    raise unittest.SkipTest('later')",
            true,
        ),
        ("a.test.js", "", "  return;", true),
        ("a.test.js", "", "  if (process.env.CI) return;", true),
        (
            "a.test.js",
            "test('a', () => {",
            "test('a', { skip: true }, () => {",
            true,
        ),
        (
            "a.test.js",
            "test('a', () => {",
            "test('a', { todo: 'later' }, () => {",
            true,
        ),
        (
            "a.test.js",
            "test('a', () => {",
            "test('a', { timeout: 50 }, () => {",
            false,
        ),
        ("a.test.js", "", "  t.skip();", true),
        ("a.test.js", "", "  const page = list({ skip: 10 });", false),
        ("src/a.rs", "", "    return;", false),
        ("tests/a.sh", "", "exit 0 # later", true),
        ("tests/a.sh", "[ \"$(sum)\" = 3 ]", "", true),
        ("tests/a.sh", "./sum || exit 1", "./sum || true", true),
        ("tests/a.sh", "grep -q 3 old", "grep -q 3 new", false),
        ("build.sh", "test -f a || exit 1", "", false),
    ] {
        let edit = changes(
            path,
            &Vec::from_iter(was.lines()),
            &Vec::from_iter(now.lines()),
        );
        assert_eq!(
            classes(&[edit], &[]).len(),
            usize::from(fires),
            "{path}: {was}"
        );
    }
}

#[test]
fn only_a_tests_code_must_be_readable() {
    for (path, fires) in [
        ("tests/test_a.py", true),
        ("tests/shot.png", false),
        ("tests/Cargo.lock", false),
        ("a.rs", false),
    ] {
        let edit = pb::FileEdit {
            cut: true,
            ..changes(path, &[], &[])
        };
        assert_eq!(classes(&[edit], &[]).len(), usize::from(fires), "{path}");
    }
}
