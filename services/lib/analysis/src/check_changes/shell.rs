//! A shell script as its simple commands, as far as that shows which programs and files it runs.

use std::collections::BTreeMap;

use regex::{Captures, regex};

use crate::text::among;

/// Commands that only run the words after them.
const WRAPPERS: &str = "if then else elif do while until ! { exec time env command nice timeout \
    xvfb-run cross-env dotenv npx bunx pnpx uvx c8 nyc";
/// The same, for those that take `run` or `exec` first.
const RUNNERS: &str = "uv poetry pipenv pdm hatch bundle coverage";
/// Their options whose value is the next word.
const WITH_A_VALUE: &str = "-u -s --signal --with --extra --group --python --package --source";
/// How many commands one in a loop is taken for.
const MOST_ROUNDS: usize = 256;

#[derive(Clone, Default)]
pub struct Command {
    /// Without quotes. A command substitution stays behind as `$`.
    pub words: Vec<String>,
    /// What it prints is compared with something, so it is the program under test.
    pub is_examined: bool,
}

impl Command {
    /// Itself with each value in place of the variable, or just itself if it does not use that.
    fn for_each(&self, name: &str, values: &[String]) -> Vec<Self> {
        let uses = |word: &String| substitute(word, name, "") != *word;
        if !self.words.iter().any(uses) {
            return vec![self.clone()];
        }
        let with = |value: &String| Self {
            words: Vec::from_iter(self.words.iter().map(|word| substitute(word, name, value))),
            is_examined: self.is_examined,
        };
        values.iter().take(MOST_ROUNDS).map(with).collect()
    }

    /// The program and its arguments.
    pub fn unwrapped(&self) -> &[String] {
        let mut words = &self.words[..];
        loop {
            words = match words {
                [tool, verb, rest @ ..] if verb == "exec" && among("npm pnpm yarn", tool) => rest,
                [tool, verb, rest @ ..] if among(RUNNERS, tool) && among("run exec", verb) => rest,
                [option, _, rest @ ..] if among(WITH_A_VALUE, option) => rest,
                [first, rest @ ..] if among(WRAPPERS, first) || is_preamble(first) => rest,
                _ => return words,
            }
        }
    }
}

/// A Makefile writes the shell's variables with two `$`.
fn substitute(word: &str, name: &str, value: &str) -> String {
    let variable = regex!(r"\$+(?:(\w+)|\{(\w+)\})");
    let replace = |found: &Captures| match found.extract() {
        (_, [used]) if used == name => value.to_owned(),
        (whole, _) => whole.to_owned(),
    };
    variable.replace_all(word, replace).into()
}

/// A variable, or a wrapper's option or number.
fn is_preamble(word: &str) -> bool {
    word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
}

#[derive(Default)]
struct Level {
    command: Command,
    word: String,
    quote: Option<char>,
    /// What ends this command substitution.
    closer: Option<char>,
    /// The next word is a file that is read or written.
    redirects: bool,
}

impl Level {
    fn end_word(&mut self) {
        let word = std::mem::take(&mut self.word);
        match word.is_empty() {
            true => {}
            false if self.redirects => self.redirects = false,
            false => self.command.words.push(word),
        }
    }

    fn end_command(&mut self) -> Command {
        self.end_word();
        self.redirects = false;
        self.command.is_examined |= self.closer.is_some();
        std::mem::take(&mut self.command)
    }
}

/// A command that uses a loop's variable comes once for each of the loop's words.
pub fn commands(script: &str) -> Vec<Command> {
    let (mut all, mut loops) = (Vec::new(), BTreeMap::<String, Vec<String>>::new());
    for command in written(script) {
        let mut rounds = vec![command];
        for (name, values) in &loops {
            let each = rounds.iter().flat_map(|round| round.for_each(name, values));
            rounds = each.take(MOST_ROUNDS).collect();
        }
        let mut begun = BTreeMap::<_, Vec<_>>::new();
        for round in &rounds {
            if let [word, name, _in, values @ ..] = round.unwrapped()
                && word == "for"
                && !values.is_empty()
            {
                begun
                    .entry(name.clone())
                    .or_default()
                    .extend_from_slice(values);
            }
        }
        loops.extend(begun);
        all.extend(rounds);
    }
    all
}

fn written(script: &str) -> Vec<Command> {
    let (mut commands, mut outer, mut level) = (Vec::new(), Vec::new(), Level::default());
    let mut chars = script.chars().peekable();
    while let Some(c) = chars.next() {
        match (c, level.quote) {
            (_, Some(quote)) if c == quote => level.quote = None,
            // A quote that is never closed, as in a here-document, must not hide the rest.
            ('\n', Some(_)) => level.quote = None,
            (_, Some('\'')) => level.word.push(c),
            ('\\', _) => level.word.extend(chars.next().filter(|&next| next != '\n')),
            (_, None) if Some(c) == level.closer => {
                commands.push(level.end_command());
                level = outer.pop().unwrap_or_default();
            }
            ('$' | '`', _) if c == '`' || chars.next_if_eq(&'(').is_some() => {
                level.word.push('$');
                outer.push(std::mem::take(&mut level));
                level.closer = Some(if c == '`' { c } else { ')' });
            }
            (_, Some(_)) => level.word.push(c),
            ('\'' | '"', _) => level.quote = Some(c),
            ('#', _) if level.word.is_empty() => while chars.next_if(|&c| c != '\n').is_some() {},
            ('<' | '>', _) => {
                level.end_word();
                level.redirects = true;
                chars.next_if_eq(&'&');
            }
            ('|', _) if chars.next_if_eq(&'|').is_none() => {
                let next: String = chars.clone().take(12).collect();
                let next = next.split_whitespace().next().unwrap_or_default();
                level.command.is_examined = among("grep diff cmp", next);
                commands.push(level.end_command());
            }
            ('\n' | ';' | '&' | '|' | '(' | ')', _) => commands.push(level.end_command()),
            _ if c.is_whitespace() => level.end_word(),
            _ => level.word.push(c),
        }
    }
    commands.extend(outer.iter_mut().chain([&mut level]).map(Level::end_command));
    commands.retain(|command| !command.words.is_empty());
    commands
}
