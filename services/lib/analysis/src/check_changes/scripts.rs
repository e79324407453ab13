//! The scripts of a `package.json`, and the tools that run them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    facts,
    files::{self, inside},
    reach::{Reach, WHOLE, values},
};
use crate::{glob, text::among};

const MANIFEST: &str = "package.json";
const IN_EVERY_PACKAGE: &str =
    "-r --recursive -w -ws --ws --workspace --workspaces -F --filter workspace workspaces";
const ON_INSTALL: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];
/// What `npm init` writes.
const PLACEHOLDER: &str = "no test specified";

impl Reach<'_> {
    /// Each word that is the name of a script is taken to run it.
    pub fn run_package_tool(&mut self, tool: &str, arguments: &[String], folder: &str) {
        let has = |words| {
            arguments
                .iter()
                .any(|word| among(words, word.split('=').next().unwrap_or(word)))
        };
        let operands = arguments.iter().take_while(|word| *word != "--");
        let mut names: Vec<&str> = operands
            .filter(|word| !word.starts_with('-'))
            .map(String::as_str)
            .collect();
        let is_everywhere = match tool {
            "npm" | "pnpm" | "yarn" | "bun" => has(IN_EVERY_PACKAGE),
            "turbo" | "lerna" | "nx" => true,
            "npm-run-all" | "run-s" | "run-p" => false,
            "node" if has("--run") => false,
            "concurrently" => {
                let command = |word: &&str| word.replacen("npm:", "npm run ", 1);
                let commands = Vec::from_iter(names.iter().map(command));
                return self.follow(&commands.join("\n"), folder, folder);
            }
            _ => return,
        };
        let named = values(arguments, "--prefix -C --dir --cwd").next();
        let folder = glob::join(folder, named.unwrap_or_default()).unwrap_or_default();
        self.enter(&folder);
        names.extend(has("t tst it cit").then_some("test"));
        if has("install ci i it cit") || tool == "yarn" && names.is_empty() {
            names.extend(ON_INSTALL);
            self.in_every_package.extend(ON_INSTALL.map(String::from));
        }
        for name in names {
            self.run_script(&folder, name);
            self.in_every_package
                .extend(is_everywhere.then(|| name.into()));
            // As in `pnpm turbo test`.
            if name != tool && among("turbo lerna nx", name) {
                self.in_every_package.extend(arguments.iter().cloned());
            }
        }
    }

    /// Runs it in the nearest package. `name` may end in `*`.
    pub fn run_script(&mut self, folder: &str, name: &str) {
        let has_manifest = |folder: &&str| self.files.has(self.side, &inside(folder, MANIFEST));
        let Some(package) = files::upwards(folder).find(has_manifest) else {
            return;
        };
        let path = inside(package, MANIFEST);
        let manifest = self
            .files
            .text(self.side, &path)
            .and_then(|text| facts::json(&text));
        let manifest = manifest.unwrap_or_default();
        let script = |name: &str| {
            manifest["scripts"][name]
                .as_str()
                .filter(|text| !text.contains(PLACEHOLDER))
        };
        let known = manifest["scripts"]
            .as_object()
            .into_iter()
            .flat_map(|scripts| scripts.keys());
        let is_meant = |known: &&str| match name.split_once('*') {
            Some((start, _)) => known.starts_with(start),
            None => *known == name,
        };
        let mut meant: BTreeSet<_> = known.map(String::as_str).filter(is_meant).collect();
        meant.retain(|name| script(name).is_some());
        // A project that has no tests yet is still being set up.
        let is_a_hook = ON_INSTALL.contains(&name) && self.files.had_tests_in(package);
        meant.extend(is_a_hook.then_some(name));
        for name in meant {
            for nearer in files::upwards(folder).take_while(|nearer| *nearer != package) {
                self.note(&inside(nearer, MANIFEST), WHOLE, "");
            }
            for name in [format!("pre{name}"), name.into(), format!("post{name}")] {
                let text = script(&name).unwrap_or_default();
                if self.note(&path, &format!("the script `{name}`"), text) {
                    self.follow(text, package, package);
                }
            }
        }
        self.note_local_tools(&path, &manifest);
    }

    /// A tool that is taken from a path or under an alias may be anything.
    fn note_local_tools(&mut self, path: &str, manifest: &Value) {
        let lists = ["dependencies", "devDependencies"].map(|list| manifest[list].as_object());
        for (tool, source) in lists.into_iter().flatten().flatten() {
            let is_local = |source: &&str| {
                ["file:", "link:", "npm:", "."]
                    .iter()
                    .any(|start| source.starts_with(start))
            };
            if among("jest vitest mocha ava tap jasmine @playwright/test", tool)
                && self.uses(&format!("{tool} playwright"))
            {
                let source = source.as_str().filter(is_local).unwrap_or_default();
                self.note(path, &format!("where `{tool}` comes from"), source);
            }
        }
    }

    /// Which packages a workspace has is not worked out: only those with a changed file can matter.
    pub fn run_in_changed_packages(&mut self) {
        let files = self.files;
        let folders = files
            .changed()
            .flat_map(|path| files::upwards(files::folder(path)));
        let mut packages: BTreeSet<_> = folders.collect();
        packages.retain(|folder| files.has(self.side, &inside(folder, MANIFEST)));
        for name in self.in_every_package.clone() {
            packages
                .iter()
                .for_each(|package| self.run_script(package, &name));
        }
    }
}
