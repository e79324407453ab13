use super::{folder_with, read};
use crate::template::{template, template_with};

#[track_caller]
fn recognises(files: &[(&str, &str)], check: &str, setup: &str) {
    let template = template(folder_with(files).path());
    let config = read(&template.text).unwrap().config;
    assert_eq!(template.check.unwrap(), check);
    assert_eq!(
        (&*config.check, &*config.workspace.unwrap().setup),
        (check, setup)
    );
}

#[test]
fn each_kind_of_project_gets_its_commands() {
    let cargo = ("Cargo.toml", "[package]");
    recognises(&[cargo], "cargo test", "");
    recognises(
        &[("Cargo.toml", "[workspace]")],
        "cargo test --workspace",
        "",
    );
    recognises(&[("go.mod", "")], "go test ./...", "");
    recognises(&[("pom.xml", "")], "mvn -B test", "");
    recognises(
        &[("build.gradle", ""), ("gradlew", "")],
        "./gradlew --no-daemon test",
        "",
    );

    let node = (
        "package.json",
        "\u{feff}{\"scripts\": {\"test\": \"jest\"}}",
    );
    let npm = ("package-lock.json", "");
    recognises(&[node], "npm test", "npm install --no-package-lock");
    recognises(
        &[node, ("pnpm-lock.yaml", "")],
        "pnpm test",
        "pnpm install --frozen-lockfile",
    );
    recognises(
        &[node, ("yarn.lock", "")],
        "yarn test",
        "yarn install --frozen-lockfile",
    );
    recognises(&[cargo, node, npm], "cargo test && npm test", "npm ci");

    let classes = ("tests/test_a.py", "class A(unittest.TestCase): ...");
    recognises(&[classes], "python3 -m unittest discover -s tests", "");
    recognises(
        &[classes, ("tests/test_b.py", "def test_b(): ...")],
        "python3 -m pytest",
        "",
    );
    let uv = [("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")];
    recognises(&uv, "uv run python -m pytest", "uv sync --frozen");

    recognises(
        &[node, npm, ("Makefile", "test: build\r\n")],
        "make test",
        "npm ci",
    );
    recognises(&[("justfile", "test *args:\n")], "just test", "");
    recognises(&[("Makefile", "check:\n")], "make check", "");
    recognises(
        &[cargo, ("Makefile", "check:\ntest := 1\ntest-all:\n")],
        "cargo test",
        "",
    );
}

#[test]
fn the_formatter_and_the_linter_are_those_that_the_project_uses_and_the_machine_has() {
    let finds = |files: &[(&str, &str)], installed: &str| {
        let is_installed = |program: &str| installed.split(' ').any(|it| it == program);
        let text = template_with(folder_with(files).path(), &is_installed).text;
        let config = read(&text).unwrap().config;
        [config.workspace.unwrap().format, config.check]
    };
    let (cargo, rust) = (("Cargo.toml", "[package]"), "cargo-fmt cargo-clippy");
    assert_eq!(finds(&[cargo], rust), ["cargo fmt", "cargo test"]);
    assert_eq!(
        finds(&[cargo, ("clippy.toml", "")], rust)[1],
        "cargo test && cargo clippy --workspace --all-targets"
    );
    assert_eq!(
        finds(&[cargo, ("Makefile", "fmt:\nlint:\n")], rust),
        ["make fmt", "cargo test && make lint"]
    );
    let ruff = ("pyproject.toml", "[tool.ruff]\n[tool.pytest]");
    assert_eq!(finds(&[ruff], ""), ["", "python3 -m pytest"]);
    assert_eq!(
        finds(&[ruff], "ruff"),
        ["ruff format", "python3 -m pytest && ruff check --no-fix"]
    );
    assert_eq!(
        finds(&[ruff, ("uv.lock", "name = \"ruff\"")], "")[0],
        "uv run ruff format"
    );
    let node = r#"{"scripts": {"test": "jest", "format": "prettier --check .", "lint": "eslint ."},
                   "devDependencies": {"prettier": "3"}}"#;
    assert_eq!(
        finds(&[("package.json", node)], ""),
        ["npx --no -- prettier --write .", "npm test && npm run lint"]
    );
}

#[test]
fn a_project_that_is_not_recognised_cannot_run_until_its_check_is_chosen() {
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let template = template(folder_with(&[("package.json", placeholder)]).path());
    assert_eq!(template.check, None);
    let error = read(&template.text).unwrap_err();
    assert!(error.to_string().ends_with("`check` is missing"));
}

#[test]
fn the_commented_values_are_valid_and_are_the_defaults() {
    let text = template(folder_with(&[("go.mod", "")]).path()).text;
    let uncommented = text.lines().map(|line| match line.strip_prefix("# ") {
        Some(setting) if setting.starts_with("prompts") => line,
        Some(setting) if setting.contains(" = ") => setting,
        _ => line,
    });
    let all = read(&uncommented.collect::<Vec<_>>().join("\n"))
        .unwrap()
        .config;
    let defaults = read(&text).unwrap().config;
    let examples = subcrew_proto::Limits {
        starts_per_minute: 30,
        spend_usd: 20.0,
        stall_timeout_ms: 600_000,
        checks: 1,
        ..defaults.limits.unwrap()
    };
    assert_eq!(all.limits, Some(examples));
    assert_eq!((all.gates.len(), defaults.gates.len()), (1, 0));
    assert_eq!(all.agents[0].small_model, defaults.agents[0].small_model);
    let (all, defaults) = (all.workspace.unwrap(), defaults.workspace.unwrap());
    assert_eq!(all.copy, [".env"]);
    assert_eq!(
        (all.sandbox, all.check_timeout_ms),
        (defaults.sandbox, defaults.check_timeout_ms)
    );
}
