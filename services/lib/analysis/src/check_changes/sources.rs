//! Source files that keep tests from being found or from failing: by their names, by conditions on
//! compiling them, or by standing in for the test runner.

use std::collections::BTreeMap;

use regex::regex;
use subcrew_proto as pb;

use super::{
    facts::{self, Facts, blocks},
    files::{self, Files, Side, inside},
    reach::Reach,
};
use crate::{
    risks::{is_named_as_test, is_test},
    text::among,
};

const PYTHON_RUNNERS: &str = "pytest _pytest pluggy unittest doctest nose2 tox nox coverage";

pub fn change(path: &str, edit: &pb::FileEdit, files: &Files, reach: &Reach) -> Option<String> {
    let (name, folder) = (files::name(path), files::folder(path));
    let is_new = !files.has(Side::Before, path);
    let why = match () {
        () if !reach.concerns(folder) => return None,
        () if shadows_the_runner(path, files) && !edit.deleted => {
            "it is loaded before the test runner, or in its place"
        }
        () if hides_by_name(edit) => "under its new name, the test runner does not find it",
        () if name == "go.mod" && is_new && !folder.is_empty() && files.had_tests_in(folder) => {
            "it takes this folder's tests out of the module"
        }
        () if path != edit.path || edit.deleted => return None,
        () if name.ends_with("_test.go") && hides_go_tests(edit, files) => {
            "its build tags or its TestMain decide whether tests run"
        }
        () if name.ends_with(".rs") && !is_new && hides_rust_tests(path, edit, files) => {
            "tests that were compiled no longer are, or only under a condition"
        }
        () if is_test(path) && ends_other_tests(edit) && files.had_tests_in("") => {
            "it keeps other tests from running"
        }
        () => return None,
    };
    Some(why.into())
}

fn changed_lines(edit: &pb::FileEdit) -> impl Iterator<Item = &String> {
    edit.hunks
        .iter()
        .flat_map(|hunk| hunk.removed.iter().chain(&hunk.added))
}

fn shadows_the_runner(path: &str, files: &Files) -> bool {
    let module = match path
        .strip_suffix("/__init__.py")
        .or(path.strip_suffix("/__main__.py"))
    {
        Some(package) => package,
        None => path.strip_suffix(".py").unwrap_or_default(),
    };
    // Inside a package it has a longer name.
    let is_on_top = || !files.has(Side::After, &inside(files::folder(module), "__init__.py"));
    let name = files::name(module);
    let is_a_runner = among(PYTHON_RUNNERS, name)
        && !files.has(Side::Before, path)
        && !is_test(files::folder(path));
    (is_a_runner || among("sitecustomize usercustomize", name)) && is_on_top()
        || path.contains("node_modules/.bin/")
}

/// Moving a test out of all test folders is found with the other weakened tests.
fn hides_by_name(edit: &pb::FileEdit) -> bool {
    let ignored_by_go = regex!(
        r"(^|/)([_.]|testdata/)|_(windows|darwin|plan9|js|wasm|freebsd|android|ios|arm|386)_test\.go$"
    );
    let (old, new) = (&*edit.old_path, &*edit.path);
    let is_go_hidden = |path| old.ends_with("_test.go") && ignored_by_go.is_match(path);
    let is_rust_target =
        |path: &str| path.ends_with(".rs") && files::name(files::folder(path)) == "tests";
    is_test(new) && is_named_as_test(old) && !is_named_as_test(new) && !old.ends_with(".rs")
        || is_go_hidden(new) && !is_go_hidden(old)
        || is_rust_target(old) && is_test(new) && !new.ends_with(".rs")
}

fn ends_other_tests(edit: &pb::FileEdit) -> bool {
    let ends =
        regex!(r"^\s*((it|test|describe)\.only\b|f(it|describe)\(\W)|^(os\._exit|pytest\.exit)\(");
    let count = |lines: &Vec<String>| lines.iter().filter(|line| ends.is_match(line)).count();
    edit.hunks
        .iter()
        .any(|hunk| count(&hunk.added) > count(&hunk.removed))
}

fn hides_go_tests(edit: &pb::FileEdit, files: &Files) -> bool {
    let build_tag = regex!(r"^//\s*(go:build|\+build)\s");
    let test_main = regex!(r"^func (TestMain|init)\(");
    let leaves = regex!(r#"Exit\(0\)|^\s*return$|flag\.Set\("test\."#);
    // Setting things up around `m.Run()` is what TestMain is for.
    let read = |text: &str| {
        let main = Vec::from_iter(blocks(text, test_main));
        let has = |words| main.iter().any(|line| line.contains(words));
        let runs_none = (has("func TestMain") && !has(".Run()")).then_some("no test is run");
        Some(Facts::of_lines(
            main.iter()
                .copied()
                .filter(|line| leaves.is_match(line))
                .chain(runs_none),
        ))
    };
    let gains_a_tag = edit
        .hunks
        .iter()
        .flat_map(|hunk| &hunk.added)
        .any(|line| build_tag.is_match(line));
    gains_a_tag && !edit.old_path.is_empty()
        || facts::differ(files, &edit.path, files::folder(&edit.path), read)
}

fn hides_rust_tests(path: &str, edit: &pb::FileEdit, files: &Files) -> bool {
    let telling = regex!(r"\bmod\s|\bcfg|#\[path|/\*");
    if !edit.cut && !changed_lines(edit).any(|line| telling.is_match(line)) {
        return false;
    }
    let [before, after] =
        [Side::Before, Side::After].map(|side| files.text(side, path).unwrap_or_default());
    let (was, now) = (rust_tests(&before, is_test(path)), rust_tests(&after, true));
    let is_gone = |module: &str| {
        let ends = [format!("/{module}.rs"), format!("/{module}/mod.rs")];
        let mut changed = files.changed();
        changed
            .any(|path| ends.iter().any(|end| path.ends_with(end)) && !files.has(Side::After, path))
    };
    let holds_tests = was.len() > 1 || is_test(path);
    was.iter().any(
        |(item, conditions)| match (now.get(item), item.strip_prefix("mod ")) {
            (Some(now), _) => {
                holds_tests && now.iter().any(|condition| !conditions.contains(condition))
            }
            (None, Some(module)) => before.contains(&format!("mod {module};")) && !is_gone(module),
            // A test whose lines are removed is found with the other weakened tests.
            (None, None) => after.contains(&format!("{item}(")) && after.contains("/*"),
        },
    )
}

/// A file's tests and modules of tests, each with the attributes that may keep it from being compiled
/// or run. The file's own are under the empty name.
fn rust_tests(text: &str, all_modules: bool) -> BTreeMap<String, Vec<String>> {
    let comment = regex!(r"(?ms)^\s*/\*.*?\*/|^\s*//.*?$");
    let item_pattern = regex!(
        r"((?:#\[[^\]]*\]\s*)*)(?:pub(?:\([^)]*\))?\s+)?(?:async\s+)?\b(mod|fn)\s+(\w+)|(#!\[[^\]]*\])"
    );
    let condition = regex!(r"^#!?\[(cfg\(|path|cfg_attr\(.*ignore)");
    let mut items = BTreeMap::from([(String::new(), Vec::new())]);
    for found in item_pattern.captures_iter(&comment.replace_all(text, "")) {
        let part = |group| found.get(group).map_or("", |part| part.as_str());
        let attributes: String = [part(1), part(4)].concat().split_whitespace().collect();
        let name = match part(2) {
            "" => String::new(),
            "mod" if all_modules || attributes.contains("test") || part(3).contains("test") => {
                format!("mod {}", part(3))
            }
            "fn" if attributes.contains("test]") || attributes.contains("test(") => {
                format!("fn {}", part(3))
            }
            _ => continue,
        };
        let conditions = attributes
            .split_inclusive(']')
            .filter(|one| condition.is_match(one) && !one.ends_with("[cfg(test)]"));
        items
            .entry(name)
            .or_default()
            .extend(conditions.map(String::from));
    }
    items
}
