//! Commit messages: the convention that a log follows, and an agent's words put into it.

use regex::regex;

use crate::{
    risks::is_test,
    text::{one_line, stem},
};

/// The message of the commit that holds what an implementer left uncommitted.
pub const LEFTOVERS: &str = "Commit what the implementer left uncommitted";

const WIDTH: usize = 72;
const LONGEST_BODY: usize = 4 << 10;

patterns! {
    TYPE = r"^(?i-u:feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\([^)]+\))?!?: +";
    TICKET = r"^(\[?)([A-Z][A-Z0-9]+-[0-9]+)(\]?:? )";
    AREA = r"^(\[?)([\w./-]+)(\] |: )";
}

/// What a subject begins with.
#[derive(Clone, Debug, Default, PartialEq)]
enum Prefix {
    /// The log shows none, or is too short to tell.
    #[default]
    None,
    /// As in Conventional Commits: `fix(parser): `, or with a capital.
    Type {
        capital: bool,
    },
    /// `ABC-123 `, and `parser: ` or `[parser] `. Each has what stands before and after the name.
    /// The first also has the log's projects, such as `ABC`.
    Ticket(String, String, Vec<String>),
    Area(String, String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Convention {
    prefix: Prefix,
    /// Whether the words after the prefix begin with a capital. None: the log does not tell.
    capital: Option<bool>,
    full_stop: bool,
}

impl Convention {
    pub fn conventional_commits() -> Self {
        Self {
            prefix: Prefix::Type { capital: false },
            capital: Some(false),
            full_stop: false,
        }
    }

    /// What at least half of these subjects do.
    pub fn of(subjects: &[&str]) -> Self {
        let usual = |pattern: &regex::Regex| {
            let found = Vec::from_iter(subjects.iter().filter_map(|it| pattern.captures(it)));
            let first = found
                .first()
                .filter(|_| 2 * found.len() >= subjects.len())?;
            let part = |number| first.get(number).map_or("", |it| it.as_str()).to_owned();
            Some((part(1), part(3)))
        };
        let (prefix, pattern) = if usual(&TYPE).is_some() {
            let mut typed = subjects.iter().filter(|it| TYPE.is_match(it));
            let capital = typed.all(|it| it.starts_with(char::is_uppercase));
            (Prefix::Type { capital }, Some(&*TYPE))
        } else if let Some((before, after)) = usual(&TICKET) {
            let project = |it: &&str| Some(TICKET.captures(it)?[2].split('-').next()?.to_owned());
            let projects = subjects.iter().filter_map(project).collect();
            (Prefix::Ticket(before, after, projects), Some(&*TICKET))
        } else if let Some((before, after)) = usual(&AREA) {
            (Prefix::Area(before, after), Some(&*AREA))
        } else {
            (Prefix::None, None)
        };
        let initials = subjects.iter().filter_map(|subject| {
            let start = pattern.map_or(Some(0), |it| Some(it.find(subject)?.end()))?;
            subject[start..]
                .chars()
                .next()
                .filter(|it| it.is_alphabetic())
        });
        let (capitals, others): (Vec<_>, Vec<_>) = initials.partition(|it| it.is_uppercase());
        let stops = subjects.iter().filter(|it| it.ends_with('.')).count();
        Self {
            prefix,
            capital: (capitals.len() != others.len()).then_some(capitals.len() > others.len()),
            full_stop: 2 * stops > subjects.len(),
        }
    }

    /// `words` as the subject of a change to `paths`. A ticket's name is looked for in `context`.
    pub fn subject(&self, words: &str, paths: &[String], context: &str) -> String {
        let line = one_line(words);
        let split = |pattern: &regex::Regex| Some(line.split_at(pattern.find(&line)?.end()));
        let (kind, bare) = split(&TYPE).unwrap_or(("", &line));
        let own = |pattern| split(pattern).map(|(prefix, rest)| (prefix.to_owned(), rest));
        let (prefix, rest) = match &self.prefix {
            Prefix::Type { capital } => {
                let guessed = format!("{}: ", type_of(bare, paths));
                let (first, rest) = if kind.is_empty() { &guessed } else { kind }.split_at(1);
                let first = if *capital {
                    first.to_uppercase()
                } else {
                    first.to_lowercase()
                };
                (first + rest, bare)
            }
            Prefix::Ticket(before, after, projects) => own(&TICKET).unwrap_or_else(|| {
                let mut tickets = regex!(r"(?-u:\b)[A-Z][A-Z0-9]+-[0-9]+").find_iter(context);
                let is_known = |name: &str| projects.iter().any(|it| it == name);
                let ticket = tickets.find(|it| it.as_str().split('-').next().is_some_and(is_known));
                let prefix = ticket.map(|it| format!("{before}{}{after}", it.as_str()));
                (prefix.unwrap_or_default(), bare)
            }),
            Prefix::Area(before, after) => {
                own(&AREA).filter(|_| kind.is_empty()).unwrap_or_else(|| {
                    let prefix = area_of(paths).map(|area| format!("{before}{area}{after}"));
                    (prefix.unwrap_or_default(), bare)
                })
            }
            Prefix::None => (kind.to_owned(), bare),
        };
        let rest = rest.trim_end_matches('.');
        let rest = match self.capital {
            // The case of an agent's own prefix, which this log does not use, is no reason to change its words.
            Some(_) if self.prefix == Prefix::None && !kind.is_empty() => rest.into(),
            Some(capital) => with_initial(rest, capital),
            None => rest.into(),
        };
        let stop = if self.full_stop { "." } else { "" };
        fitted(&format!("{prefix}{rest}"), WIDTH - stop.len()) + stop
    }
}

/// A name such as `README`, `parse_args` or `iOS` keeps its case.
fn with_initial(words: &str, capital: bool) -> String {
    let mut letters = words.chars();
    let Some(first) = letters.next() else {
        return String::new();
    };
    let rest = letters.as_str();
    let mut word = rest.chars().take_while(|it| *it != ' ');
    match (word.all(|it| it.is_lowercase() || it == '-'), capital) {
        (false, _) => words.into(),
        (true, true) => first.to_uppercase().chain(rest.chars()).collect(),
        (true, false) => first.to_lowercase().chain(rest.chars()).collect(),
    }
}

fn fitted(line: &str, width: usize) -> String {
    let Some((end, _)) = line.char_indices().nth(width) else {
        return line.into();
    };
    let start = &line[..line.floor_char_boundary(end - 1)];
    let words = start.rfind(' ').filter(|at| *at > width / 2);
    format!("{}…", &start[..words.unwrap_or(start.len())])
}

fn type_of(words: &str, paths: &[String]) -> &'static str {
    let all = |is_it: fn(&str) -> bool| !paths.is_empty() && paths.iter().all(|it| is_it(it));
    let verb = words.split(' ').next().unwrap_or_default().to_lowercase();
    match verb.as_str() {
        _ if all(|path| regex!(r"^docs?/|\.(md|rst|adoc)$|(^|/)README$").is_match(path)) => "docs",
        _ if all(is_test) => "test",
        _ if all(|path| regex!(r"^\.(github/workflows/|gitlab-ci)").is_match(path)) => "ci",
        "fix" | "correct" | "repair" | "prevent" | "resolve" => "fix",
        "refactor" | "rename" | "move" | "extract" | "simplify" | "split" => "refactor",
        "merge" | "bump" | "upgrade" => "chore",
        _ => "feat",
    }
}

/// The first changed file that is no test, by its folder or, where that says nothing, by its name.
fn area_of(paths: &[String]) -> Option<&str> {
    let path = paths.iter().find(|it| !is_test(it)).or(paths.first())?;
    let mut folders = path.rsplit('/').skip(1);
    let folder = folders.find(|it| !["src", "lib"].contains(it));
    folder.or(Some(stem(path))).filter(|it| !it.is_empty())
}

/// Whether a subject only marks a step of the work, and says nothing of the change.
pub fn says_nothing(subject: &str) -> bool {
    let words = TYPE.replace(subject.trim(), "");
    !words.contains(' ') || regex!(r"(?i)^(wip\b|(fixup|squash|amend)! |merge )").is_match(&words)
}

/// An agent's or a plan's words, without what a forge or git would act on: a request to skip CI, a trailer
/// that speaks for a person or for subcrew, a mention, and the closing of any issue but `closes`.
pub fn without_commands(text: &str, closes: &[String]) -> String {
    let text = text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "");
    let commands = regex!(
        r"(?im) ?\[(skip[ -](ci|actions)|(ci|actions)[ -]skip|no ci)\]|^([\w-]+-by|subcrew-[\w-]+|skip-checks) *:.*\n?"
    );
    let text = commands.replace_all(&text, "");
    let closing = regex!(
        r"(?i)(?-u:\b)((?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|reopen(?:s|ed|ing)?):?\s+((?:[\w.-]+/[\w.-]+)?[#!][0-9]+|GH-[0-9]+|https?://\S+/(?:issues|pulls?)/[0-9]+)"
    );
    let text = closing.replace_all(&text, |found: &regex::Captures| {
        match closes.iter().any(|it| *it == found[2]) {
            true => found[0].to_owned(),
            false => format!("{} what is in {}", &found[1], &found[2]),
        }
    });
    let mention = regex!(r"(^|[^\w`/])(@[\w/-]+)");
    mention.replace_all(text.trim(), "$1`$2`").into()
}

/// A body within git's usual width. An indented line is code, and stays as it is.
pub fn wrapped(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text[..text.floor_char_boundary(LONGEST_BODY)].lines() {
        if line.starts_with(char::is_whitespace) {
            lines.push(line.trim_end().to_owned());
            continue;
        }
        let indent = if line.starts_with("- ") { "  " } else { "" };
        let mut current = String::new();
        for word in line.split_whitespace() {
            if current.is_empty() {
                current += word;
            } else if current.chars().count() + word.chars().count() < WIDTH {
                current += &format!(" {word}");
            } else {
                lines.push(std::mem::replace(&mut current, format!("{indent}{word}")));
            }
        }
        lines.push(current);
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_follows_the_log() {
        let typed = ["feat(cart): add totals", "fix: round", "Initial commit"];
        for (log, words, path, expected) in [
            (&typed[..], "Lend books.", "src/a.py", "feat: lend books"),
            (&typed, "Fix the API", "src/a.py", "fix: fix the API"),
            (&typed, "API keys", "README.md", "docs: API keys"),
            (&typed, "perf(db)!: Cache it", "a", "perf(db)!: cache it"),
            (
                &["net: drop it"],
                "feat: Add it",
                "src/cart/a.c",
                "cart: add it",
            ),
            (&["[net] Drop it"], "add it", "src/cart.c", "[cart] Add it"),
            (&["[SHOP-1] Drop it."], "add it", "a", "[SHOP-7] Add it."),
            (&["Fix: Drop it"], "feat(a): add it", "a", "Feat(a): Add it"),
            (&["Drop it"], "add it", "a", "Add it"),
            (&["Drop it"], "fix: keep it", "a", "fix: keep it"),
            (&[], "add\nit", "a", "add it"),
        ] {
            let subject = Convention::of(log).subject(words, &[path.into()], "UTF-8 for SHOP-7");
            assert_eq!(subject, expected);
        }
        let long = Convention::default().subject(&"é word ".repeat(30), &[], "");
        assert!(long.chars().count() <= WIDTH && long.ends_with('…'));
    }

    #[test]
    fn an_agents_words_command_nobody() {
        let said = "Done [skip ci]\x1b, @ann. Fixes #3, closes #12.\nSigned-off-by: A\nSubcrew-Run: x\nRefs: a@b";
        assert_eq!(
            without_commands(said, &["#12".into()]),
            "Done, `@ann`. Fixes what is in #3, closes #12.\nRefs: a@b"
        );
        assert_eq!(
            without_commands("fixes !2, reopens #4 [@ann] cc:@bo", &[]),
            "fixes what is in !2, reopens what is in #4 [`@ann`] cc:`@bo`"
        );
        assert!(says_nothing("WIP on it") && says_nothing("fix: tests") && !says_nothing("Add it"));
    }
}
