//! The likely cause of a red check, from the messages of common tools.

use std::sync::LazyLock;

use regex::Regex;
use subcrew_proto as pb;

use super::{names_in, stem};
use crate::{
    board::{Node, Run},
    text::pattern,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// The project is yet to be made: it has no manifest, no tests, or not the script that the check runs.
    NothingYet,
    UncommittedFile(String),
    Variable(String),
    Program(String),
    Dependencies,
    Unreachable,
    Setup,
    Unknown,
}

macro_rules! patterns {
    ($($name:ident = $source:literal;)*) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| pattern($source));)*
    };
}

patterns! {
    DOTENV = r"(?:^|[^\w./-])(?:/\S*/|\./)?(?<name>(?:[\w-]+/)*\.env(?:\.\w+)*)\b";
    ABSENT = r"(?xi) no\ such\ file | enoent | not\ found | does\ not\ exist | \bmissing\b | no\ module\ named
        | (cannot|can't|could\ not|couldn't|unable\ to)\ (open|find|read|stat|access|load|cd)";
    MANIFEST = r"(?xi) package(-lock)?\.json | cargo\.toml | pyproject\.toml | setup\.py | requirements\S*\.txt
        | go\.mod | pom\.xml | build\.gradle | makefile | justfile | gemfile | composer\.json | mix\.exs";
    NO_PROJECT = r"(?xi) no\ tests?\ (ran|found|files|were\ found|to\ run) | \b(collected|ran)\ 0\ (items|tests)
        | no\ rule\ to\ make\ target | no\ makefile | missing\ script | start\ directory\ is\ not\ importable
        | does\ not\ contain\ (main\ module|a\ gradle\ build) | matched\ no\ packages | no\ pom\ in
        | \bcd:\  | no_importer_manifest | no_pkg_manifest | only\ install\ with\ an\ existing | no\ `pyproject\.toml`";
    FILE_TEST = r#"(?:\btest|\[) +-[efdsx] +["']?(?<name>[\w./-]+)"#;
    INSTALLED = r"node_modules|\bvenv/|\bvendor/";
    PROGRAM = r"(?m)command not found: (?<after>[\w.+-]+)|(?:^|[\s:])(?<name>[\w.+-]+): (?:command )?not found$|^(?:make|env): \W?(?<run>[\w+-]+)\W?: No such file";
    MODULE = r"(?i)no module named|cannot find (module|package)|could not find gem|failed to resolve import";
    VARIABLE = r#"(?x) (?:KeyError:|(?i:variable|env\ var)(?:\ not\ found)?:?) \ ["'`]? (?<after>[A-Z][A-Z0-9_]{2,})\b
        | \b(?<name>[A-Z][A-Z0-9_]{2,}) ["'`]?:?\ (?:(?i:environment\ variable)\ )?
          (?: (?:is\ )?(?:not\ set|not\ defined|required|unset) | must\ be\ set | unbound\ variable | parameter\ (?:null\ or\ )?not\ set )"#;
    UNREACHABLE = r"(?xi) connection\ (refused|reset|timed\ out) | econn(refused|reset) | etimedout | enotfound | eai_again
        | (could\ not|couldn't)\ (resolve\ host|connect) | name\ resolution | network\ is\ unreachable";
    FILE = r#"(?:^|[\s"'`])(?:/\S*/)?(?<name>(?:[\w-]+/)*[\w-]+\.[a-z]\w*)(?:["'`]|: (?i:no such file)| not found| does not exist| is missing|$)"#;
}

/// What the first group that took part in the first match holds.
fn captured(pattern: &Regex, text: &str) -> Option<String> {
    let found = pattern.captures(text)?;
    let group = found.iter().skip(1).flatten().next()?;
    Some(group.as_str().into())
}

impl Cause {
    /// `node` is the task that the check ran for, or the run's root.
    pub fn of(check: &pb::CheckResult, run: &Run, node: &Node) -> Self {
        let config = run.started.config.as_ref();
        let command = config.map_or("", |config| &config.check);
        let output = &check.excerpt;
        // A check that is a silent `test -f` can only lack what it tests for.
        let tested = captured(&FILE_TEST, command).filter(|_| output.is_empty());
        let tested = tested.map(|file| format!("{file} is missing"));
        let absences = output.lines().filter(|line| ABSENT.is_match(line));
        let absences: Vec<_> = absences.chain(tested.as_deref()).collect();
        let absent = |pattern: &Regex| absences.iter().find_map(|line| captured(pattern, line));

        // The paths in the check's own command, and the task's files, are the plan's to make.
        let words = command.split_whitespace();
        let paths = words.filter(|word| word.contains(['/', '.']) || word.starts_with("tests"));
        let files = node.spec.files.iter().map(String::as_str);
        let to_make: Vec<_> = paths.flat_map(names_in).chain(files.map(stem)).collect();
        let is_to_make = |line: &&str| {
            MANIFEST.is_match(line) || names_in(line).any(|name| to_make.contains(&name))
        };
        match () {
            () if let Some(file) = absent(&DOTENV) => Self::UncommittedFile(file),
            () if output.is_empty()
                && let Some(file) = captured(&DOTENV, command) =>
            {
                Self::UncommittedFile(file)
            }
            () if let Some(name) = captured(&VARIABLE, output) => Self::Variable(name),
            () if absences.iter().any(|line| INSTALLED.is_match(line)) => Self::Dependencies,
            () if let Some(name) = captured(&PROGRAM, output) => Self::Program(name),
            () if NO_PROJECT.is_match(output)
                || tested.is_some()
                || absences.iter().any(is_to_make) =>
            {
                Self::NothingYet
            }
            () if MODULE.is_match(output) => Self::Dependencies,
            () if UNREACHABLE.is_match(output) => Self::Unreachable,
            () if let Some(file) = absent(&FILE) => Self::UncommittedFile(file),
            () if check.in_setup => Self::Setup,
            () => Self::Unknown,
        }
    }
}
