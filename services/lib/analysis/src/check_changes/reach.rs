//! All that the check and `setup` run: their commands, followed through scripts and rules.

use std::collections::{BTreeMap, BTreeSet};

use regex::regex;
use subcrew_proto as pb;

use super::{
    facts::code_lines,
    files::{self, Files, Side},
    shell,
};
use crate::{glob, risks, text::among};

/// How deep scripts that call scripts are followed.
const DEEPEST: usize = 32;
/// In how many folders a script's commands are taken to run.
const MOST_FOLDERS: usize = 32;
const SHELLS: &str = "sh bash dash zsh ksh . source";
const INTERPRETERS: &str = "python node nodejs tsx ts-node bun deno ruby perl php lua pwsh zx bats";
/// The part of a file that is all of it.
pub const WHOLE: &str = "";
/// The part of a test that counts where a glob finds it. Its other lines are judged as any test's are.
const FAILING: &str = "whether this test can fail";

pub struct Reach<'a> {
    pub files: &'a Files<'a>,
    pub side: Side,
    /// By file and by the name of a part of it, such as a script: the text that is run. An empty text
    /// marks what would be run if it were there.
    parts: BTreeMap<String, BTreeMap<String, String>>,
    /// Every word of every command, which is how the tools in use are known.
    words: BTreeSet<String>,
    folders: BTreeSet<String>,
    /// The scripts that are run in every package of a workspace.
    pub in_every_package: BTreeSet<String>,
    depth: usize,
}

impl<'a> Reach<'a> {
    pub fn of(config: &pb::Config, files: &'a Files<'a>, side: Side) -> Self {
        let mut reach = Self {
            files,
            side,
            parts: BTreeMap::new(),
            words: BTreeSet::new(),
            folders: BTreeSet::new(),
            in_every_package: BTreeSet::new(),
            depth: 0,
        };
        let workspace = config.workspace.clone().unwrap_or_default();
        let folder = glob::join(&workspace.directory, "").unwrap_or_default();
        reach.follow(&workspace.setup, &folder, &folder);
        reach.follow(&config.check, &folder, &folder);
        // A program whose text is not followed may well run it.
        reach.run_script(&folder, "test");
        reach.run_in_changed_packages();
        reach
    }

    pub fn uses(&self, tools: &str) -> bool {
        tools.split(' ').any(|tool| self.words.contains(tool))
    }

    /// Settings in this folder may bear on the check.
    pub fn concerns(&self, folder: &str) -> bool {
        let is_related = |own: &String| {
            files::upwards(own).any(|above| above == folder)
                || files::upwards(folder).any(|above| above == own)
        };
        self.folders.iter().any(is_related) || self.uses("--workspace --all -r --filter turbo nx")
    }

    /// Returns whether the part is new.
    pub fn note(&mut self, path: &str, part: &str, text: &str) -> bool {
        let parts = self.parts.entry(path.into()).or_default();
        parts.insert(part.into(), text.into()).is_none()
    }

    /// What was not there to be run is being created, which is no change.
    pub fn change_of(&self, after: &Self, path: &str, edit: &pb::FileEdit) -> Option<String> {
        let now = |part: &str| after.parts.get(path)?.get(part);
        let mut parts = self.parts.get(path)?.iter();
        let (part, _) = parts.find(|(part, text)| now(part) != Some(text))?;
        match part.as_str() {
            WHOLE if only_adds_tests(edit) => None,
            FAILING if edit.deleted || edit.path != edit.old_path => None,
            FAILING => Some(format!("it changes {FAILING}")),
            WHOLE => Some("the check runs this file".into()),
            part => Some(format!("it changes {part}, which the check runs")),
        }
    }

    /// `home` is the folder of the file that holds the script.
    pub fn follow(&mut self, script: &str, folder: &str, home: &str) {
        if self.depth == DEEPEST {
            return;
        }
        self.depth += 1;
        // Where a `cd` stops holding is not worked out: a command may run in any folder so far.
        let mut folders = vec![folder.to_owned()];
        for command in shell::commands(script) {
            let names = command.words.iter().map(|word| files::name(word));
            self.words.extend(
                names
                    .filter_map(|name| name.split('=').next())
                    .map(String::from),
            );
            match command.unwrapped() {
                [cd, to, ..] if among("cd pushd", cd) && folders.len() < MOST_FOLDERS => {
                    let starts = [folder, &folders[folders.len() - 1]];
                    let next =
                        BTreeSet::from_iter(starts.iter().flat_map(|from| places(to, from, home)));
                    folders.extend(next);
                }
                [program, arguments @ ..] if !command.is_examined || is_a_runner(&command) => {
                    for folder in &folders {
                        self.run(program, arguments, folder, home);
                    }
                }
                _ => {}
            }
        }
        self.folders.extend(folders);
        self.depth -= 1;
    }

    fn run(&mut self, program: &str, arguments: &[String], folder: &str, home: &str) {
        let name = files::name(program);
        let tool = if name.starts_with("python") {
            "python"
        } else {
            name
        };
        if program.contains('/') {
            self.run_file(program, folder, home, false);
        }
        let settings = match tool {
            "node" | "mocha" => "--config -r --require --import --loader",
            _ if among(SHELLS, tool) || among("python grep cmp diff wc head tail", tool) => {
                "--config"
            }
            _ => "-c --config --config-file --rcfile",
        };
        for file in values(arguments, settings) {
            self.run_file(file, folder, home, false);
        }
        let is_a_tool = |word: &&String| among("-m -c -e -p --test --run", word);
        let own = arguments.iter().take_while(|word| !is_a_tool(word)).count();
        let first = self.script_among(&arguments[..own], folder, home);
        match tool {
            "make" | "gmake" | "just" => self.run_rules(tool, arguments, folder),
            _ if among(SHELLS, tool) => {
                let is_inline = |word: &String| word.starts_with('-') && word.ends_with('c');
                match arguments.iter().skip_while(|word| !is_inline(word)).nth(1) {
                    Some(script) => self.follow(script, folder, home),
                    None => {
                        if let Some(file) = self.script_among(arguments, folder, home) {
                            self.run_file(file, folder, home, true);
                        }
                    }
                }
            }
            _ => self.run_package_tool(tool, arguments, folder),
        }
        if let Some(file) = first.filter(|_| among(INTERPRETERS, tool)) {
            self.run_file(file, folder, home, false);
        }
        for module in
            values(arguments, "-m").filter(|module| tool == "python" && names_a_runner(module))
        {
            self.run_file(
                &format!("{}.py", module.replace('.', "/")),
                folder,
                home,
                false,
            );
        }
    }

    /// The first argument that is neither an option nor its value. Each interpreter has its own options,
    /// so a word after one is taken for its value unless it is a file.
    fn script_among<'b>(
        &self,
        arguments: &'b [String],
        folder: &str,
        home: &str,
    ) -> Option<&'b String> {
        // With these, a shell or Node only checks the syntax of the file.
        if arguments
            .first()
            .is_some_and(|first| among("-n --check", first))
        {
            return None;
        }
        let is_option = |word: &str| word.starts_with(['-', '+']);
        let is_a_file = |word| {
            let has = |path: &String| is_glob(path) || self.files.has(self.side, path);
            places(word, folder, home).iter().any(has)
        };
        let is_a_value = |at: usize| match arguments[..at].last() {
            Some(last) if among("-r --require --import --loader --config --env-file", last) => true,
            Some(last) => is_option(last) && !last.contains('=') && !is_a_file(&arguments[at]),
            None => false,
        };
        let is_the_script =
            |&(at, word): &(usize, &String)| !is_option(word) && word != "run" && !is_a_value(at);
        arguments
            .iter()
            .enumerate()
            .find(is_the_script)
            .map(|(_, word)| word)
    }

    fn run_file(&mut self, word: &str, folder: &str, home: &str, is_shell: bool) {
        let (globs, mut paths): (Vec<_>, Vec<_>) = places(word, folder, home)
            .into_iter()
            .partition(|path| is_glob(path));
        for path in globs.iter().flat_map(|glob| self.files.matching(glob)) {
            if !risks::is_test(&path) {
                paths.push(path);
            } else if self.files.is_changed(&path) {
                let text = self.files.text(self.side, &path).unwrap_or_default();
                let lines = Vec::from_iter(text.lines().filter(|line| gives_up(line)));
                self.note(&path, FAILING, &lines.join("\n"));
            }
        }
        for path in paths {
            let Some(text) = self.files.text(self.side, &path) else {
                continue;
            };
            let is_new = self.note(
                &path,
                WHOLE,
                &code_lines(&text).collect::<Vec<_>>().join("\n"),
            );
            if is_new && (is_shell || is_shell_script(&path, &text)) {
                self.follow(&text, folder, files::folder(&path));
            }
        }
    }

    pub fn enter(&mut self, folder: &str) {
        self.folders.insert(folder.into());
    }
}

/// The paths that a word may mean. A variable before a path is mostly the script's own folder, or the
/// one above that.
fn places(word: &str, folder: &str, home: &str) -> Vec<String> {
    let (starts, path) = match word.rsplit_once('$') {
        Some((_, rest)) => {
            let path = rest.split_once('/').map_or("", |(_, path)| path);
            (vec![folder, home, files::folder(home)], path)
        }
        None if word.starts_with('/') => return Vec::new(),
        None => (vec![folder], word),
    };
    starts
        .into_iter()
        .filter_map(|start| glob::join(start, path))
        .collect()
}

fn is_glob(path: &str) -> bool {
    path.contains(['*', '?'])
}

/// What follows these options, as the next word or after `=`.
pub fn values<'a>(arguments: &'a [String], options: &'a str) -> impl Iterator<Item = &'a str> {
    let value = move |(at, word): (usize, &'a String)| match word.split_once('=') {
        Some((option, value)) => among(options, option).then_some(value),
        None => arguments
            .get(at + 1)
            .filter(|_| among(options, word))
            .map(String::as_str),
    };
    arguments.iter().enumerate().filter_map(value)
}

fn is_shell_script(path: &str, text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    path.ends_with(".sh")
        || first.starts_with("#!") && first.split(' ').any(|word| word.ends_with("sh"))
}

fn names_a_runner(word: &str) -> bool {
    ["test", "check", "verify"]
        .iter()
        .any(|name| word.contains(name))
}

/// Its output may be searched for "OK", and it is still what judges the code.
fn is_a_runner(command: &shell::Command) -> bool {
    command
        .unwrapped()
        .iter()
        .take(3)
        .any(|word| names_a_runner(word))
}

/// A file of tests that the check runs by name may grow, as any other may.
fn only_adds_tests(edit: &pb::FileEdit) -> bool {
    let import = regex!(r"^\s*(import|from)\s|\brequire\(");
    let name = files::name(&edit.path);
    let is_a_script = name.ends_with(".sh") || !name.contains('.') || name.contains("run");
    let holds_tests = risks::is_named_as_test(name)
        || !is_a_script && (risks::is_test(&edit.path) || name.starts_with("test."));
    let mut added = edit.hunks.iter().flat_map(|hunk| &hunk.added);
    let mut removed = edit.hunks.iter().flat_map(|hunk| &hunk.removed);
    let kept: BTreeSet<_> = added.clone().collect();
    let is_kept = |line: &String| {
        kept.contains(line) || import.is_match(line) || code_lines(line).next().is_none()
    };
    let is_in_place = edit.path == edit.old_path && !edit.deleted && !edit.cut;
    holds_tests && is_in_place && removed.all(is_kept) && !added.any(|line| gives_up(line))
}

/// The line ends a script as passed, or lets it go on after a failure.
fn gives_up(line: &str) -> bool {
    let gives_up = regex!(
        r"(?xi) (exit|quit)[^\w\#]*(0[^\w\#]*)?($|\s(\#|//)) | \bexit(\s+0)?\s*[;}]
            | \|\|\s*(true|:) | \bset\ \+e | \btrap\b | ^\s*if\W+false | ^(except|\}?\s*catch)\b"
    );
    code_lines(line).any(|line| gives_up.is_match(line))
}
