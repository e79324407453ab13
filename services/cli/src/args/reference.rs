//! `docs/reference.md` and the examples in `--help`, held to the command line's definition.

use std::{env, fmt::Write, fs};

use clap::{Arg, Command, CommandFactory, Parser};

use super::Args;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference.md");
const HEAD: &str = "# Reference of commands

Every command and flag, as `subcrew COMMAND --help` shows them. `just reference` writes this page from
the code. [cli.md](cli.md) has the exit codes, the JSON and the environment.
";

/// Those that do something, and are not only a family of others.
fn commands() -> Vec<Command> {
    fn leaves(command: &Command) -> Vec<Command> {
        let shown = |sub: &&Command| !sub.is_hide_set() && sub.get_name() != "help";
        match command.has_subcommands() {
            true => command
                .get_subcommands()
                .filter(shown)
                .flat_map(leaves)
                .collect(),
            false => vec![command.clone()],
        }
    }
    let mut top = Args::command();
    top.build();
    leaves(&top)
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    let all = command.get_arguments();
    all.filter(|arg| !arg.is_hide_set() && arg.get_id() != "help")
}

fn row(arg: &Arg) -> String {
    let help = arg.get_help().map(ToString::to_string);
    let mut meaning = help.unwrap_or_else(|| panic!("{arg} has no help"));
    if arg.get_action().takes_values() {
        let values = arg.get_possible_values();
        let values: Vec<_> = values.iter().map(|value| value.get_name()).collect();
        if !values.is_empty() {
            write!(meaning, " [{}]", values.join(", ")).unwrap();
        }
        for default in arg.get_default_values() {
            write!(meaning, " [default: {}]", default.display()).unwrap();
        }
    }
    let short = arg.get_short().filter(|_| arg.get_long().is_some());
    let short = short
        .map(|letter| format!("-{letter}, "))
        .unwrap_or_default();
    let cells = [format!("`{short}{arg}`"), meaning.replace('<', "&lt;")];
    format!(
        "| {} |\n",
        cells.map(|cell| cell.replace('|', "\\|")).join(" | ")
    )
}

#[test]
fn the_page_is_current() {
    let mut page = HEAD.to_owned();
    for command in commands() {
        let (name, about) = (
            command.get_bin_name().unwrap(),
            command.get_about().unwrap(),
        );
        write!(page, "\n## {name}\n\n{about}.\n").unwrap();
        let rows: String = arguments(&command).map(row).collect();
        if !rows.is_empty() {
            write!(page, "\n| argument | meaning |\n|---|---|\n{rows}").unwrap();
        }
    }
    if env::var_os("SUBCREW_WRITE_REFERENCE").is_some() {
        fs::write(PATH, &page).unwrap();
    }
    assert!(
        fs::read_to_string(PATH).unwrap() == page,
        "run `just reference`"
    );
}

#[test]
fn every_command_with_arguments_has_examples_that_parse() {
    fn help(command: &Command) -> String {
        let own = command.get_after_help().map(|help| format!("{help}\n"));
        own.into_iter()
            .chain(command.get_subcommands().map(help))
            .collect()
    }
    let top = Args::command();
    let takes_any =
        |command: &&Command| command.has_subcommands() || arguments(command).count() > 0;
    for command in top.get_subcommands().filter(takes_any) {
        let (name, help) = (format!("subcrew {}", command.get_name()), help(command));
        let lines = help.lines().filter(|line| line.starts_with("  "));
        let examples: Vec<_> = lines
            .filter_map(|line| Some(&line[line.find(&name)?..]))
            .collect();
        assert!(!examples.is_empty(), "{name} has no example");
        for example in examples {
            let ends = [" | ", " > ", ") ", "   "].map(|mark| example.find(mark));
            let end = ends.into_iter().flatten().min().unwrap_or(example.len());
            let words = shlex::split(&example[..end]).expect(example);
            Args::try_parse_from(words).map(drop).expect(example);
        }
    }
}
