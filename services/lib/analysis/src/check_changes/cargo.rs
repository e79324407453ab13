//! What a `Cargo.toml` says of which tests are built and run.

use serde_json::Value;

use super::{
    facts::{self, Facts},
    files::{self, Files, Side, inside},
};

const FIXED: [&str; 11] = [
    "/package/autotests",
    "/package/autolib",
    "/package/autobins",
    "/lib/test",
    "/lib/doctest",
    "/lib/harness",
    "/workspace/exclude",
    "/profile/dev/debug-assertions",
    "/profile/dev/overflow-checks",
    "/profile/test/debug-assertions",
    "/profile/test/overflow-checks",
];

pub fn differs(files: &Files, path: &str) -> bool {
    let folder = files::folder(path);
    let had = |file: &str| files.has(Side::Before, &inside(folder, file));
    facts::differ(files, path, folder, |text| {
        Some(read(&facts::toml(text)?, had))
    })
}

fn read(manifest: &Value, had: impl Fn(&str) -> bool) -> Facts {
    let mut facts = Facts::default();
    for pointer in FIXED {
        facts.fix(pointer, manifest.pointer(pointer));
    }
    for list in [
        "/workspace/members",
        "/workspace/default-members",
        "/features/default",
    ] {
        let items = manifest
            .pointer(list)
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        // A default dependency may go. A feature of the package's own may guard tests.
        let items = items
            .filter_map(Value::as_str)
            .filter(|item| !item.starts_with("dep:"));
        facts
            .kept
            .extend(items.map(|item| format!("{list} {item}")));
    }
    let has_defaults = manifest.pointer("/workspace/default-members").is_some();
    facts
        .fixed
        .extend(has_defaults.then(|| "default-members".into()));

    for (kind, home) in [("test", "tests"), ("bin", "src/bin")] {
        for target in manifest[kind].as_array().into_iter().flatten() {
            let name = target["name"].as_str().unwrap_or_default();
            let main = (kind == "bin" && target["name"] == manifest["package"]["name"])
                .then(|| "src/main.rs".into());
            let usual = [
                Some(format!("{home}/{name}.rs")),
                Some(format!("{home}/{name}/main.rs")),
                main,
            ];
            let usual = usual.into_iter().flatten().find(|file| had(file));
            let path = target["path"].as_str();
            // A new target's settings hide no test that there was.
            if usual.is_none() && !path.is_some_and(&had) {
                continue;
            }
            for key in ["test", "harness", "required-features"] {
                facts.fix(&format!("{name} {key}"), target.get(key));
            }
            match (kind, &usual) {
                ("test", None) => facts.kept.extend(path.map(String::from)),
                ("test", Some(usual)) if path != Some(usual) => facts.fix(name, target.get("path")),
                _ if manifest["package"]["autotests"] == false => facts.kept.extend(usual),
                _ => {}
            }
        }
    }
    facts
}
