//! The likely cause of a red check, from the messages of common tools.

use regex::Regex;
use subcrew_proto as pb;

use super::stem;
use crate::glob;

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

patterns! {
    DOTENV = r"(?:^|[^\w./-])(?:/\S*/|\./)?(?<name>(?:[\w-]+/)*\.env(?:\.\w+)*)\b";
    ABSENT = r"(?xi) \b(no\ such\ file | enoent | not\ found | does\ not\ exist | missing | no\ module\ named
        | (cannot|can't|could\ not|couldn't|unable\ to)\ (open|find|read|stat|access|load|cd))\b";
    // Who says that something is missing, and who wanted it.
    REPORTER = r"(?x) ^\s*\S+?:\ ?(line\ )?\d+(:\d+)?: | ^\S+\(\d+,\d+\): | ^(FAILED|ERROR)\ \S+\ -
        | \ (from|by)\ .*";
    SPEAKER = r"^\S+: (?<rest>.*\w\.\w.*)";
    MANIFEST = r"(?xi) (^|[^\w.-]) (package(-lock)?\.json | cargo\.toml | pyproject\.toml | setup\.py | requirements\S*\.txt
        | go\.mod | pom\.xml | build\.gradle | (gnu)?makefile | justfile | gemfile | composer\.json | mix\.exs)\b";
    NO_PROJECT = r"(?xi) \bno\ tests?\ (ran|found|files|were\ found|to\ run)\b | \b(collected|ran)\ 0\ (items|tests)
        | \bno\ makefile | \bmissing\ script\b | start\ directory\ is\ not\ importable
        | does\ not\ contain\ (main\ module|a\ gradle\ build) | matched\ no\ packages | \bno\ pom\ in\b
        | \bcd:\  | no_importer_manifest | no_pkg_manifest | only\ install\ with\ an\ existing | no\ `pyproject\.toml`";
    NO_RULE = r"(?i)no rule to make target [`'‘]?(?<name>[\w./+-]*[\w/])";
    SOURCED = r"(?m)(?:\.|source): (?<name>[\w./-]+): (?:file )?not found$";
    FILE_TEST = r#"(?:\btest|\[) +-[efdsx] +["']?(?<name>[\w./-]+)"#;
    INSTALLED = r"node_modules|\bvenv/|\bvendor/";
    PROGRAM = r"(?m)command not found: (?<after>[\w.+-]+)|(?:^|[\s:])(?<name>[\w.+-]+): (?:command )?not found$|^(?:make|env): \W?(?<run>[\w+-]+)\W?: No such file";
    MODULE = r"(?i)\b(no module named|cannot find (module|package)|could not find gem|failed to resolve import)\b";
    VARIABLE = r#"(?x) (?:KeyError:|(?i:variable|env\ var)(?:\ not\ found)?:?) \ ["'`]? (?<after>[A-Z][A-Z0-9_]{2,})\b
        | \b(?<name>[A-Z][A-Z0-9_]{2,}) ["'`]?:?\ (?:(?i:environment\ variable)\ )?
          (?: (?:is\ )?(?:not\ set|not\ defined|required|unset) | must\ be\ set | unbound\ variable | parameter\ (?:null\ or\ )?not\ set )\b"#;
    UNREACHABLE = r"(?xi) \b(connection\ (refused|reset|timed\ out) | econn(refused|reset) | etimedout | enotfound | eai_again
        | (could\ not|couldn't)\ (resolve\ host|connect) | name\ resolution | network\ is\ unreachable)\b";
    FILE = r#"(?:^|[\s"'`])(?:/\S*/|\./)?(?<name>(?:[\w-]+/)*[\w-]+\.[a-z]\w*)(?:["'`]|: (?i:no such file)| not found| does not exist| is missing|$)"#;
}

/// What the first group that took part in the first match holds.
fn captured(pattern: &Regex, text: &str) -> Option<String> {
    let found = pattern.captures(text)?;
    let group = found.iter().skip(1).flatten().next()?;
    Some(group.as_str().into())
}

/// A line that says that something is missing, without the names of the files that miss it.
fn absence(line: &str) -> String {
    let line = REPORTER.replace_all(line, "");
    captured(&SPEAKER, &line).unwrap_or_else(|| line.into())
}

/// The absence is that of `path`, of a folder above it, or of the module or program that it holds.
fn lacks(absence: &str, path: &str) -> bool {
    let is_a_module = MODULE.is_match(absence);
    let is_it = |word: &str| {
        let name = glob::parts(word.trim_end_matches('.'))
            .last()
            .unwrap_or_default();
        let is_built = word.contains('/') && !name.contains('.');
        glob::parts(path).any(|part| part == name)
            || (is_a_module || is_built) && !stem(word).is_empty() && stem(word) == stem(path)
    };
    let mut words = absence.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c));
    words.any(is_it)
}

impl Cause {
    /// `command` is the check, and `files` are those that the task declares.
    pub fn of(check: &pb::CheckResult, command: &str, files: &[String]) -> Self {
        let output = &check.excerpt;
        // A check that is a silent `test -f` can only lack what it tests for.
        let tested = captured(&FILE_TEST, command).filter(|_| output.is_empty());
        let tested = tested.map(|file| format!("{file} is missing"));
        let lines = output.lines().filter(|line| ABSENT.is_match(line));
        let mut absences: Vec<_> = lines.map(absence).chain(tested.clone()).collect();
        // Make has no rule for a target that it was asked for, or for a file that it needs or includes.
        let target = captured(&NO_RULE, output);
        let needed = target.as_ref().filter(|target| {
            output.contains(", needed by ") || absences.iter().any(|line| lacks(line, target))
        });
        absences.extend(needed.map(|file| format!("{file} is missing")));
        let lacks_the_target = target.is_some() && needed.is_none();
        let absent = |pattern: &Regex| absences.iter().find_map(|line| captured(pattern, line));

        // The paths in the check's own command, and the task's files, are the plan's to make.
        let words = command.split_whitespace();
        let paths = words.filter(|word| word.contains(['/', '.']) || word.starts_with("tests"));
        let paths = paths.map(|word| word.trim_matches(['"', '\'', '(', ')', ';']));
        let to_make: Vec<_> = paths.chain(files.iter().map(String::as_str)).collect();
        let is_to_make =
            |line: &String| MANIFEST.is_match(line) || to_make.iter().any(|path| lacks(line, path));
        match () {
            () if let Some(file) = absent(&DOTENV) => Self::UncommittedFile(file),
            () if output.is_empty()
                && let Some(file) = captured(&DOTENV, command) =>
            {
                Self::UncommittedFile(file)
            }
            () if let Some(name) = captured(&VARIABLE, output) => Self::Variable(name),
            () if absences.iter().any(|line| INSTALLED.is_match(line)) => Self::Dependencies,
            () if let Some(file) = captured(&SOURCED, output) => match is_to_make(&file) {
                true => Self::NothingYet,
                false => Self::UncommittedFile(file),
            },
            () if let Some(name) = captured(&PROGRAM, output) => Self::Program(name),
            () if NO_PROJECT.is_match(output)
                || lacks_the_target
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
