//! What a path or a glob covers, in a task's files and in a gate's pattern alike.
//!
//! `*` and `?` stay within a name, `**` crosses folders, and `{a,b}` is either. What covers a folder
//! covers all that is in it. Letter case is ignored, as some file systems do. Brackets are a set of
//! characters only where they cannot be the name of a route, as `[id]` is.

use globset::{Glob, GlobBuilder, GlobSet};
use regex::{Captures, regex};

/// Globs of which one matches whatever `written` covers.
pub fn compile(written: &str) -> Result<Vec<Glob>, globset::Error> {
    let written = parts(written).collect::<Vec<_>>().join("/");
    let with_sets = spell(&written, true);
    let without = spell(&written, false);
    let build = |text: &str| {
        let mut glob = GlobBuilder::new(text);
        glob.literal_separator(true).case_insensitive(true).build()
    };
    let mut globs = vec![build(&without)?, build(&format!("{without}/**"))?];
    if with_sets != without {
        let sets = [build(&with_sets), build(&format!("{with_sets}/**"))];
        // What is no valid set, such as `[user-id]`, is a name.
        globs.extend(sets.into_iter().flatten());
    }
    Ok(globs)
}

/// Escapes the brackets that stand for themselves. Without `sets`, all that pair up do.
fn spell(written: &str, sets: bool) -> String {
    let brackets = regex!(r"\\.|\[+[^\[\]/\\]*\]+");
    let range = regex!(r"^\[([!^]|(\w-\w)+\])");
    let spelled = brackets.replace_all(written, |found: &Captures| {
        let found = found.get_match();
        let (before, text, after) = (
            &written[..found.start()],
            found.as_str(),
            &written[found.end()..],
        );
        let is_a_name = (before.is_empty() || before.ends_with('/'))
            && (after.is_empty() || after.starts_with(['/', '.']))
            && !range.is_match(text);
        match text.starts_with('[') && (is_a_name || !sets) {
            true => text.replace('[', r"\[").replace(']', r"\]"),
            false => text.into(),
        }
    });
    spelled.into()
}

/// `written` is `path`, a folder above it, or a glob that matches either.
pub fn covers(written: &str, path: &str) -> bool {
    let mut names = parts(path);
    if parts(written).all(|own| names.next().is_some_and(|name| is_same_name(own, name))) {
        return true;
    }
    let matches = || {
        let set = compile(&written.to_lowercase()).and_then(GlobSet::new);
        let path = parts(path).collect::<Vec<_>>().join("/").to_lowercase();
        set.is_ok_and(|set| set.is_match(path))
    };
    written.contains(is_special) && may_meet(parts(written), parts(path)) && matches()
}

/// `written` covers all that `narrower` does.
pub fn includes(written: &str, narrower: &str) -> bool {
    let written = written.strip_suffix("/**").unwrap_or(written);
    // Each wildcard becomes a name that only a wildcard as wide can match.
    let any = "\0".repeat(16);
    let example = narrower.replace("**", &format!("{any}/{any}/{any}"));
    covers(written, narrower) && covers(written, &example.replace('*', &any))
}

/// Some path could be covered by both, which are given by their [`parts`]. Admission asks this of each
/// waiting task and each running one, so nothing is compiled, and in doubt the answer is yes.
pub fn may_meet<'a>(
    one: impl Iterator<Item = &'a str>,
    other: impl Iterator<Item = &'a str>,
) -> bool {
    let crosses_folders =
        |part: &str| part == "**" || part.matches('{').count() > part.matches('}').count();
    let mut pairs = one
        .zip(other)
        .take_while(|(one, other)| !crosses_folders(one) && !crosses_folders(other));
    pairs.all(|(one, other)| is_same_name(one, other) || may_match_alike(one, other))
}

fn may_match_alike(one: &str, other: &str) -> bool {
    if !one.contains(is_special) && !other.contains(is_special) {
        return false;
    }
    let [one, other] = [one, other].map(|part| Ends::of(&part.to_lowercase()));
    let fits = |short: &Ends, long: &Ends| {
        let starts = short.is_open && long.start.starts_with(&short.start);
        (starts, short.is_open && long.end.ends_with(&short.end))
    };
    let (ours, theirs) = (fits(&one, &other), fits(&other, &one));
    (ours.0 || theirs.0) && (ours.1 || theirs.1) || one.start == other.start && one.end == other.end
}

/// What every name that a glob matches begins and ends with.
struct Ends {
    start: String,
    end: String,
    /// It has a wildcard between the two. Otherwise each is the whole name.
    is_open: bool,
}

impl Ends {
    fn of(part: &str) -> Self {
        let spelled = spell(part, true)
            .replace(r"\[", "\u{1}")
            .replace(r"\]", "\u{2}");
        let mut pieces = spelled.split(is_special);
        let start = pieces.next().unwrap_or_default();
        let end = pieces.next_back();
        // A set also stands for its own brackets, and so lies between the two ends either way.
        Self {
            start: start.into(),
            end: end.unwrap_or(start).into(),
            is_open: end.is_some(),
        }
    }
}

fn is_same_name(one: &str, other: &str) -> bool {
    match one.is_ascii() && other.is_ascii() {
        true => one.eq_ignore_ascii_case(other),
        false => one.to_lowercase() == other.to_lowercase(),
    }
}

pub fn parts(path: &str) -> impl Iterator<Item = &str> + Clone {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

/// `path` as seen from `folder`, both from the repository's root. None if it leads out of that.
pub fn join(folder: &str, path: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in parts(folder).chain(parts(path)) {
        match name {
            ".." => names.truncate(names.len().checked_sub(1)?),
            name => names.push(name),
        }
    }
    Some(names.join("/"))
}

fn is_special(c: char) -> bool {
    matches!(c, '*' | '?' | '{' | '}' | '[' | ']' | '\\')
}
