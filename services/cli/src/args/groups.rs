//! The top of `--help`, which lists the commands by the job that they do.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &str); 10] = [
    ("Get started", "demo init doctor completions"),
    ("Start work", "plan run schedule"),
    (
        "Watch a run",
        "status wait board runs show logs events usage",
    ),
    ("Settle an ask", "approve answer deny"),
    (
        "Steer a run",
        "tell amend revise sync take submit retry skip pause resume cancel",
    ),
    ("Take the result", "report verify finish handoff pickup"),
    ("Use the reviewers alone", "review eval"),
    ("Work on the graph of tasks", "issues forum mcp"),
    (
        "Look after this machine",
        "up down gc backup restore recover",
    ),
    ("Run a cluster", "serve admin"),
];

/// clap has one heading for all commands, so the list is written here.
pub fn grouped(top: Command) -> Command {
    let styles = top.get_styles();
    let (heading, literal) = (*styles.get_header(), *styles.get_literal());
    let mut text = format!("{{about}}\n\n{heading}Usage:{heading:#} {{usage}}\n");
    for (job, names) in GROUPS {
        let _ = writeln!(text, "\n{heading}{job}:{heading:#}");
        for command in names.split(' ').filter_map(|it| top.find_subcommand(it)) {
            let about = command.get_about().cloned().unwrap_or_default();
            let name = command.get_name();
            let _ = writeln!(text, "  {literal}{name:<11}{literal:#}  {about}");
        }
    }
    top.help_template(format!(
        "{text}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::args::Args;

    #[test]
    fn each_command_is_in_one_group_and_fits_a_line() {
        let top = Args::command();
        let mut commands = Vec::from_iter(top.get_subcommands().map(Command::get_name));
        let mut listed = Vec::from_iter(GROUPS.iter().flat_map(|(_, names)| names.split(' ')));
        commands.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, commands);

        let help = grouped(Args::command()).render_help().to_string();
        assert!(help.contains("Get started:\n  demo         Run"), "{help}");
        for line in help.lines() {
            assert!(line.len() <= 100, "{line}");
        }
    }
}
