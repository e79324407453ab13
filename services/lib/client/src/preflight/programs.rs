//! The program that `setup` or the check starts with. If that is missing, no task can ever pass.

use std::process::{Command, Stdio};

use subcrew_proto as pb;

use crate::error::{Result, usage};

/// `setup` may install what the check runs, so with a `setup` only that is looked at.
pub fn first_program(config: &pb::Config) -> Result<()> {
    let (key, line) = match config.workspace.as_ref().map(|it| it.setup.trim()) {
        None | Some("") => ("check", config.check.as_str()),
        Some(setup) => ("setup", setup),
    };
    let is_missing = |program: &&str| {
        let mut look_up = Command::new("sh");
        look_up.args(["-c", r#"command -v "$0""#, program]);
        (look_up.stdout(Stdio::null()).status()).is_ok_and(|status| !status.success())
    };
    match first_word(line).filter(is_missing) {
        None => Ok(()),
        Some(program) => Err(usage!("`{key}` runs {program}, which is not in PATH")
            .hint(format!("install it, or change `{key}` in subcrew.toml"))),
    }
}

/// The name that a shell line looks up first, if the line fails without it.
fn first_word(line: &str) -> Option<&str> {
    let commands = line.trim().split("&&");
    let mut words = commands.flat_map(|it| it.trim_start_matches([' ', '(']).split(' ').next());
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.+-".contains(c);
    let word = words.find(|word| *word != "cd")?.trim_end_matches(')');
    let goes_on = line.trim().contains(['|', ';', '\n']);
    (!goes_on && !word.is_empty() && word.chars().all(is_plain)).then_some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_the_line_cannot_do_without_is_looked_up() {
        for (line, expected) in [
            ("uv sync --frozen && make", Some("uv")),
            ("(cd ../.. && pnpm install)", Some("pnpm")),
            ("./scripts/test.sh", None),
            ("PATH=tools:$PATH lint", None),
            ("just test || make test", None),
            ("", None),
        ] {
            assert_eq!(first_word(line), expected, "{line}");
        }
    }
}
