//! Imports run one way: between the workspace's crates, and between the layers of this one.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

const HERE: &str = env!("CARGO_MANIFEST_DIR");

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let files = |path: PathBuf| match path.is_dir() {
        true => files_under(&path),
        false => vec![path],
    };
    paths.flat_map(files).collect()
}

fn manifest(folder: &Path) -> toml::Table {
    let text = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    text.parse().unwrap()
}

/// Crates are named by their folders.
fn crate_may_import(user: &str, used: &str) -> bool {
    const PURE: [&str; 4] = [
        "proto",
        "services/lib/analysis",
        "services/lib/view",
        "services/lib/domain",
    ];
    let is_library = used == "proto" || used.starts_with("services/lib/");
    match (user, used) {
        _ if let Some(place) = PURE.iter().position(|&it| it == user) => {
            PURE[..place].contains(&used)
        }
        // These two start the other services.
        ("services/cli" | "services/daemon", _) => {
            used.starts_with("services/") && used != "services/cli" || is_library
        }
        ("services/gateway", "services/web") => true,
        _ => is_library,
    }
}

#[test]
fn crates_import_one_way() {
    let root = Path::new(HERE).join("../../..");
    let mut crates = BTreeMap::new();
    for parent in ["", "services/", "services/lib/"] {
        for entry in fs::read_dir(root.join(parent)).unwrap() {
            let folder = format!("{parent}{}", entry.unwrap().file_name().display());
            if root.join(&folder).join("Cargo.toml").exists() {
                let manifest = manifest(&root.join(&folder));
                let name = manifest["package"]["name"].as_str().unwrap().to_owned();
                crates.insert(name, (folder, manifest));
            }
        }
    }
    let (mut seen, mut wrong) = (0, Vec::new());
    for (user, manifest) in crates.values() {
        let targets = manifest.get("target").and_then(toml::Value::as_table);
        let targets = targets.into_iter().flat_map(toml::Table::values);
        let tables = targets.filter_map(toml::Value::as_table).chain([manifest]);
        // A crate's tests may use any crate.
        let lists = tables.flat_map(|it| [it.get("dependencies"), it.get("build-dependencies")]);
        let names = lists.flatten().flat_map(|it| it.as_table().unwrap().keys());
        for (used, _) in names.filter_map(|name| crates.get(name)) {
            seen += 1;
            if !crate_may_import(user, used) {
                wrong.push(format!("{user} imports {used}"));
            }
        }
    }
    assert!(seen > crates.len(), "the manifests were not understood");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Layer {
    State,
    Apply,
    RulesAndWording,
}

/// `path` begins with `crate`, or with another crate's name.
fn layer(path: &[&str]) -> Layer {
    match path {
        ["crate", "board" | "Board" | "ids", ..] | ["crate", _, "state", ..] => Layer::State,
        ["crate", "apply", ..] | ["crate", _, "apply", ..] => Layer::Apply,
        _ => Layer::RulesAndWording,
    }
}

/// Reads the path, or the tree of paths, that `text` begins with. Returns the text after it.
fn read_paths<'a>(
    mut text: &'a str,
    mut path: Vec<&'a str>,
    all: &mut Vec<Vec<&'a str>>,
) -> &'a str {
    loop {
        if let Some(mut rest) = text.strip_prefix('{') {
            while !rest.trim_start().starts_with('}') {
                rest = read_paths(rest.trim_start(), path.clone(), all);
                rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
            }
            return &rest.trim_start()[1..];
        }
        let rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        match &text[..text.len() - rest.len()] {
            "super" => drop(path.pop()),
            "crate" => path.truncate(1),
            "subcrew_view" => path = vec!["subcrew_view"],
            name => path.push(name),
        }
        let Some(more) = rest.strip_prefix("::") else {
            all.push(path);
            return rest;
        };
        text = more;
    }
}

#[test]
fn state_knows_no_apply_and_apply_knows_no_rule_or_wording() {
    let source = Path::new(HERE).join("src");
    let (mut seen, mut wrong) = (0, Vec::new());
    for file in files_under(&source) {
        let name = file.strip_prefix(&source).unwrap().with_extension("");
        let mut module = vec!["crate"];
        module.extend(name.iter().map(|part| part.to_str().unwrap()));
        let own = layer(&module);
        if own == Layer::RulesAndWording {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        let code = text.lines().filter(|line| !line.trim().starts_with("//"));
        let code = Vec::from_iter(code).join("\n");
        let mut paths = Vec::new();
        for start in ["crate::", "super::", "subcrew_view"] {
            for (at, _) in code.match_indices(start) {
                if !code[..at].ends_with("::") {
                    read_paths(&code[at..], module.clone(), &mut paths);
                }
            }
        }
        seen += paths.len();
        for path in paths.iter().filter(|path| layer(path) > own) {
            let (file, path) = (name.display(), path.join("::"));
            wrong.push(format!("{file}.rs is {own:?}, and imports {path}"));
        }
    }
    assert!(seen > 50, "the sources were not understood");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
