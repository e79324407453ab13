//! What the output of common tools is taken to mean.

use subcrew_analysis::check_output::{clearest_errors, excerpt};
use subcrew_proto::StuckCause;

use crate::kit::*;

/// The ask that follows when a task keeps failing with `own`, on a base that fails with `base`.
fn ask(command: &str, base: &str, own: &str) -> subcrew_proto::AskOpened {
    let mut start = start_run();
    start.config.as_mut().unwrap().check = command.into();
    let mut crew = Crew::planned(start, &[task("1", &["shop.py"], &[])]);
    crew.fails_check(RUN, &red(base));
    while crew.asks().is_empty() {
        crew.replies("1", DONE);
        crew.fails_check("1", &red(own));
    }
    crew.ask("1").1
}

#[test]
fn paths_times_and_further_tests_do_not_make_another_failure() {
    for (base, own) in [
        (
            "tests/test_a.py F [100%]\nE   KeyError: 'x'\n/s/checks/0/tests/test_a.py:4: KeyError\n\
             FAILED tests/test_a.py::test_a - KeyError: 'x'\n=== 1 failed in 0.03s ===",
            "tests/test_a.py F [ 33%]\ntests/test_b.py .F [100%]\nE   KeyError: 'x'\n\
             /s/checks/1/tests/test_a.py:6: KeyError\nFAILED tests/test_a.py::test_a - KeyError: 'x'\n\
             FAILED tests/test_b.py::test_b - KeyError: 'x'\n=== 2 failed, 1 passed in 1.20s ===",
        ),
        (
            "test a ... FAILED\nthread 'a' (4242) panicked at src/lib.rs:9:5:\n\
             test result: FAILED. 0 passed; 1 failed; finished in 0.00s",
            "test error_is_shown ... ok\ntest a ... FAILED\nthread 'a' (517) panicked at src/lib.rs:14:5:\n\
             test result: FAILED. 1 passed; 1 failed; finished in 0.01s",
        ),
        (
            "not ok 1 - sums\n# fail 1",
            "ok 1 - new\nnot ok 2 - sums\n# fail 1",
        ),
        (
            "--- FAIL: TestA (0.00s)\nFAIL\tshop\t0.002s",
            "--- FAIL: TestA (0.01s)\nFAIL\tshop\t0.130s",
        ),
        (
            "2031-01-02 10:11:12 the disk is on fire",
            "\u{1b}[31m2031-01-02 10:12:59 the disk is on fire",
        ),
        ("", ""),
    ] {
        assert_eq!(
            ask("make test", base, own).cause(),
            StuckCause::RedBase,
            "{own}"
        );
    }
}

#[test]
fn another_error_or_fewer_errors_are_the_tasks_own() {
    for (base, own) in [
        ("FAILED test_a\nFAILED test_b", "FAILED test_b"),
        ("FAILED test_1", "FAILED test_2"),
        (
            "a is wrong\nmake: *** [test] Error 1",
            "b is wrong\nmake: *** [test] Error 1",
        ),
        ("", "FAILED test_a"),
    ] {
        assert_eq!(
            ask("make test", base, own).cause(),
            StuckCause::RoundLimit,
            "{own}"
        );
    }
}

#[test]
fn the_remedy_fits_the_message() {
    for (command, output, remedy) in [
        (
            "sh check.sh",
            "check.sh: 2: .: cannot open ./.env: No such file",
            r#"copy = [".env"]"#,
        ),
        ("test -f .env", "", r#"copy = [".env"]"#),
        (
            "npm test",
            "node: .env.test: not found",
            r#"copy = [".env.test"]"#,
        ),
        (
            "rake",
            "cat: config/keys.yml: No such file or directory",
            r#"copy = ["config/keys.yml"]"#,
        ),
        (
            "pytest",
            "E   KeyError: 'DATABASE_URL'",
            "variable `DATABASE_URL`",
        ),
        ("make", "API_HOST is not set", "variable `API_HOST`"),
        ("pytest -q", "sh: 1: pytest: not found", "program `pytest`"),
        (
            "sh check.sh",
            "check.sh: line 3: tox: command not found",
            "program `tox`",
        ),
        (
            "make",
            "make: gcc: No such file or directory",
            "program `gcc`",
        ),
        (
            "pytest",
            "ModuleNotFoundError: No module named 'flask'",
            "setup = ",
        ),
        (
            "node tests/all.js",
            "Error: Cannot find module 'express'",
            "setup = ",
        ),
        (
            "npm test",
            "sh: 1: node_modules/.bin/jest: not found",
            "setup = ",
        ),
        (
            "npm test",
            "Error: connect ECONNREFUSED 127.0.0.1:5432",
            "could not be reached",
        ),
        (
            "npm test",
            "FAIL sums",
            "mend it, commit, and run `subcrew sync`",
        ),
        (
            "sh test.sh",
            "test.sh: 2: .: cannot open ./config.local: No such file",
            r#"copy = ["config.local"]"#,
        ),
        (
            "sh test.sh",
            "test.sh: 2: .: config.local: not found",
            r#"copy = ["config.local"]"#,
        ),
        (
            "bash test.sh",
            "test.sh: line 2: ./config.local: No such file or directory",
            r#"copy = ["config.local"]"#,
        ),
        (
            "./test.sh",
            "./test.sh: config.local is missing",
            r#"copy = ["config.local"]"#,
        ),
        (
            "make test",
            "Makefile:1: local.mk: No such file or directory\nmake: *** No rule to make target 'local.mk'.  Stop.",
            r#"copy = ["local.mk"]"#,
        ),
        (
            "make test",
            "make: *** No rule to make target 'keys.h', needed by 'test'.  Stop.",
            r#"copy = ["keys.h"]"#,
        ),
        (
            "pytest",
            "FileNotFoundError: [Errno 2] No such file or directory: 'secrets.json'",
            r#"copy = ["secrets.json"]"#,
        ),
        (
            "pytest",
            "FileNotFoundError: [Errno 2] No such file or directory: 'shop.json'",
            r#"copy = ["shop.json"]"#,
        ),
        (
            "node tests/all.js",
            "Error: Cannot find package 'express' imported from /s/tests/all.js",
            "setup = ",
        ),
        (
            "pytest",
            "ModuleNotFoundError: No module named 'django.models'",
            "setup = ",
        ),
        (
            "pytest",
            "FAILED test_a - ResponseTimedOut",
            "mend it, commit, and run `subcrew sync`",
        ),
        (
            "sh test.sh",
            "error: the test database cannot start",
            "mend it, commit, and run `subcrew sync`",
        ),
    ] {
        let ask = ask(command, output, output);
        assert_eq!(ask.cause(), StuckCause::RedBase, "{output}");
        assert!(ask.question.contains(remedy), "{}", ask.question);
    }
}

#[test]
fn a_project_that_does_not_exist_yet_is_no_red_base() {
    for (command, output) in [
        (
            "npm test",
            "npm error enoent Could not read package.json: Error: ENOENT",
        ),
        ("pytest", "collected 0 items\n=== no tests ran in 0.01s ==="),
        ("pytest tests", "ERROR: file or directory not found: tests"),
        ("python3 -m unittest", "Ran 0 tests in 0.000s\nNO TESTS RAN"),
        (
            "make test",
            "make: *** No rule to make target 'test'.  Stop.",
        ),
        (
            "go test ./...",
            "pattern ./...: directory prefix . does not contain main module",
        ),
        ("sh test.sh", "sh: 0: cannot open test.sh: No such file"),
        ("./check.sh", "sh: 1: ./check.sh: not found"),
        ("cd app && npm test", "sh: 1: cd: can't cd to app"),
        (
            "python3 -c 'import shop'",
            "ModuleNotFoundError: No module named 'shop'",
        ),
        ("test -f built", ""),
        (
            "sh test.sh",
            "make: *** No rule to make target 'unit'.  Stop.",
        ),
        (
            "make test",
            "make: *** No rule to make target 'shop.py', needed by 'test'.  Stop.",
        ),
        ("bash test.sh", "bash: test.sh: No such file or directory"),
        (
            "sh test.sh",
            "test.sh: 2: .: cannot open ./shop.py: No such file",
        ),
        (
            "cargo test",
            "error: could not find `Cargo.toml` in `/s` or any parent directory",
        ),
    ] {
        assert_eq!(
            ask(command, output, output).cause(),
            StuckCause::RoundLimit,
            "{command}"
        );
    }
}

#[test]
fn an_excerpt_is_short_plain_text_with_the_first_error_and_the_end() {
    let noise = "a line of no interest\n".repeat(10_000);
    let quoted = excerpt(&format!(
        "{noise}\u{1b}[31mError: first\u{7}\n{noise}the end\n"
    ));
    assert!(quoted.starts_with("Error: first\n") && quoted.ends_with("\nthe end"));
    assert!(quoted.len() < 1000, "{quoted}");
    assert!(excerpt(&"é".repeat(100_000)).len() < 1000);
}

#[test]
fn a_failed_test_is_quoted_before_source_that_only_speaks_of_failing() {
    let source = "    Without a file, the call would fail.\n    with raises(KeyError):";
    for clearest in [
        "FAILED tests/test_a.py::test_a - KeyError: 'x'",
        "FAIL: test_a (tests.Shop.test_a)",
        "    --- FAIL: TestA (0.00s)",
        "not ok 2 - sums",
        "✖ sums (1.2ms)",
        "test sums ... FAILED",
    ] {
        let output = format!("{source}\nE   KeyError: 'x'\n{clearest}\n1 failed in 0.03s");
        assert_eq!(
            clearest_errors(&output)[..2],
            [clearest, "E   KeyError: 'x'"]
        );
    }
    let crash = format!("{source}\nValueError: no such shop");
    assert_eq!(clearest_errors(&crash)[0], "ValueError: no such shop");
}
