//! The rules of a Makefile or a justfile that a command comes to, and the variables that they use.

use std::collections::BTreeSet;

use regex::{Captures, regex};

use super::{
    files::{self, inside},
    reach::{Reach, WHOLE, values},
};
use crate::{glob, text::among};

/// What bears on every rule. Exported variables do too.
const GLOBAL: &str = "SHELL .SHELLFLAGS MAKEFLAGS PATH .DEFAULT_GOAL .IGNORE .ONESHELL set export";
const MOST_FILES: usize = 64;

patterns! {
    USE = r"\$[({]([\w.]+)[)}:]|\{\{\s*([\w-]+)\s*\}\}";
}

/// A rule or a variable.
struct Definition {
    file: String,
    names: Vec<String>,
    is_rule: bool,
    /// The conditions that it stands under, and what is left of its colon or equals sign.
    head: String,
    /// A rule's prerequisites, or a variable's value.
    value: String,
    recipe: String,
}

impl Definition {
    fn defines(&self, name: &str) -> bool {
        let is_it = |own: &String| match own.split_once('%') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => own == name,
        };
        self.names.iter().any(is_it)
    }
}

fn parse(file: &str, text: &str) -> Vec<Definition> {
    let variable = regex!(r"^(?:(export|override|alias) +)?([\w.-]+)\s*[:?+!]*=(.*)");
    let (mut all, mut conditions) = (Vec::<Definition>::new(), Vec::new());
    for line in text.replace("\\\n", " ").lines() {
        let first = line.split([' ', '\t', '(']).next().unwrap_or_default();
        let (names, value, is_rule) = match (variable.captures(line), line.split_once(':')) {
            _ if line.trim().is_empty()
                || line.trim_start().starts_with('#')
                || line.starts_with('[') =>
            {
                continue;
            }
            _ if first.is_empty() => {
                let last = all.last_mut().into_iter();
                last.for_each(|last| {
                    last.recipe += &format!("{}{}\n", conditions.join("\n"), line)
                });
                continue;
            }
            _ if among("ifeq ifneq ifdef ifndef else", first) => {
                conditions.push(format!("{line}\n"));
                continue;
            }
            _ if first == "endif" => {
                while conditions
                    .pop()
                    .is_some_and(|last| last.starts_with("else"))
                {}
                continue;
            }
            (Some(found), _) => (format!("{} {first}", &found[2]), found[3].to_owned(), false),
            _ if among("set export include -include import define", first) => {
                let value = line[first.len()..].to_owned();
                (
                    if first == "define" {
                        value.clone()
                    } else {
                        first.trim_start_matches('-').into()
                    },
                    value,
                    false,
                )
            }
            (_, Some((names, value))) => (names.replace('@', ""), value.to_owned(), true),
            _ => continue,
        };
        all.push(Definition {
            file: file.into(),
            names: names.split_whitespace().map(String::from).collect(),
            is_rule,
            head: conditions.concat() + &line[..line.len() - value.len()],
            value,
            recipe: String::new(),
        });
    }
    all
}

/// A list of sources may grow, as it does when a test is added.
fn is_a_source(word: &str) -> bool {
    let ending = word.rsplit_once('.').map_or("", |(_, ending)| ending);
    !word.starts_with('-') && among("c cc cpp cxx h hpp o s rs go py js ts java ml zig", ending)
}

impl Reach<'_> {
    pub fn run_rules(&mut self, tool: &str, arguments: &[String], folder: &str) {
        let named = values(arguments, "-C --directory -d --working-directory").next();
        let folder = glob::join(folder, named.unwrap_or_default()).unwrap_or_default();
        self.enter(&folder);
        let candidates: Vec<_> = match (values(arguments, "-f --file --justfile").next(), tool) {
            (Some(file), _) => glob::join(&folder, file).into_iter().collect(),
            (_, "just") => files::upwards(&folder)
                .flat_map(|above| {
                    ["justfile", "Justfile", ".justfile"].map(|name| inside(above, name))
                })
                .collect(),
            _ => ["GNUmakefile", "makefile", "Makefile"]
                .map(|name| inside(&folder, name))
                .into(),
        };
        let Some(at) = candidates
            .iter()
            .position(|path| self.files.has(self.side, path))
        else {
            return;
        };
        let (main, folder) = (
            &candidates[at],
            if tool == "just" {
                files::folder(&candidates[at])
            } else {
                &folder
            },
        );
        let all = self.read_rules(main);
        let is_a_rule = |name: &&String| all.iter().any(|rule| rule.is_rule && rule.defines(name));
        let mut wanted: Vec<_> = arguments.iter().filter(is_a_rule).cloned().collect();
        let is_operand = |word: &&String| {
            !word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                && !word.contains(['=', '$'])
        };
        let options = values(arguments, "-C -f -d --directory --file --justfile").count();
        if arguments.iter().filter(is_operand).count() <= options {
            let mut goals = all
                .iter()
                .filter(|rule| rule.is_rule)
                .filter_map(|rule| rule.names.first());
            wanted.extend(goals.find(|name| !name.starts_with('.')).cloned());
            self.note(main, "the first rule", &wanted.join(" "));
        }
        if wanted.is_empty() {
            return;
        }
        for earlier in &candidates[..at] {
            self.note(earlier, WHOLE, "");
        }
        wanted.extend(
            GLOBAL
                .split(' ')
                .chain(["include", "import"])
                .map(String::from),
        );
        let mut seen = BTreeSet::new();
        while let Some(name) = wanted.pop() {
            if seen.insert(name.clone()) {
                wanted.extend(self.run_definition(&all, &name, main, folder));
            }
        }
    }

    fn read_rules(&self, main: &str) -> Vec<Definition> {
        let (mut all, mut waiting) = (Vec::new(), vec![main.to_owned()]);
        for _ in 0..MOST_FILES {
            let Some(path) = waiting.pop() else { break };
            let own = parse(
                &path,
                &self.files.text(self.side, &path).unwrap_or_default(),
            );
            let includes = own
                .iter()
                .filter(|line| line.defines("include") || line.defines("import"));
            let words = includes.flat_map(|line| line.value.split_whitespace());
            waiting.extend(words.filter_map(|word| {
                glob::join(files::folder(main), word.trim_matches(['"', '\'']))
            }));
            all.extend(own);
        }
        all
    }

    /// Returns the names of the rules and variables that it uses.
    fn run_definition(
        &mut self,
        all: &[Definition],
        name: &str,
        main: &str,
        folder: &str,
    ) -> Vec<String> {
        let (part, mut used) = (format!("`{name}`"), Vec::new());
        let is_phony = |line: &Definition| line.defines(".PHONY") && among(line.value.trim(), name);
        if all.iter().any(is_phony) {
            self.note(main, &format!("whether {part} is phony"), "");
        }
        for file in BTreeSet::from_iter(all.iter().map(|line| &line.file)) {
            let own = all
                .iter()
                .filter(|line| line.file == *file && line.defines(name));
            let (mut text, mut recipes) = (String::new(), String::new());
            for line in own {
                let (sources, rest): (Vec<_>, Vec<_>) = line
                    .value
                    .split_whitespace()
                    .partition(|word| is_a_source(word));
                for source in sources {
                    self.note(file, &format!("{source} in {part}"), "");
                }
                text += &format!("{} {}\n{}", line.head, rest.join(" "), line.recipe);
                used.extend(
                    rest.iter()
                        .map(|word| word.trim_matches(['(', ')']).to_owned()),
                );
                recipes += line.value.split_once(';').map_or("", |(_, inline)| inline);
                recipes += &format!("\n{}", line.recipe);
            }
            used.extend(
                USE.captures_iter(&text)
                    .map(|found| used_name(&found).to_owned()),
            );
            if self.note(file, &part, &text) {
                let lines = recipes
                    .lines()
                    .map(|line| line.trim_start().trim_start_matches(['@', '-', '+']));
                self.follow(
                    &expand(all, &lines.collect::<Vec<_>>().join("\n")),
                    folder,
                    folder,
                );
            }
        }
        used.retain(|name| !name.contains(['$', '=', '"']));
        used
    }
}

fn used_name<'a>(found: &Captures<'a>) -> &'a str {
    found
        .get(1)
        .or(found.get(2))
        .map_or("", |name| name.as_str())
}

/// Puts in the variables' values, but not those of the variables in them.
fn expand(all: &[Definition], recipe: &str) -> String {
    let value = |found: &Captures| match used_name(found) {
        "MAKE" => "make".to_owned(),
        name => {
            let variable = all.iter().find(|line| !line.is_rule && line.defines(name));
            variable
                .map_or("$", |line| line.value.trim().trim_matches('"'))
                .to_owned()
        }
    };
    USE.replace_all(recipe, value).into()
}
