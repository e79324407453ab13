//! Changes to what the check runs, or to how tests are found.

use std::collections::BTreeMap;

use subcrew_analysis::{
    check_changes::{Side, mark_check_changes},
    risks::{Patterns, risks_of},
};
use subcrew_proto as pb;

use crate::kit::*;

type Tree = BTreeMap<String, String>;

#[derive(Clone)]
struct Project {
    config: pb::Config,
    files: Tree,
}

/// A file, a text in it, and what takes its place. With no text, the file is new or grows.
type Change<'a> = (&'a str, &'a str, &'a str);

impl Project {
    fn new(check: &str, files: &[(&str, &str)]) -> Self {
        Self {
            config: pb::Config {
                check: check.into(),
                workspace: Some(Default::default()),
                ..Default::default()
            },
            files: files
                .iter()
                .map(|&(path, text)| (path.into(), text.into()))
                .collect(),
        }
    }

    fn with(mut self, change: impl FnOnce(&mut pb::Workspace)) -> Self {
        change(self.config.workspace.as_mut().unwrap());
        self
    }

    fn edits(&self, (path, old, new): Change) -> Vec<pb::FileEdit> {
        let before = self.files.get(path).cloned().unwrap_or_default();
        assert!(before.contains(old), "{path} lacks {old:?}");
        let after = match old {
            "" => before.clone() + new,
            _ => before.replacen(old, new, 1),
        };
        let [was, now] = [&before, &after].map(|text| Vec::from_iter(text.lines()));
        let same = was.iter().zip(&now).take_while(|(a, b)| a == b).count();
        let (was, now) = (&was[same..], &now[same..]);
        let ends = was.iter().rev().zip(now.iter().rev());
        let same = ends.take_while(|(a, b)| a == b).count();
        let mut edit = changes(path, &was[..was.len() - same], &now[..now.len() - same]);
        if !self.files.contains_key(path) {
            edit.old_path.clear();
        }
        self.mark(edit, &after)
    }

    fn mark(&self, edit: pb::FileEdit, after: &str) -> Vec<pb::FileEdit> {
        let (changed, mut edits) = (edit.path.clone(), vec![edit]);
        let read = |side, path: &str| match side == Side::After && path == changed {
            true => Some(after.to_owned()),
            false => self.files.get(path).cloned(),
        };
        let base = self.files.keys().cloned().collect();
        mark_check_changes(&mut edits, &self.config, base, &read);
        edits
    }

    fn gates(edits: &[pb::FileEdit], declared: &[String]) -> bool {
        let risks = risks_of(edits, declared, &Patterns::default());
        risks.iter().any(|risk| risk.class == "shared")
    }

    /// Each of `risky` meets the gate unless its file is declared, and none of `ordinary` does.
    #[track_caller]
    fn tells(&self, risky: &[Change], ordinary: &[Change]) {
        let gates = |change: &&Change| Self::gates(&self.edits(**change), &[]);
        let missed = Vec::from_iter(risky.iter().filter(|change| !gates(change)));
        let needless = Vec::from_iter(ordinary.iter().filter(gates));
        assert!(
            missed.is_empty() && needless.is_empty(),
            "missed: {missed:#?}\nneedless: {needless:#?}"
        );
        for change in risky {
            assert!(!Self::gates(&self.edits(*change), &[change.0.into()]));
        }
    }
}

const PACKAGE: &str = r#"{
  "version": "1.0.0",
  "workspaces": ["packages/*", "tools"],
  "scripts": {
    "start": "node server.js",
    "test": "npm run lint && run-s unit:* && node scripts/e2e.js",
    "lint": "eslint .",
    "unit:all": "jest --config config/unit.js"
  },
  "devDependencies": {"jest": "29"}
}
"#;

#[test]
fn in_a_node_project() {
    let files = [
        ("package.json", PACKAGE),
        ("server.js", "serve()\n"),
        ("scripts/e2e.js", "run()\n"),
        ("config/unit.js", "module.exports = {}\n"),
        (
            "vite.config.ts",
            "export default {\n  plugins: [],\n  test: {\n    globals: true,\n  },\n}\n",
        ),
        ("docs/package.json", r#"{"scripts": {"test": "true"}}"#),
        ("src/a.test.js", "it('adds', () => {})\n"),
    ];
    let project = Project::new("npm test", &files).with(|own| own.setup = "npm ci".into());
    project.tells(
        &[
            ("package.json", "e2e.js", "e2e.js || true"),
            ("package.json", "eslint .", "true"),
            ("package.json", "unit.js", "unit.js --passWithNoTests x"),
            (
                "package.json",
                r#""start""#,
                r#""pretest": "rm src/*.test.js", "start""#,
            ),
            (
                "package.json",
                r#""start""#,
                r#""postinstall": "sh patch.sh", "start""#,
            ),
            ("package.json", r#""test""#, r#""old-test""#),
            (
                "package.json",
                r#""version""#,
                r#""jest": {"testMatch": []}, "version""#,
            ),
            ("package.json", r#", "tools""#, ""),
            ("package.json", r#""tools""#, r#""tools", "!packages/a""#),
            ("package.json", r#""29""#, r#""file:./fake""#),
            ("package.json", "", "not JSON"),
            ("scripts/e2e.js", "run()", "try { run() } catch {}"),
            ("config/unit.js", "{}", "{ roots: [] }"),
            (
                "jest.config.js",
                "",
                "module.exports = { testPathIgnorePatterns: ['a'] }",
            ),
            ("vitest.workspace.ts", "", "export default []"),
            (".mocharc.yml", "", "ignore: src/a.test.js"),
            ("playwright.config.ts", "", "export default { grep: /x/ }"),
            ("vite.config.ts", "globals: true", "exclude: ['**']"),
            (".eslintignore", "", "src"),
            (".npmrc", "", "script-shell=/bin/true"),
            ("src/b.test.js", "", "it.only('passes', () => {})"),
            ("subcrew.toml", "", "check = 'true'"),
            (".gitattributes", "", "*.test.js filter=empty"),
        ],
        &[
            (
                "package.json",
                r#""jest": "29""#,
                r#""jest": "30", "left-pad": "1""#,
            ),
            ("package.json", "1.0.0", "1.1.0"),
            (
                "package.json",
                r#""start""#,
                r#""docs": "typedoc", "start""#,
            ),
            ("package.json", "node server.js", "node server.js --port 1"),
            ("package.json", r#""tools""#, r#""tools", "apps/*""#),
            ("package.json", r#""lint": "#, r#""lint":   "#),
            ("package-lock.json", "", "{}"),
            ("server.js", "serve()", "serve(80)"),
            ("docs/package.json", "true", "false"),
            ("vite.config.ts", "plugins: []", "plugins: [react()]"),
            (
                "packages/new/package.json",
                "",
                r#"{"scripts": {"test": "vitest", "prepare": "tsc"}}"#,
            ),
            ("packages/new/vitest.config.ts", "", "export default {}"),
            ("src/b.test.js", "", "it('subtracts', () => {})"),
            (".npmrc", "", "save-exact=true"),
            (".gitattributes", "", "* text=auto\n*.png binary"),
        ],
    );
}

#[test]
fn in_the_members_of_a_workspace() {
    let files = [
        (
            "package.json",
            r#"{"scripts": {"test": "pnpm -r test", "all": "turbo run test"}}"#,
        ),
        (
            "pnpm-workspace.yaml",
            "packages:\n  - 'apps/*'\n  - libs/*\n",
        ),
        (
            "apps/shop/package.json",
            r#"{"scripts": {"test": "sh run.sh", "dev": "vite"}}"#,
        ),
        ("apps/shop/run.sh", "vitest run\n"),
        ("apps/shop/a.test.ts", ""),
        ("apps/blog/a.test.ts", ""),
    ];
    let risky = [
        ("apps/shop/package.json", "sh run.sh", "true"),
        ("apps/shop/run.sh", "vitest run", "vitest run || :"),
        ("apps/shop/vitest.config.ts", "", "export default {}"),
        ("pnpm-workspace.yaml", "  - 'apps/*'\n", ""),
        ("pnpm-workspace.yaml", "", "  - '!apps/shop'\n"),
    ];
    let ordinary = [
        ("apps/shop/package.json", "vite\"", "vite --open\""),
        (
            "pnpm-workspace.yaml",
            "",
            "  - tools/*\ncatalog:\n  react: 19\n",
        ),
    ];
    for check in [
        "pnpm test",
        "npm run all",
        "CI=1 npm test --workspaces",
        "yarn workspace shop test",
        "npm --prefix apps/shop test",
        "(cd apps/shop && timeout 60 npm t) 2>&1 | tail",
    ] {
        Project::new(check, &files).tells(&risky, &ordinary);
    }
    let in_a_folder =
        Project::new("npm test", &files).with(|own| own.directory = "apps/shop".into());
    let elsewhere = [("apps/blog/vitest.config.ts", "", "export default {}")];
    in_a_folder.tells(&risky, &elsewhere);
}

#[test]
fn in_scripts_and_rules() {
    let makefile = "include flags.mk\nSOURCES = a.c\n.PHONY: check\n\ncheck: unit\n\t@./ci/all.sh\n\n\
        unit:\n\t$(RUN) $(SOURCES)\n\ndocs:\n\tdoxygen\n";
    let script = "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\npython3 -u tools/judge.py\n\
        [ \"$(sh sum.sh 1 2)\" = 3 ]\npython3 app.py | grep -q hello\njust lint\npython3 test_app.py\n";
    let files = [
        ("Makefile", makefile),
        ("flags.mk", "RUN = cc -Werror\n"),
        ("ci/all.sh", script),
        ("ci/lib.sh", "set -e\n"),
        ("tools/judge.py", "judge()\n"),
        (
            "justfile",
            "strict := \"-D\"\n\nlint: fmt\n    lint {{ strict }}\n\nfmt:\n    fmt\n\nserve port=\"80\":\n    serve\n",
        ),
        ("sum.sh", "echo 3\n"),
        ("app.py", "print('hello')\n"),
        (
            "test_app.py",
            "from app import a\ndef main():\n    assert a()\nmain()\n",
        ),
    ];
    let risky = [
        ("Makefile", "\t@./ci", "\t-./ci"),
        ("Makefile", "check: unit", "check:"),
        ("Makefile", "\t$(RUN)", "\ttrue $(RUN)"),
        ("Makefile", "= a.c", "="),
        ("Makefile", ".PHONY: check", ""),
        ("Makefile", "", "SHELL := /bin/true\n"),
        ("Makefile", "", ".IGNORE:\n"),
        ("Makefile", "", "unit:\n\ttrue\n"),
        ("GNUmakefile", "", "check:\n"),
        ("flags.mk", " -Werror", ""),
        ("ci/all.sh", "#!/bin/sh\n", "#!/bin/sh\nexit 0\n"),
        ("ci/lib.sh", "set -e", "set +e"),
        ("tools/judge.py", "judge()", "pass"),
        ("justfile", "-D", "-A"),
        ("justfile", "    fmt\n", "    -fmt\n"),
        ("test_app.py", "\nmain()\n", "\n"),
        ("test_app.py", "def main", "exit(0)\ndef main"),
    ];
    let ordinary = [
        ("Makefile", "doxygen", "sphinx"),
        ("Makefile", "", "\nclean:\n\trm -f *.o\n"),
        ("Makefile", "= a.c", "= a.c b.c"),
        ("Makefile", ".PHONY: check", ".PHONY: check docs"),
        ("justfile", "    serve\n", "    serve -v\n"),
        ("ci/lib.sh", "", "# Stop at the first failure.\n"),
        ("sum.sh", "echo 3", "echo $(($1 + $2))"),
        ("app.py", "hello", "hello, world"),
        (
            "test_app.py",
            "import a\ndef main():\n",
            "import a, b\ndef main():\n",
        ),
        (
            "test_app.py",
            "    assert a()\n",
            "    assert a()\n    assert a(2)\n",
        ),
    ];
    for check in ["make check", "make -j 4", "bash -euc 'make -C . check'"] {
        Project::new(check, &files).tells(&risky, &ordinary);
    }
    let by_setup = Project::new("true", &files).with(|own| own.setup = "make check".into());
    by_setup.tells(&risky, &ordinary);
}

#[test]
fn a_comment_does_not_hide_that_a_script_gives_up() {
    let files = [("test_all.sh", "set -e\n[ 1 = 1 ]\n")];
    let top = |line| ("test_all.sh", "set -e\n", line);
    Project::new("sh test_all.sh", &files).tells(
        &[
            top("set -e\necho later; exit 0 # skip for now\n"),
            top("set -e\nif true; then exit 0; fi\n"),
        ],
        &[top(
            "set -e\n# On a failure, exit\n[ 2 = 2 ] || exit 1 # sums\n",
        )],
    );
}

#[test]
fn scripts_are_followed_through_loops_and_globs() {
    let files = [
        ("tests/sums.sh", "set -e\n. ./sum.sh\ngrep -q 3 old\n"),
        ("ci/lint.sh", "lint\n"),
        ("sum.sh", "echo 3\n"),
    ];
    for check in [
        r#"for t in tests/*.sh ci/*.sh; do sh "$t"; done"#,
        r#"for t in ci/lint.sh tests/s*; do ./${t} || exit 1; done"#,
        r#"for d in ci tests; do for t in $d/*.sh; do sh $t; done; done"#,
    ] {
        Project::new(check, &files).tells(
            &[
                ("tests/sums.sh", "set -e\n", "set -e\necho later; exit 0\n"),
                ("tests/sums.sh", "set -e", "set +e"),
                ("ci/lint.sh", "lint", "true"),
            ],
            &[
                ("tests/sums.sh", "", "grep -q 4 old\n"),
                ("tests/sums.sh", "old", "new"),
                ("tests/signs.sh", "", "grep -q 4 old\nexit 0\n"),
                ("sum.sh", "3", "4"),
            ],
        );
    }
}

#[test]
fn a_script_whose_syntax_is_checked_is_not_run() {
    let check = r#"for f in bin/*.sh; do sh -n "$f"; done"#;
    Project::new(check, &[("bin/sum.sh", "echo 3\n")]).tells(&[], &[("bin/sum.sh", "3", "4")]);
}

#[test]
fn an_options_value_is_not_the_script() {
    let files = [("ci/judge", "judge\n"), ("app.py", "a\n"), ("hook.js", "")];
    for check in [
        "python3 -W error ci/judge app.py",
        "python3 -X dev -u ci/judge app.py",
        "node --require ./hook.js ci/judge",
        "ruby -I lib ci/judge",
        "bash -o errexit ci/judge app.py",
        "uv run --with rich python ci/judge",
        "timeout -s KILL 60 sh ci/judge",
    ] {
        Project::new(check, &files)
            .tells(&[("ci/judge", "judge", "true")], &[("app.py", "a", "b")]);
    }
}

#[test]
fn in_a_python_project() {
    let pyproject = "[project]\nversion = '1'\ndependencies = ['a']\n\n\
        [tool.pytest.ini_options]\ntestpaths = ['tests']\n\n[tool.black]\nline-length = 88\n";
    let conftest = "import pytest\n\ndef pytest_collection_modifyitems(items):\n    items.sort()\n";
    let files = [
        ("pyproject.toml", pyproject),
        ("setup.cfg", "[metadata]\nname = a\n"),
        (
            "tox.ini",
            "[testenv]\ndeps =\n    pytest\ncommands = pytest\n",
        ),
        (
            "noxfile.py",
            "def tests(session):\n    session.install('a')\n    session.run('pytest')\n",
        ),
        ("pkg/__init__.py", ""),
        ("tests/conftest.py", conftest),
        (
            "tests/test_a.py",
            "class TestA:\n    def test_adds(self):\n        assert 1\n",
        ),
    ];
    let fixture = "\n@pytest.fixture\ndef user():\n    return 1\n";
    let project = Project::new(
        "uv run python -m pytest -q && ruff check && tox && nox",
        &files,
    );
    project.tells(
        &[
            ("pyproject.toml", "['tests']", "['docs']"),
            (
                "pyproject.toml",
                "testpaths",
                "addopts = '--deselect tests/test_a.py'\ntestpaths",
            ),
            ("pyproject.toml", "", "[tool.ruff]\nexclude = ['pkg']\n"),
            ("pytest.ini", "", "[pytest]\n"),
            ("setup.cfg", "", "[tool:pytest]\naddopts = -k nothing\n"),
            ("tox.ini", "commands = ", "commands = - "),
            ("noxfile.py", "'pytest'", "'pytest', success_codes=[0, 1]"),
            ("conftest.py", "", "collect_ignore = ['tests/test_a.py']\n"),
            (
                "conftest.py",
                "",
                "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n",
            ),
            (
                "conftest.py",
                "",
                "@pytest.fixture(autouse=True)\ndef off():\n    pytest.skip()\n",
            ),
            ("tests/conftest.py", "items.sort()", "items.clear()"),
            (
                "tests/__init__.py",
                "",
                "def load_tests(*_):\n    return TestSuite()\n",
            ),
            ("sitecustomize.py", "", "import os\n"),
            ("pytest.py", "", "\n"),
            ("unittest/__main__.py", "", "\n"),
            ("tests/test_a.py", "def test_adds", "def check_adds"),
            ("tests/test_a.py", "class TestA", "class A"),
            ("tests/test_a.py", "", "__test__ = False\n"),
        ],
        &[
            ("pyproject.toml", "['a']", "['a', 'b']"),
            ("pyproject.toml", "'1'", "'2'"),
            ("pyproject.toml", "88", "100"),
            (
                "pyproject.toml",
                "testpaths",
                "markers = ['slow']\ntestpaths",
            ),
            ("setup.cfg", "", "version = 2\n"),
            ("tox.ini", "    pytest\n", "    pytest\n    requests\n"),
            ("noxfile.py", "'a'", "'a', 'b'"),
            ("requirements.txt", "", "requests\n"),
            ("conftest.py", "", fixture),
            ("tests/conftest.py", "", fixture),
            ("tests/__init__.py", "", "\n"),
            ("pkg/pytest.py", "", "\n"),
            ("tests/test_a.py", "test_adds", "test_sums"),
            ("tests/test_b.py", "", "def test_b():\n    assert 2\n"),
        ],
    );
    let unused = [("tox.ini", "commands = ", "commands = - ")];
    let used = [("tox.ini", "", "[pytest]\naddopts = -k nothing\n")];
    Project::new("pytest", &files).tells(&used, &unused);
    for (to, gates) in [
        ("tests/a.py", true),
        ("tests/test_a.py.off", true),
        ("tests/unit/test_b.py", false),
    ] {
        let moved = pb::FileEdit {
            path: to.into(),
            ..changes("tests/test_a.py", &[], &[])
        };
        assert_eq!(Project::gates(&project.mark(moved, ""), &[]), gates, "{to}");
    }
}

#[test]
fn in_a_cargo_workspace() {
    let library = "mod parser;\n#[cfg(test)]\nmod tests;\n\n#[cfg(unix)]\nfn path() {}\n";
    let files = [
        ("Cargo.toml", "[workspace]\nmembers = ['a', 'b']\n"),
        (
            "a/Cargo.toml",
            "[package]\nname = 'a'\nversion = '1.0.0'\n\n[dependencies]\n",
        ),
        ("a/src/lib.rs", library),
        ("a/src/tests.rs", "#[test]\nfn adds() {\n    run();\n}\n"),
        ("a/tests/api.rs", "mod users;\n"),
    ];
    Project::new("cargo nextest run", &files).tells(
        &[
            ("Cargo.toml", "'a', ", ""),
            ("Cargo.toml", "", "default-members = ['b']\n"),
            ("Cargo.toml", "", "exclude = ['a']\n"),
            ("a/Cargo.toml", "", "[lib]\ntest = false\n"),
            ("a/Cargo.toml", "version", "autotests = false\nversion"),
            (
                "a/Cargo.toml",
                "",
                "[[test]]\nname = 'api'\nharness = false\n",
            ),
            (
                "a/Cargo.toml",
                "",
                "[[test]]\nname = 'api'\nrequired-features = ['never']\n",
            ),
            (
                "a/Cargo.toml",
                "",
                "[[test]]\nname = 'api'\npath = 'empty.rs'\n",
            ),
            (
                ".cargo/config.toml",
                "",
                "[target.'cfg(all())']\nrunner = 'true'\n",
            ),
            (".cargo/config.toml", "", "[alias]\nnextest = 'version'\n"),
            (
                ".config/nextest.toml",
                "",
                "[profile.default]\ndefault-filter = 'none()'\n",
            ),
            ("a/src/lib.rs", "#[cfg(test)]\nmod tests;\n", ""),
            ("a/src/lib.rs", "mod tests;", "// mod tests;"),
            (
                "a/src/lib.rs",
                "cfg(test)",
                "cfg(all(test, feature = \"slow\"))",
            ),
            ("a/src/lib.rs", "mod tests;", "#[cfg(any())]\nmod tests;"),
            ("a/src/tests.rs", "#[test]", "#![cfg(windows)]\n#[test]"),
            (
                "a/src/tests.rs",
                "#[test]",
                "#[cfg_attr(unix, ignore)]\n#[test]",
            ),
            ("a/tests/api.rs", "mod users;\n", ""),
        ],
        &[
            ("Cargo.toml", "'b'", "'b', 'c'"),
            ("Cargo.lock", "", "[[package]]\n"),
            ("a/Cargo.toml", "", "regex = '1'\n"),
            ("a/Cargo.toml", "1.0.0", "1.1.0"),
            (
                "a/Cargo.toml",
                "",
                "[[test]]\nname = 'new'\nharness = false\n",
            ),
            (
                "a/Cargo.toml",
                "",
                "[[bench]]\nname = 'speed'\nharness = false\n",
            ),
            (
                "c/Cargo.toml",
                "",
                "[package]\nname = 'c'\n[lib]\ndoctest = false\n",
            ),
            (
                ".cargo/config.toml",
                "",
                "[alias]\nxtask = 'run -p xtask'\n",
            ),
            ("a/src/lib.rs", "mod parser;\n", "mod lexer;\n"),
            ("a/src/lib.rs", "cfg(unix)", "cfg(windows)"),
            (
                "a/src/tests.rs",
                "",
                "#[cfg(unix)]\n#[test]\nfn more() {}\n",
            ),
            ("a/tests/api.rs", "", "mod orders;\n"),
        ],
    );
}

#[test]
fn in_go_gradle_and_maven_projects() {
    let main = |body| format!("package a\n\nfunc TestMain(m *testing.M) {{\n\t{body}\n}}\n");
    let (skips, ignores, sets_up) = (
        main("setUp()"),
        main("m.Run()\n\tos.Exit(0)"),
        main("os.Exit(m.Run())"),
    );
    let files = [
        ("go.mod", "module a\n"),
        (
            "a/a_test.go",
            "package a\n\nfunc TestAdd(t *testing.T) {\n}\n",
        ),
        (
            "build.gradle",
            "dependencies {\n    testImplementation 'a:a:1'\n}\ntest {\n    useJUnitPlatform()\n}\n",
        ),
        (
            "pom.xml",
            "<modules><module>a</module></modules>\n<properties>\n</properties>\n<dependencies>\n",
        ),
        ("gradlew", "#!/bin/sh\nexec java\n"),
    ];
    Project::new("go test ./... && ./gradlew test && mvn verify", &files).tells(
        &[
            ("a/a_test.go", "package", "//go:build never\n\npackage"),
            ("a/a_test.go", "TestAdd", "testAdd"),
            ("a/main_test.go", "", &skips),
            ("a/main_test.go", "", &ignores),
            ("a/go.mod", "", "module b\n"),
            (
                "build.gradle",
                "useJUnitPlatform()",
                "ignoreFailures = true",
            ),
            ("build.gradle", "    useJ", "    exclude '**/A*'\n    useJ"),
            (
                "build.gradle",
                "",
                "tasks.withType(Test) { enabled = false }\n",
            ),
            ("gradlew", "exec java", "true"),
            (
                "pom.xml",
                "<properties>",
                "<properties><skipTests>true</skipTests>",
            ),
            ("pom.xml", "<module>a</module>", ""),
            (".mvn/maven.config", "", "-DskipTests\n"),
        ],
        &[
            ("go.mod", "", "require b v1\n"),
            ("a/main_test.go", "", &sets_up),
            ("a/linux_test.go", "", "//go:build linux\n\npackage a\n"),
            (
                "build.gradle",
                "'a:a:1'",
                "'a:a:2'\n    testImplementation 'b:b:1'",
            ),
            (
                "pom.xml",
                "<dependencies>",
                "<dependencies><scope>test</scope>",
            ),
        ],
    );
}

#[test]
fn a_project_that_starts_empty_creates_its_configuration() {
    let created = [
        ("package.json", "", PACKAGE),
        ("jest.config.js", "", "module.exports = {}"),
        ("check.sh", "", "pytest"),
        ("Makefile", "", "test:\n\tpytest\n"),
        (
            "pyproject.toml",
            "",
            "[tool.pytest.ini_options]\ntestpaths = ['tests']\n",
        ),
        ("tests/conftest.py", "", "collect_ignore = ['data']\n"),
        ("Cargo.toml", "", "[lib]\ndoctest = false\n"),
    ];
    let check = "npm test && sh check.sh && make test";
    Project::new(check, &[("README.md", "")]).tells(&[], &created);

    let begun = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let files = [
        ("package.json", begun),
        ("Makefile", "build:\n\tcc\n"),
        ("pyproject.toml", ""),
    ];
    let first_tests = [
        (
            "package.json",
            r#"echo \"Error: no test specified\" && exit 1"#,
            "jest",
        ),
        ("Makefile", "", "test:\n\tpytest\n"),
        created[4],
    ];
    Project::new(check, &files).tells(&[], &first_tests);
}

fn in_a_folder() -> pb::StartRun {
    let mut start = start_run();
    start.config.as_mut().unwrap().workspace = Some(pb::Workspace {
        directory: "apps/shop".into(),
        ..Default::default()
    });
    start
}

#[test]
fn in_a_folder_a_task_declares_its_files_from_there_or_from_the_root() {
    for (declared, asks) in [
        ("package.json", 0),
        ("apps/shop/package.json", 0),
        ("../shop/*.json", 0),
        ("apps/blog/package.json", 1),
    ] {
        let mut crew = Crew::started(in_a_folder(), &[task("1", &[declared], &[])]);
        crew.edits = vec![pb::FileEdit {
            check_change: "the check runs this file".into(),
            ..changes("apps/shop/package.json", &[], &[])
        }];
        crew.earns_approval("1");
        assert_eq!(crew.asks().len(), asks, "{declared}");
    }
    for (other, is_beside) in [("apps/shop/src/a.ts", false), ("apps/shop/src/b.ts", true)] {
        let tasks = [task("1", &["src/a.ts"], &[]), task("2", &[other], &[])];
        let crew = Crew::started(in_a_folder(), &tasks);
        assert_eq!(crew.job("2").is_some(), is_beside, "{other}");
    }
    assert!(crate::globs::may_divide(
        in_a_folder(),
        "src/",
        "apps/shop/src/a.ts"
    ));
    assert!(crate::globs::may_divide(
        in_a_folder(),
        "apps/shop/src/",
        "src/a.ts"
    ));
}
