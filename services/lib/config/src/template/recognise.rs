//! The commands that test and prepare a project, judged by the files at its root.

use std::{fs, path::Path};

use crate::read_text;

pub struct Commands {
    pub check: String,
    pub setup: Option<String>,
}

pub const JUSTFILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];
pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
pub const NODE_LOCKS: [&str; 5] = [
    "bun.lock",
    "bun.lockb",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
];

pub struct Root<'a>(pub &'a Path);

impl Root<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    /// The nearest folder of the repository that has one of these files, and how far up it lies.
    /// Without any, this folder.
    pub fn nearest_with(&self, names: &[&str]) -> (Root<'_>, usize) {
        let depth = self.0.ancestors().position(|it| it.join(".git").exists());
        let folders = self.0.ancestors().map(Root).zip(0..=depth.unwrap_or(0));
        let mut found = folders.filter(|(folder, _)| names.iter().any(|name| folder.has(name)));
        found.next().unwrap_or((Root(self.0), 0))
    }

    /// Empty for a file that is missing.
    pub fn text(&self, name: &str) -> String {
        read_text(&self.0.join(name)).unwrap_or_default()
    }

    /// The text of each Python test file in `folder`.
    fn python_tests(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.join(folder)).into_iter().flatten();
        let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        names
            .filter(|name| name.starts_with("test") && name.ends_with(".py"))
            .map(|name| self.text(&format!("{folder}/{name}")))
            .collect()
    }

    /// Whether one of these make or just files has a rule of this name.
    pub fn has_rule(&self, files: &[&str], rule: &str) -> bool {
        let defines = |line: &str| {
            let Some((head, rest)) = line.split_once(':') else {
                return false;
            };
            let name = head.trim_start_matches('@').split(' ').next();
            name == Some(rule) && !rest.starts_with(['=', ':']) && !head.contains(" =")
        };
        files
            .iter()
            .any(|file| self.text(file).lines().any(defines))
    }
}

pub fn commands(root: &Path) -> Option<Commands> {
    let root = Root(root);
    let languages: Vec<_> = [cargo, go, jvm, node, python]
        .iter()
        .filter_map(|recognise| recognise(&root))
        .collect();
    let setups: Vec<_> = languages
        .iter()
        .filter_map(|found| found.setup.as_deref())
        .collect();
    let setup = (!setups.is_empty()).then(|| setups.join(" && "));
    // A rule that the project's authors wrote knows more than its languages' conventions do.
    let check = task_runner(&root, !languages.is_empty()).unwrap_or_else(|| {
        let checks: Vec<_> = languages.iter().map(|found| found.check.as_str()).collect();
        checks.join(" && ")
    });
    (!check.is_empty()).then_some(Commands { check, setup })
}

fn only(check: &str) -> Commands {
    Commands {
        check: check.into(),
        setup: None,
    }
}

fn task_runner(root: &Root, has_language: bool) -> Option<String> {
    if root.has_rule(&JUSTFILES, "test") {
        Some("just test".into())
    } else if root.has_rule(&MAKEFILES, "test") {
        Some("make test".into())
    } else if !has_language && root.has_rule(&MAKEFILES, "check") {
        // Beside a language's own tests, `check` is often a linter that runs none of them.
        Some("make check".into())
    } else {
        None
    }
}

fn cargo(root: &Root) -> Option<Commands> {
    root.has("Cargo.toml").then(|| {
        if root.text("Cargo.toml").contains("[workspace") {
            only("cargo test --workspace")
        } else {
            only("cargo test")
        }
    })
}

fn go(root: &Root) -> Option<Commands> {
    root.has("go.mod").then(|| only("go test ./..."))
}

fn jvm(root: &Root) -> Option<Commands> {
    let tools = [
        ("gradlew", "./gradlew --no-daemon test"),
        ("mvnw", "./mvnw -B test"),
        ("build.gradle", "gradle --no-daemon test"),
        ("build.gradle.kts", "gradle --no-daemon test"),
        ("pom.xml", "mvn -B test"),
    ];
    let found = tools.iter().find(|(file, _)| root.has(file));
    found.map(|(_, check)| only(check))
}

fn node(root: &Root) -> Option<Commands> {
    let package: serde_json::Value = serde_json::from_str(&root.text("package.json")).ok()?;
    // `npm init` writes a test script that only fails.
    let script = package["scripts"]["test"].as_str()?;
    if script.trim().is_empty() || script.contains("no test specified") {
        return None;
    }
    // A member of a workspace is installed with the others, where their lock file lies.
    let (top, up) = root.nearest_with(&NODE_LOCKS);
    let (check, setup) = if top.has("pnpm-lock.yaml") {
        ("pnpm test", "pnpm install --frozen-lockfile")
    } else if top.has("yarn.lock") && top.has(".yarnrc.yml") {
        ("yarn test", "yarn install --immutable")
    } else if top.has("yarn.lock") {
        ("yarn test", "yarn install --frozen-lockfile")
    } else if top.has("bun.lock") || top.has("bun.lockb") {
        ("bun run test", "bun install --frozen-lockfile")
    } else if top.has("package-lock.json") {
        ("npm test", "npm ci")
    } else {
        // A lock file that `setup` wrote would be committed with the first task.
        ("npm test", "npm install --no-package-lock")
    };
    Some(Commands {
        check: check.into(),
        setup: Some(match up {
            0 => setup.into(),
            _ => format!("(cd {} && {setup})", vec![".."; up].join("/")),
        }),
    })
}

fn python(root: &Root) -> Option<Commands> {
    let manifests = [
        "pyproject.toml",
        "setup.cfg",
        "setup.py",
        "tox.ini",
        "requirements.txt",
        "requirements-dev.txt",
    ];
    let pytest = ["pytest.ini", "conftest.py", "tests/conftest.py"]
        .iter()
        .any(|file| root.has(file))
        || manifests
            .iter()
            .any(|file| root.text(file).contains("pytest"));
    let runner = if pytest {
        "pytest".into()
    } else {
        let (folder, tests) = ["tests", "test", "."]
            .into_iter()
            .map(|folder| (folder, root.python_tests(folder)))
            .find(|(_, tests)| !tests.is_empty())?;
        // Where its tests are plain functions, unittest finds none, and older versions call that a pass.
        if tests.iter().all(|text| text.contains("TestCase")) {
            format!("unittest discover -s {folder}")
        } else {
            "pytest".into()
        }
    };
    let (python, setup) = if root.nearest_with(&["uv.lock"]).0.has("uv.lock") {
        ("uv run python", Some("uv sync --frozen"))
    } else if root.has("poetry.lock") {
        ("poetry run python", Some("poetry install"))
    } else {
        ("python3", None)
    };
    Some(Commands {
        check: format!("{python} -m {runner}"),
        setup: setup.map(String::from),
    })
}
