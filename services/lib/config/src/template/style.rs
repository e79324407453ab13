//! A project's formatter and linter, judged by the settings and scripts that it has for them.

use std::path::Path;

use super::recognise::{JUSTFILES, MAKEFILES, NODE_LOCKS, Root};

#[derive(Default)]
pub struct Tools {
    pub format: Option<String>,
    pub lint: Option<String>,
}

/// Whether a program is on `PATH`. One that `setup` installs need not be.
type IsInstalled<'a> = &'a dyn Fn(&str) -> bool;

pub fn tools(root: &Path, is_installed: IsInstalled) -> Tools {
    let root = Root(root);
    let languages = [cargo, go, node, python].map(|recognise| recognise(&root, is_installed));
    let all = |pick: fn(&Tools) -> Option<&str>| {
        let commands = Vec::from_iter(languages.iter().filter_map(pick));
        (!commands.is_empty()).then(|| commands.join(" && "))
    };
    Tools {
        format: rule(&root, &["fmt", "format"]).or(all(|it| it.format.as_deref())),
        lint: rule(&root, &["lint"]).or(all(|it| it.lint.as_deref())),
    }
}

/// A rule that the project's authors wrote knows more than its languages' conventions do.
fn rule(root: &Root, names: &[&str]) -> Option<String> {
    let runners = [("just", JUSTFILES), ("make", MAKEFILES)];
    runners.into_iter().find_map(|(runner, files)| {
        let name = names.iter().find(|name| root.has_rule(&files, name))?;
        Some(format!("{runner} {name}"))
    })
}

fn has_any(root: &Root, names: &[&str]) -> bool {
    let (nearest, _) = root.nearest_with(names);
    names.iter().any(|name| nearest.has(name))
}

fn cargo(root: &Root, is_installed: IsInstalled) -> Tools {
    let manifest = root.text("Cargo.toml");
    let uses_clippy =
        manifest.contains("lints.clippy") || has_any(root, &["clippy.toml", ".clippy.toml"]);
    let given = |program, command: &str| {
        (!manifest.is_empty() && is_installed(program)).then(|| command.into())
    };
    Tools {
        format: given("cargo-fmt", "cargo fmt"),
        lint: given("cargo-clippy", "cargo clippy --workspace --all-targets")
            .filter(|_| uses_clippy),
    }
}

fn go(root: &Root, is_installed: IsInstalled) -> Tools {
    let is_set_up = has_any(root, &[".golangci.yml", ".golangci.yaml", ".golangci.toml"]);
    let given = |program, command: &str| {
        (root.has("go.mod") && is_installed(program)).then(|| command.into())
    };
    Tools {
        format: given("gofmt", "go fmt ./..."),
        lint: given("golangci-lint", "golangci-lint run").filter(|_| is_set_up),
    }
}

fn node(root: &Root, _: IsInstalled) -> Tools {
    let package: serde_json::Value =
        serde_json::from_str(&root.text("package.json")).unwrap_or_default();
    let (top, _) = root.nearest_with(&NODE_LOCKS);
    let (run, exec) = match () {
        () if top.has("pnpm-lock.yaml") => ("pnpm run", "pnpm exec"),
        () if top.has("yarn.lock") => ("yarn run", "yarn run"),
        () if top.has("bun.lock") || top.has("bun.lockb") => ("bun run", "bun run"),
        () => ("npm run", "npx --no --"),
    };
    let script = |name: &str, unfit: &[&str]| {
        let script = package["scripts"][name].as_str()?;
        (!unfit.iter().any(|flag| script.contains(flag))).then(|| format!("{run} {name}"))
    };
    let tool = |name: &str, command: &str| {
        let is_used = ["devDependencies", "dependencies"]
            .iter()
            .any(|it| package[it][name].is_string());
        is_used.then(|| format!("{exec} {command}"))
    };
    Tools {
        format: (["format", "fmt"].iter())
            .find_map(|name| script(name, &["--check", "--list-different"]))
            .or(tool("@biomejs/biome", "biome format --write ."))
            .or(tool("prettier", "prettier --write .")),
        // A check that mends what it finds would pass a commit that has the fault.
        lint: script("lint", &["--fix", "--write"])
            .or(tool("@biomejs/biome", "biome lint ."))
            .or(tool("eslint", "eslint .")),
    }
}

fn python(root: &Root, is_installed: IsInstalled) -> Tools {
    let (project, hooks) = (
        root.text("pyproject.toml"),
        root.text(".pre-commit-config.yaml"),
    );
    let locks = [("uv.lock", "uv run"), ("poetry.lock", "poetry run")];
    let command = |program: &str, arguments: &str| {
        let is_locked = |lock| {
            root.nearest_with(&[lock])
                .0
                .text(lock)
                .contains(&format!("name = \"{program}\""))
        };
        match locks.iter().find(|(lock, _)| is_locked(lock)) {
            Some((_, run)) => Some(format!("{run} {program} {arguments}")),
            None => is_installed(program).then(|| format!("{program} {arguments}")),
        }
    };
    let uses_ruff = project.contains("[tool.ruff")
        || has_any(root, &["ruff.toml", ".ruff.toml"])
        || hooks.contains("id: ruff");
    let uses_black = project.contains("[tool.black") || hooks.contains("id: black");
    let uses_flake8 = root.has(".flake8")
        || ["setup.cfg", "tox.ini"]
            .iter()
            .any(|it| root.text(it).contains("[flake8]"));
    Tools {
        format: match () {
            () if uses_black => command("black", "-q ."),
            () if uses_ruff => command("ruff", "format"),
            () => None,
        },
        lint: match () {
            () if uses_ruff => command("ruff", "check --no-fix"),
            () if uses_flake8 => command("flake8", "--extend-exclude .venv,venv"),
            () => None,
        },
    }
}
