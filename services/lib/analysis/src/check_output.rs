//! Reading the output of a check that failed: what to quote of it, and whether two failures are one.
//!
//! Two runs of a check never print the same: paths, times and the tests that pass all differ. So only
//! the error messages are compared, with what is accidental taken out.

mod cause;

use std::collections::BTreeSet;

use regex::regex;
use subcrew_proto as pb;

use crate::text::shorten;
pub use cause::Cause;

const FINGERPRINT_HASHES: usize = 256;
/// An excerpt has the first error messages and the last lines.
const FIRST_ERRORS: usize = 6;
const LAST_LINES: usize = 20;
const LINE_BYTES: usize = 300;
const EXCERPT_BYTES: usize = 2500;

/// The lines that say something, without colours or control characters.
fn lines(output: &str) -> Vec<String> {
    let escape = regex!(r"\x1b\[[0-9;?]*[A-Za-z]");
    let plain = |line| {
        let line = escape.replace_all(line, "").replace(char::is_control, " ");
        line.trim_end().to_owned()
    };
    let lines = output.split(['\n', '\r']).map(plain);
    lines.filter(|line| !line.is_empty()).collect()
}

/// A test that passed, a count of tests, or a runner's word that what it ran has failed.
fn is_filler(line: &str) -> bool {
    regex!(r"(?xi) ^\s* (ok|pass|passed|✓|✔|√|warning|warn) (\s|:|$) | \.\.\.\ ok$ | \s PASSED (\s|$)
            | \[\s*\d+%\]$ | \b\d+\ (tests?\ )?(failed|passed|failing|passing|errors?|failures?)\b
            | \b(failures|errors)[=:]\ ?\d | ^\W*(ran|running)\ \d+\ test | ^\W*(fail|pass)\ \d+$
            | ^\W*(fail|failed|failures|errors)\W*$ | ^\W*$ | ^traceback
            | ^make(\[\d+\])?:\ \*\*\*\ \[ | elifecycle | command\ failed | ^error:\ test\ failed,
            | ^error:\ recipe | ^npm\ (err!|error)\ (a\ complete\ log|lifecycle|code\ \d|command|path)").is_match(line)
}

fn is_error(line: &str) -> bool {
    let error = regex!(
        r"(?xi) error\b | exception\b | \bfail(ed|s|ure)?\b | \bpanic | \bfatal\b | \bnot\ ok\b | [✗✕✖●]
            | \b(not\ found|no\ such|not\ set|cannot|can't|could\ not|unable\ to|missing|refused|denied)\b"
    );
    error.is_match(line) && !is_filler(line)
}

/// A line without its folders, times, addresses and line numbers.
fn essence(line: &str) -> String {
    let accident = regex!(
        r#"(?xi) (^|[\s"'`(\[=:]) /[^\s"'`:]* / | \btmp[\w.]+ | \b(0x)?[0-9a-f-]{8,}\b | [:.]\d+
            | \d+([:.]\d+)+ | \d+\ ?(ms|s|m)\b | \d{3,} | \b(line|not\ ok)\ \d+ | ^\s*\d+[).]"#
    );
    let line = accident.replace_all(line, " ");
    let words = line.split(|c: char| !c.is_alphanumeric());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ")
}

/// FNV-1a. The log keeps these hashes, so the function must be the same in every version.
fn hash(text: &str) -> u32 {
    let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    text.bytes().fold(0x811c_9dc5, step)
}

/// The error messages or, where no line looks like one, the last line.
pub fn errors(output: &str) -> Vec<String> {
    let (mut errors, others): (Vec<_>, _) =
        lines(output).into_iter().partition(|line| is_error(line));
    if errors.is_empty() {
        errors.extend(others.into_iter().rfind(|line| !is_filler(line)));
    }
    errors
}

/// The errors, with the failed tests first and then what was raised.
///
/// A traceback quotes source code before either, and its words may look like an error too.
pub fn clearest_errors(output: &str) -> Vec<String> {
    let failed_test = regex!(
        r"(?x) ^(FAILED|ERROR|FAIL):?\s+\S | ^\s*(---\ FAIL | not\ ok | [✗✕✖●]) | \.\.\.\ FAILED$"
    );
    let raised = regex!(r"^E\s|^[\w.]*(Error|Exception)\b|^error[\[:]|\bpanicked at\b");
    let mut errors = errors(output);
    errors.sort_by_cached_key(|line| (!failed_test.is_match(line), !raised.is_match(line)));
    errors
}

/// No assertion has failed: the tests did not build, or lack something that they import.
///
/// If the code is `older` than the tests, a name that they miss while they run counts too. In newer code that may be a bug.
pub fn only_lacks_code(output: &str, older: bool) -> bool {
    let to_load = regex!(
        r"(?x) \b(ImportError|ModuleNotFoundError|LoadError|ERR_MODULE_NOT_FOUND)\b | \bmodule\ '\S+'\ has\ no\ attribute
            | Cannot\ find\ (module|package) | does\ not\ provide\ an\ export | Failed\ to\ (resolve\ import|load\ url)
            | \berror\ (TS|CS)\d | could\ not\ compile | \[(build|setup)\ failed\] | cannot\ find\ symbol | undefined\ reference"
    );
    let to_run = regex!(
        r"NameError|has no attribute|unexpected keyword argument|is not a (function|constructor)|undefined method"
    );
    let lacks = |line: &String| to_load.is_match(line) || older && to_run.is_match(line);
    let asserts = regex!(
        r"(?x) \bAssertion(Failed)?Error\b | ERR_ASSERTION | \bpanicked\ at\b | ^\s*---\ FAIL | ^E\s+(assert\b|Failed:)
            | ^\s*(Expected|expected):"
    );
    let lines = lines(output);
    lines.iter().any(lacks) && !lines.iter().any(|it| asserts.is_match(it))
}

pub fn fingerprint(output: &str) -> Vec<u32> {
    let errors = errors(output);
    let hashes: BTreeSet<_> = errors.iter().map(|line| hash(&essence(line))).collect();
    hashes.into_iter().take(FINGERPRINT_HASHES).collect()
}

/// What a person needs to see of the output.
pub fn excerpt(output: &str) -> String {
    let lines = lines(output);
    let (before, last) = lines.split_at(lines.len().saturating_sub(LAST_LINES));
    let errors = before
        .iter()
        .filter(|line| is_error(line))
        .take(FIRST_ERRORS);
    let gap = (!before.is_empty()).then(|| "[…]".to_owned());
    let cut = |line: &String| match line.len() > LINE_BYTES {
        true => shorten(line, LINE_BYTES),
        false => line.clone(),
    };
    let quoted: Vec<_> = errors.chain(&gap).chain(last).map(cut).collect();
    shorten(&quoted.join("\n"), EXCERPT_BYTES)
}

/// Every error of `base` is in `other` too, which may have more of its own.
pub fn fails_alike(base: &pb::CheckResult, other: &pb::CheckResult) -> bool {
    let (ours, theirs) = (&base.fingerprint, &other.fingerprint);
    // A full fingerprint has only the smallest hashes, and says nothing of those above them.
    let largest = theirs.get(FINGERPRINT_HASHES - 1).unwrap_or(&u32::MAX);
    let mut comparable = ours.iter().filter(|&hash| hash <= largest);
    base.ending == other.ending
        && ours.is_empty() == theirs.is_empty()
        && comparable.all(|hash| theirs.contains(hash))
}

/// The excerpt names one of `files`, or a test of it.
pub fn names_any(check: &pb::CheckResult, files: &[String]) -> bool {
    let errors = check.excerpt.lines().filter(|line| !is_filler(line));
    let words: BTreeSet<_> = errors.flat_map(names_in).collect();
    files.iter().any(|file| words.contains(stem(file)))
}

/// The stems of all that could be a file's name in a line.
fn names_in(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c));
    words.map(stem).filter(|stem| !stem.is_empty())
}

/// A folder has one too, however it is written.
fn stem(path: &str) -> &str {
    crate::text::stem(path.trim_end_matches('/'))
}
