//! The files from which test runners and build tools learn what to run, and what in each says so.

use std::sync::LazyLock;

use regex::{Regex, regex};
use serde_json::Value;

use super::{
    cargo,
    facts::{self, Facts, blocks, code_lines},
    files::{self, Files},
    reach::Reach,
};
use crate::text::{among, pattern};

/// The tools of a setting that counts whatever the check is, since a script may hide its test runner.
const ANY: &str = "";

enum Reading {
    Whole,
    /// The lines that match, and those indented below them.
    Blocks(&'static str),
    /// What the pattern's first group captures is a list that may grow.
    Members(&'static str),
    /// By JSON pointers. One that ends in `+` names a list that may grow.
    Json(&'static str),
    Toml(&'static str),
    /// The sections whose names begin so.
    Ini(&'static str),
    Other(fn(&str) -> Facts),
}
use Reading::*;

/// The end of a file's path, the tools that the check must use for it to count, and how it is read.
#[rustfmt::skip]
const SETTINGS: &[(&str, &str, Reading)] = &[
    (r"package\.json", ANY, Json("/jest /mocha /ava /tap /c8 /nyc /wireit /workspaces+ /workspaces/packages+")),
    (r"package\.json", "eslint", Json("/eslintConfig /eslintIgnore")),
    (r"(jest|vitest|playwright|cypress|ava|karma|wdio)[\w.-]*\.(config|conf|workspace|projects)(\.[\w-]+)*\.([cm]?[jt]s|json)", ANY, Whole),
    (r"\.mocharc(\.\w+)?|mocha\.opts|\.taprc|\.(nyc|c8)rc(\.\w+)?|jasmine\.(json|mjs)|\.rspec|phpunit\.xml(\.dist)?", ANY, Whole),
    (r"vite\.config\.[cm]?[jt]s", ANY, Blocks(r"\btest\W?\s*:")),
    (r"((jest|vitest|test)[.-]setup|setupTests)\.[cm]?[jt]sx?", ANY, Blocks(r"process\.exit|global\w*\.(it|test|describe|expect)\b")),
    (r"pnpm-workspace\.yaml", ANY, Other(pnpm_workspace)),
    (r"\.npmrc|\.yarnrc(\.yml)?", ANY, Blocks(r"(?i)^\s*(script.?shell|shell.?emulator|node.?options|ignore.?scripts|if.?present|enable.?pre.?post|(include.)?workspace|filter|yarn.?path)")),
    (r"bunfig\.toml", ANY, Toml("/test /run /preload")),
    (r"deno\.json", "deno", Json("/test /exclude /tasks+")),
    (r"composer\.json", "composer", Json("/scripts+")),
    (r"turbo\.jsonc?|nx\.json|lerna\.json", "turbo nx lerna", Blocks(r#""(test[\w:-]*|packages)"\s*:"#)),
    (r"project\.json", "nx", Json("/targets+")),
    (r"tsconfig[\w.-]*\.json", "tsc vue-tsc", Blocks(r#""(exclude|files|strict\w*|no[A-Z]\w*|checkJs)"\s*:"#)),
    (r"\.eslintrc(\.\w+)?|eslint\.config\.\w+|\.eslintignore", "eslint", Whole),
    (r"biome\.jsonc?", "biome", Whole),
    (r"\.prettierignore", "prettier", Whole),

    (r"\.?pytest\.ini|tox\.ini|setup\.cfg", ANY, Ini("pytest tool:pytest aliases nosetests")),
    (r"\.?pytest\.toml", ANY, Whole),
    (r"pyproject\.toml", ANY, Toml("/tool/pytest /project/entry-points/pytest11")),
    (r"tox\.ini|setup\.cfg", "tox", Ini("tox testenv")),
    (r"tox\.toml", "tox", Whole),
    (r"pyproject\.toml", "tox", Toml("/tool/tox")),
    (r"pyproject\.toml", "poe pdm hatch task", Toml("/tool/poe/tasks+ /tool/pdm/scripts+ /tool/taskipy/tasks+ /tool/hatch/envs/default/scripts+ /tool/hatch/envs/test/scripts+")),
    (r"pyproject\.toml", "ruff", Toml("/tool/ruff")),
    (r"pyproject\.toml", "mypy pyright", Toml("/tool/mypy /tool/pyright")),
    (r"pyproject\.toml", "coverage --cov", Toml("/tool/coverage")),
    (r"\.?ruff\.toml", "ruff", Whole),
    (r"\.?mypy\.ini|\.flake8|setup\.cfg|tox\.ini", "mypy flake8", Ini("mypy flake8")),
    (r"\.coveragerc|setup\.cfg", "coverage --cov", Ini("run report coverage")),
    (r"noxfile\.py", "nox", Other(noxfile)),
    (r"conftest\.py|tests?/(\w+/)*__init__\.py", ANY, Blocks(r"(?x)
        collect_ignore | \bload_tests\b | \bSkipTest\b | \b(skip|skipif|xfail|importorskip|_?exit)\b\s*[(,)] | mark\.(skip|xfail)
        | \bpytest_(ignore_collect|collect|pycollect|runtest|pyfunc|sessionfinish|cmdline|load_initial|deselected|itemcollected|report_teststatus)
        | \bconfig\.(option\.\w+|args)\s*=[^=]")),

    (r"\.cargo/config(\.toml)?", ANY, Toml("/alias+ /target /env /build/rustflags /build/rustdocflags /build/rustc /build/rustdoc /build/rustc-wrapper /build/rustc-workspace-wrapper /build/target /profile /include")),
    (r"\.cargo/config(\.toml)?", ANY, Toml("/alias/nextest /alias/clippy /alias/fmt /alias/llvm-cov /alias/t")),
    (r"\.config/nextest\.toml", ANY, Whole),
    (r"\.?clippy\.toml", "clippy", Whole),
    (r"Cargo\.toml", "clippy", Toml("/lints /workspace/lints")),

    (r"go\.work", ANY, Members(r"(?m)^\s*(?:use\s+)?(\.\S*)\s*$")),
    (r"\.golangci\.\w+", "golangci-lint", Whole),
    (r"build\.gradle(\.kts)?", ANY, Blocks(r#"^\s*(tasks\.)?(test|check)\b\s*[{.]|\bTest\b|["'](test|check)["']|ignoreFailures|excludedTaskNames|\bsourceSets\b"#)),
    (r"settings\.gradle(\.kts)?", ANY, Members(r#"["'](:?[\w:-]+)["']"#)),
    (r"settings\.gradle(\.kts)?|gradle\.properties", ANY, Blocks(r"(?i)excludedTaskNames|^[\w.]*(skip|test)[\w.]*\s*=")),
    (r"pom\.xml", ANY, Other(pom)),
    (r"\.mvn/(maven|jvm)\.config", ANY, Whole),
    (r"CMakeLists\.txt", "ctest", Members(r"(?i)\b((?:add_test|add_subdirectory|enable_testing)\s*\([^)]*\))")),
    (r"Rakefile", "rake", Whole),
    (r"[Tt]askfile\.ya?ml", "task", Whole),
    (r"\.gitattributes", ANY, Other(attributes)),
];

pub fn change(path: &str, files: &Files, reach: &Reach) -> Option<String> {
    static PATHS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let ends = SETTINGS
            .iter()
            .map(|(end, ..)| pattern(&format!("(?-u)(^|/)({end})$")));
        ends.collect()
    });
    let folder = match files::folder(path) {
        own if among(".cargo .config .mvn", files::name(own)) => files::folder(own),
        own => own,
    };
    let applies = |((_, tools, _), end): &(&(&str, &str, Reading), &Regex)| {
        end.is_match(path) && (*tools == ANY || reach.uses(tools))
    };
    let mut settings = SETTINGS.iter().zip(PATHS.iter()).filter(applies);
    let changes = reach.concerns(folder)
        && (settings.any(|((.., reading), _)| {
            facts::differ(files, path, folder, |text| read(reading, text))
        }) || files::name(path) == "Cargo.toml" && cargo::differs(files, path));
    changes.then(|| "it changes which tests are found, or how the check runs them".into())
}

fn read(reading: &Reading, text: &str) -> Option<Facts> {
    Some(match reading {
        Whole => Facts::of_lines(code_lines(text)),
        Blocks(start) => Facts::of_lines(blocks(text, &pattern(start))),
        Members(member) => members(text, &pattern(member)),
        Json(pointers) => pick(facts::json(text)?, pointers),
        Toml(pointers) => pick(facts::toml(text)?, pointers),
        Ini(sections) => ini(text, sections),
        Other(read) => read(text),
    })
}

fn pick(mut document: Value, pointers: &str) -> Facts {
    // Registering a marker for a new test selects nothing.
    for table in ["/tool/pytest/ini_options", "/tool/pytest"] {
        if let Some(Value::Object(options)) = document.pointer_mut(table) {
            options.remove("markers");
        }
    }
    let mut facts = Facts::default();
    for pointer in pointers.split(' ') {
        match pointer.strip_suffix('+') {
            Some(list) => facts.keep(
                document
                    .pointer(list)
                    .filter(|list| list["packages"].is_null()),
            ),
            None => facts.fix(pointer, document.pointer(pointer)),
        }
    }
    facts
}

fn members(text: &str, member: &Regex) -> Facts {
    let code = Vec::from_iter(code_lines(text)).join("\n");
    let mut facts = Facts::default();
    member
        .captures_iter(&code)
        .for_each(|found| facts.keep_item(&found[1]));
    facts
}

fn ini(text: &str, sections: &str) -> Facts {
    let (mut in_section, mut in_list) = (false, false);
    Facts::of_lines(code_lines(text).filter(|line| {
        if let Some(name) = line.strip_prefix('[') {
            in_section = sections.split(' ').any(|start| name.starts_with(start));
        }
        if !line.starts_with([' ', '\t']) {
            in_list = among(
                "markers deps",
                line.split(['=', ':']).next().unwrap_or_default().trim(),
            );
        }
        in_section && !in_list
    }))
}

fn noxfile(text: &str) -> Facts {
    Facts::of_lines(
        code_lines(text).filter(|line| !line.trim_start().starts_with("session.install(")),
    )
}

fn pnpm_workspace(text: &str) -> Facts {
    let packages = regex!("^packages:");
    let shell = regex!("^(scriptShell|shellEmulator|nodeOptions|enablePrePostScripts):");
    let mut facts = Facts::of_lines(blocks(text, shell));
    let words = blocks(text, packages).flat_map(|line| line.split([' ', ',', '[', ']', '"', '\'']));
    words
        .filter(|word| !matches!(*word, "" | "-"))
        .for_each(|word| facts.keep_item(word));
    facts
}

fn pom(text: &str) -> Facts {
    let settings = regex!(
        r"(?sx) <artifactId>maven-(surefire|failsafe)-plugin</artifactId> .*? </plugin>
            | <(skip\w*|maven\.test\.[\w.]+|test|testFailureIgnore|testSourceDirectory|excludedGroups)> [^<]*"
    );
    let found = settings
        .find_iter(text)
        .flat_map(|found| found.as_str().lines());
    Facts {
        kept: members(text, regex!("<module>([^<]*)")).kept,
        ..Facts::of_lines(found.filter(|line| !line.trim_start().starts_with("<version>")))
    }
}

/// These make what is checked out, or merged, differ from what the diff shows.
fn attributes(text: &str) -> Facts {
    let alters = regex!(
        r"\s[-!]?(filter|ident|working-tree-encoding|merge|export-ignore|export-subst)\b|\s-diff\b"
    );
    Facts::of_lines(blocks(text, alters))
}
